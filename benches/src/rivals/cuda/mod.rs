//! Rivals in CUDA C++. They are loaded into this process, so they share our buffers, stream and timer.

pub mod host;
mod nvcc;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use isokern::prelude::*;
use isokern::{Backend, DeviceInfo};
use rayon::prelude::*;

/// A file of CUDA C++ that includes `entry.cuh`.
#[derive(Clone, Copy)]
pub struct Source {
    pub name: &'static str,
    pub text: &'static str,
    /// The name and the text of each header that is not among `HEADERS`.
    pub headers: &'static [(&'static str, &'static str)],
    /// What nvcc needs besides `-O3` and the architecture.
    pub flags: &'static [&'static str],
}

/// The file `$name.cu`, beside the caller's.
macro_rules! source {
    ($name:ident) => {
        $crate::rivals::cuda::Source {
            name: stringify!($name),
            text: include_str!(concat!(stringify!($name), ".cu")),
            headers: &[],
            flags: &[],
        }
    };
}

pub(crate) use source;

/// What any source may include.
const HEADERS: [(&str, &str); 2] =
    [("entry.cuh", include_str!("entry.cuh")), ("vectors.cuh", include_str!("vectors.cuh"))];

/// A source that is built and loaded. It stays so, because a CUDA runtime cannot safely be unloaded.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

/// By architecture and source. The error is the reason why the rival is absent.
type Libraries = BTreeMap<(String, &'static str), Result<Library, String>>;

static LOADED: Mutex<Libraries> = Mutex::new(BTreeMap::new());

impl Library {
    /// Builds, side by side, those of the sources that `device` lacks. `load` reports a failure.
    pub fn build(sources: impl IntoIterator<Item = Source>, device: &Device) {
        let DeviceInfo { backend, architecture, .. } = device.info();
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let keyed = sources.into_iter().map(|source| ((architecture.clone(), source.name), source));
        let missing = BTreeMap::from_iter(keyed.filter(|(key, _)| !loaded.contains_key(key)));
        if *backend != Backend::Cuda || missing.is_empty() {
            return;
        }
        let nvcc = nvcc::Nvcc::find().map_err(|error| format!("{error:#}"));
        let build = |source: Source| {
            let library =
                nvcc.as_ref()?.build(&source, architecture).map_err(|error| format!("{error:#}"))?;
            Ok(Self(Box::leak(Box::new(library))))
        };
        // A source with CUB takes far longer than the others, so no core is handed a batch.
        let builds = Vec::from_iter(missing).into_par_iter().with_max_len(1);
        loaded.par_extend(builds.map(|(key, source)| (key, build(source))));
    }

    /// Builds the source if need be, and makes `device` the current one for it.
    pub fn load(source: Source, device: &Device) -> Result<Self> {
        let DeviceInfo { backend, architecture, id, .. } = device.info();
        ensure!(*backend == Backend::Cuda, "it runs only on a cuda device");
        Self::build([source], device);
        let loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let library = loaded[&(architecture.clone(), source.name)].clone().map_err(anyhow::Error::msg)?;

        let ordinal = id.split_once(':').map_or(Ok(0), |(_, ordinal)| ordinal.parse())?;
        // SAFETY: entry.cuh defines it with this signature.
        unsafe {
            outcome(library.function::<unsafe extern "C" fn(c_int) -> Complaint>("use_device")?(ordinal))?
        };
        Ok(library)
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
    pub fn address<T: DeviceType>(device: &Device, buffer: &mut DeviceSlice<T>) -> Result<Self> {
        // SAFETY: only `Entry::queue` uses the address. Its stream is that of all the buffer's other work.
        Ok(unsafe { device.stream().with_raw_pointer(buffer, Self)? })
    }
}

impl From<usize> for Argument {
    fn from(integer: usize) -> Self {
        Self(integer as u64)
    }
}

impl From<u32> for Argument {
    fn from(integer: u32) -> Self {
        Self(integer.into())
    }
}

impl From<f32> for Argument {
    fn from(float: f32) -> Self {
        f64::from(float).into()
    }
}

impl From<f64> for Argument {
    fn from(float: f64) -> Self {
        Self(float.to_bits())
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
