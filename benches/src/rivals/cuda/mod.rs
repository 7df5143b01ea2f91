//! Rivals in CUDA C++. They are loaded into this process, so they share our buffers, stream and timer.

pub mod host;
mod nvcc;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use isokern::prelude::*;
use isokern::{Backend, DeviceInfo};

/// A file of CUDA C++ that includes `entry.cuh`.
pub struct Source {
    pub name: &'static str,
    pub text: &'static str,
    /// What nvcc needs besides `-O3` and the architecture.
    pub flags: &'static [&'static str],
}

macro_rules! sources {
    ($($constant:ident: $name:literal $($flag:literal)*,)*) => {
        $(pub const $constant: &Source =
            &Source { name: $name, text: include_str!(concat!($name, ".cu")), flags: &[$($flag),*] };)*
        const SOURCES: &[&Source] = &[$($constant),*];
    };
}

sources! {
    STREAM: "stream",
    TRANSPOSE: "transpose",
    STENCIL: "stencil",
    NBODY: "nbody",
    PRIMITIVES: "primitives",
    KALMAN: "kalman",
    CLUSTER: "cluster" "--fmad=false",
    HOST: "host",
}

const HEADERS: [(&str, &str); 2] =
    [("entry.cuh", include_str!("entry.cuh")), ("kalman_filter.cuh", include_str!("kalman_filter.cuh"))];

/// A source that is built and loaded. It stays so, because a CUDA runtime cannot safely be unloaded.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

/// By architecture and source. The error is the reason why the rival is absent.
type Libraries = BTreeMap<(String, &'static str), Result<Library, String>>;

impl Library {
    /// Makes `device` the current one for this source. The first call builds all the sources, side by side.
    pub fn load(source: &Source, device: &Device) -> Result<Self> {
        static LOADED: Mutex<Libraries> = Mutex::new(BTreeMap::new());
        let DeviceInfo { backend, architecture, id, .. } = device.info();
        ensure!(*backend == Backend::Cuda, "it runs only on a cuda device");

        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (architecture.clone(), source.name);
        if !loaded.contains_key(&key) {
            loaded.extend(Self::build_all(architecture)?);
        }
        let library = loaded.get(&key).context("the source is not listed")?.clone();
        let library = library.map_err(anyhow::Error::msg)?;

        let ordinal = id.split_once(':').map_or(Ok(0), |(_, ordinal)| ordinal.parse())?;
        // SAFETY: entry.cuh defines it with this signature.
        unsafe {
            outcome(library.function::<unsafe extern "C" fn(c_int) -> Complaint>("use_device")?(ordinal))?
        };
        Ok(library)
    }

    fn build_all(architecture: &str) -> Result<Libraries> {
        let nvcc = &nvcc::Nvcc::find()?;
        let build = |source: &Source| {
            let library = nvcc.build(source, architecture).map(|library| Self(Box::leak(Box::new(library))));
            ((architecture.to_owned(), source.name), library.map_err(|error| format!("{error:#}")))
        };
        thread::scope(|scope| {
            let builds = Vec::from_iter(SOURCES.iter().map(|source| scope.spawn(|| build(source))));
            builds.into_iter().map(|build| build.join().ok().context("a build panicked")).collect()
        })
    }

    /// # Safety
    /// `F` is the type of the `extern "C"` function of this name.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise. The library is never unloaded, so the pointer stays valid.
        Ok(*unsafe { self.0.get::<F>(name.as_bytes()) }?)
    }

    /// What `ENTRY(name, ..)` defines, to be queued on the device's default stream.
    pub fn entry(self, name: &str, device: &Device) -> Result<Entry> {
        // SAFETY: the signature is that of the macro.
        Ok(Entry { function: unsafe { self.function(name)? }, stream: device.stream().raw_handle()? })
    }
}

/// Null, or a message that is valid until the next call.
type Complaint = *const c_char;

/// # Safety
/// `complaint` is what the last call into a library returned.
unsafe fn outcome(complaint: Complaint) -> Result<()> {
    if !complaint.is_null() {
        // SAFETY: the caller's promise.
        bail!("{}", unsafe { CStr::from_ptr(complaint) }.to_string_lossy());
    }
    Ok(())
}

pub struct Entry {
    function: unsafe extern "C" fn(u64, *const Argument, usize) -> Complaint,
    stream: u64,
}

impl Entry {
    /// # Safety
    /// The arguments are those that its launches take, and the buffers among them are alive and as long as they say.
    pub unsafe fn queue(&self, arguments: &[Argument]) -> Result<()> {
        // SAFETY: the caller's promise. The entry checks the number of arguments.
        unsafe { outcome((self.function)(self.stream, arguments.as_ptr(), arguments.len())) }
    }
}

/// An integer, a float or a device pointer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Argument(u64);

impl Argument {
    pub fn address<T: DeviceType>(device: &Device, buffer: &mut Buffer<T>) -> Result<Self> {
        // SAFETY: only `Entry::queue` uses the address. Its stream is that of all the buffer's other work.
        Ok(unsafe { device.stream().with_raw_pointer(buffer, Self)? })
    }
}

impl From<usize> for Argument {
    fn from(integer: usize) -> Self {
        Self(integer as u64)
    }
}

impl From<f32> for Argument {
    fn from(float: f32) -> Self {
        Self(f64::from(float).to_bits())
    }
}

/// Scratch memory for a rival, which passes as a pointer and a size. It is allocated when first asked for.
#[derive(Default)]
pub struct Workspace(Option<Buffer<u32>>);

impl Workspace {
    /// Room for `words` words of 32 bits, and for CUB's own needs.
    pub fn arguments(&mut self, device: &Device, words: usize) -> Result<[Argument; 2]> {
        const CUB_WORDS: usize = 1 << 20;
        let buffer = match &mut self.0 {
            Some(buffer) => buffer,
            empty => empty.insert(device.zeros(words + CUB_WORDS)?),
        };
        Ok([Argument::address(device, buffer)?, (size_of::<u32>() * buffer.len()).into()])
    }
}
