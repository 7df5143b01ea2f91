//! What a backend provides. Everything that is the same on all of them (argument checks, the
//! memory pool, order between streams, graphs, printing) lives in `host`.
//!
//! ```text
//! Context ─┬─ Program   a kernel, ready for any launch
//!          ├─ Memory    one allocation
//!          └─ Stream ─── Event, Graph
//! ```

mod bulk;
mod check;
mod cpu;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod driver;
#[cfg(any(feature = "cuda", feature = "hip", feature = "wgpu"))]
#[cfg_attr(not(any(feature = "cuda", feature = "hip")), allow(dead_code, reason = "it serves them too"))]
mod generated;
mod host_memory;
pub(crate) mod inspect;
pub(crate) mod repairs;
mod serial;
mod synchronous;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::any::Any;
use std::time::Duration;

use isokern_compiler::front::Fixed;
use isokern_compiler::ir::{MathMode, Signature};
use isokern_compiler::report::Outcome;

use crate::base::refuse;
use crate::{Backend, DeviceInfo, DeviceOptions, Inspection, Kernel, Result, Target};
use host_memory::HostMemory;
pub(crate) use host_memory::trim_heap;
pub(crate) use serial::Serial;

/// The alignment of every allocation.
pub(crate) const ALIGNMENT: usize = 256;
/// The most printed lines that wait for one sync.
pub(crate) const MOST_LINES: usize = 1 << 17;

/// A device that a backend has found, and has not opened yet.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub is_hardware_gpu: bool,
}

/// The devices of a backend, best first. There is at least one.
pub(crate) fn candidates(backend: Backend) -> Result<Vec<Candidate>> {
    match backend {
        Backend::Cpu | Backend::Check => Ok(vec![Candidate { is_hardware_gpu: false }]),
        #[cfg(feature = "cuda")]
        Backend::Cuda => driver::candidates(driver::Vendor::Cuda),
        #[cfg(feature = "hip")]
        Backend::Hip => driver::candidates(driver::Vendor::Hip),
        #[cfg(feature = "wgpu")]
        Backend::Wgpu => wgpu::candidates(),
        #[allow(unreachable_patterns)]
        _ => refuse!(BackendDisabled, "this program was built without the `{backend}` feature"),
    }
}

/// The process's one context for a device.
pub(crate) fn context(backend: Backend, index: usize) -> Result<&'static dyn Context> {
    let count = candidates(backend)?.len();
    if index >= count {
        refuse!(NoSuchDevice, "there is no `{backend}:{index}`: the last is `{backend}:{}`", count - 1);
    }
    match backend {
        #[cfg(feature = "cuda")]
        Backend::Cuda => driver::context(driver::Vendor::Cuda, index),
        #[cfg(feature = "hip")]
        Backend::Hip => driver::context(driver::Vendor::Hip, index),
        #[cfg(feature = "wgpu")]
        Backend::Wgpu => wgpu::context(index),
        Backend::Check => Ok(check::context()),
        _ => Ok(cpu::context()),
    }
}

/// Compiles generated source to machine code, with no device.
#[allow(unused_variables, reason = "without `cuda` and `hip` there is no compiler")]
pub(crate) fn compile_offline(
    target: Target,
    kernel: &str,
    source: &str,
    architecture: &str,
    math: MathMode,
) -> Result<Vec<u8>> {
    match target {
        #[cfg(feature = "cuda")]
        Target::Cuda => driver::compiler(driver::Vendor::Cuda)?.compile(kernel, source, architecture, math),
        #[cfg(feature = "hip")]
        Target::Hip => driver::compiler(driver::Vendor::Hip)?.compile(kernel, source, architecture, math),
        _ => refuse!(BackendDisabled, "this program was built with no compiler for `{target}`"),
    }
}

/// Fills in what the GPU's compiler says of a kernel, with no device.
#[allow(unused_variables, reason = "without `cuda` and `hip` there is no compiler")]
pub(crate) fn measure_offline(
    target: Target,
    inspection: &mut Inspection,
    architecture: &str,
    math: MathMode,
) -> Result<()> {
    match target {
        #[cfg(feature = "cuda")]
        Target::Cuda => driver::compiler(driver::Vendor::Cuda)?.measure(inspection, architecture, math),
        #[cfg(feature = "hip")]
        Target::Hip => driver::compiler(driver::Vendor::Hip)?.measure(inspection, architecture, math),
        _ => refuse!(BackendDisabled, "this program was built with no compiler for `{target}`"),
    }
}

/// One physical device. It lives as long as the process, and every `Device` opened on it shares it.
pub(crate) trait Context: Send + Sync {
    /// The device as it is with these options.
    fn info(&self, options: &DeviceOptions) -> DeviceInfo;

    fn program(
        &'static self,
        kernel: Kernel,
        fixed: &[Fixed],
        options: ProgramOptions,
    ) -> Result<Box<dyn Program>>;

    /// The code that this launch would run.
    fn inspect(&self, launch: &Launch<'_>) -> Result<Inspection> {
        let name = launch.name;
        refuse!(
            MissingFeature,
            "only a GPU backend generates code for kernel `{name}`; `Kernel::inspect` needs no device"
        )
    }

    /// `bytes` is a multiple of four, and not zero. The contents are initialised, to anything.
    fn allocate(&'static self, bytes: u64) -> Result<Box<dyn Memory>>;

    /// Host memory for asynchronous copies. Its address is a host pointer.
    fn allocate_pinned(&'static self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(HostMemory::new(bytes)?))
    }

    fn stream(&'static self, options: &DeviceOptions) -> Result<Box<dyn Stream>>;

    /// Memory that someone else owns.
    ///
    /// # Safety
    /// As for `Stream::wrap_buffer`.
    unsafe fn wrap_memory(&'static self, _address: u64, _bytes: u64) -> Result<Box<dyn Memory>> {
        refuse!(MissingFeature, "`wgpu` cannot wrap a raw pointer")
    }

    /// A stream that someone else owns.
    ///
    /// # Safety
    /// As for `Device::wrap_stream`.
    unsafe fn wrap_stream(&'static self, _handle: usize) -> Result<Box<dyn Stream>> {
        refuse!(MissingFeature, "only `cuda` and `hip` can wrap a raw stream")
    }

    /// Makes a driver that puts it off free the programs that have been dropped.
    fn free_dropped_programs(&self) {}

    /// Fails once the device is lost.
    fn check_alive(&self) -> Result<()> {
        Ok(())
    }
}

/// The settings of a device that change a kernel's code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ProgramOptions {
    pub math: MathMode,
    pub check_overflow: bool,
    pub check_nan: bool,
}

pub(crate) trait Program: Any + Send + Sync {
    fn signature(&self) -> &Signature;
    fn shared_bytes(&self) -> u64;

    /// Whether the disk cache has spared it the optimiser.
    fn is_from_cache(&self) -> bool {
        false
    }
}

/// Dropping it frees it.
pub(crate) trait Memory: Any + Send + Sync {
    /// `None` where memory has no address.
    fn address(&self) -> Option<u64>;
}

/// A stretch of an allocation, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub memory: &'a dyn Memory,
    pub offset: u64,
    pub len: u64,
}

impl Span<'_> {
    pub fn address(self) -> Option<u64> {
        Some(self.memory.address()? + self.offset)
    }

    /// `len` of its bytes, after the first `skipped`.
    pub fn part(self, skipped: u64, len: u64) -> Self {
        Self { offset: self.offset + skipped, len, ..self }
    }
}

/// What a fill repeats.
#[derive(Clone, Copy)]
pub(crate) enum Pattern {
    Byte(u8),
    /// Only for a span that starts and ends at a multiple of four.
    Word(u32),
}

/// A launch that is within the device's limits, and has at least one thread.
#[allow(dead_code, reason = "`min_blocks` is for GPUs only")]
pub(crate) struct Launch<'a> {
    pub name: &'static str,
    pub program: &'a dyn Program,
    pub groups: [u32; 3],
    pub block: [u32; 3],
    pub min_blocks: Option<u32>,
    /// The argument block, aligned to 16 bytes. The backend fills in the words that only it knows.
    pub arguments: &'a mut [u8],
    pub buffers: &'a [Span<'a>],
}

/// What one launch of a kernel had to say.
pub(crate) struct Report {
    pub kernel: &'static str,
    pub serial: Serial,
    pub outcome: Outcome,
}

/// Runs work in the order in which it is queued. Several threads may queue at once.
///
/// # Safety
/// For each unsafe method: memory and programs come from this stream's context; a copy's span is not
/// empty, and a host pointer is valid for its length; and until the work has finished the memory
/// lives, nothing else writes it, and nothing else reads what the work writes. A program lives until its launch's
/// report has been taken.
pub(crate) trait Stream: Send + Sync {
    /// Gives the serial of the launch's report, unless it is sure to have none.
    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Serial>>;

    /// Has finished with `from` when it returns.
    unsafe fn write(&self, from: *const u8, to: Span<'_>) -> Result<()>;

    /// Has filled `to` when it returns.
    unsafe fn read(&self, from: Span<'_>, to: *mut u8) -> Result<()>;

    unsafe fn write_pinned(&self, from: *const u8, to: Span<'_>) -> Result<()> {
        // SAFETY: the caller's promise is the stronger one.
        unsafe { self.write(from, to) }
    }

    unsafe fn read_pinned(&self, from: Span<'_>, to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise is the stronger one.
        unsafe { self.read(from, to) }
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: Pattern) -> Result<()>;

    /// The spans are equally long, and lie in different allocations.
    unsafe fn copy(&self, from: Span<'_>, to: Span<'_>) -> Result<()>;

    /// Notes that the contents mean nothing until they are written.
    fn discard(&self, _span: Span<'_>) -> Result<()> {
        Ok(())
    }

    /// Marks the work queued so far. Only a timed event can be asked for a time.
    fn record(&self, timed: bool) -> Result<Box<dyn Event>>;

    /// Holds later work back until an event of the same context.
    fn wait(&self, event: &dyn Event) -> Result<()>;

    fn synchronize(&self) -> Result<()>;

    /// Whether all queued work is known to have finished. It never blocks.
    fn is_idle(&self) -> bool;

    /// Takes the reports of the launches that the host has waited for, and maybe of later ones. Those with
    /// lines are in launch order.
    fn take_reports(&self) -> Result<Vec<Report>>;

    /// Builds the driver's own graph of the work that `queue` gives to the stream that it is handed.
    /// `None` where there is no such thing for this work.
    fn capture(&self, _queue: &dyn Fn(&dyn Stream) -> Result<()>) -> Result<Option<Box<dyn Graph>>> {
        Ok(None)
    }

    /// The driver's own handle.
    fn handle(&self) -> Option<usize> {
        None
    }
}

pub(crate) trait Event: Any + Send + Sync {
    fn synchronize(&self) -> Result<()>;

    /// Both events are timed, have happened, and are of one context. Zero if `start` is the later one.
    fn since(&self, start: &dyn Event) -> Result<Duration>;
}

pub(crate) trait Graph: Send + Sync {
    /// Queues the work on the stream that captured it. Gives the serial of its first launch, unless none can
    /// fault; [`Serial::later_in_graph`] gives the others.
    ///
    /// # Safety
    /// That stream lives, and its conditions hold for each piece of the work.
    unsafe fn launch(&self) -> Result<Option<Serial>>;
}

/// Recovers a backend's own type.
fn own<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("the host passes a backend only that backend's objects")
}

/// Runs a stage of the compiler on a stack of its own. A panic in it becomes an error.
pub(crate) fn compile_stage<T: Send>(
    kernel: &str,
    stage: impl FnOnce() -> Result<T, isokern_compiler::Error> + Send,
) -> Result<T> {
    // The caller's subscriber may be its thread's own.
    let subscriber = tracing::dispatcher::get_default(Clone::clone);
    let result = isokern_compiler::on_deep_stack(|| tracing::dispatcher::with_default(&subscriber, stage));
    result.map_err(|error| crate::Error::from_compiler(kernel, error))
}

/// The shared memory that a kernel declares.
fn shared_bytes(kernel: &isokern_compiler::ir::Kernel) -> u64 {
    let shared = kernel.regions.iter().filter(|region| region.space == isokern_compiler::ir::Space::Shared);
    shared.fold(0, |end, region| end.next_multiple_of(region.align.max(1)) + region.size)
}

/// Stores header words of an argument block.
pub(crate) fn set_words(arguments: &mut [u8], offset: u64, words: &[u32]) {
    let bytes: &[u8] = bytemuck::cast_slice(words);
    arguments[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}
