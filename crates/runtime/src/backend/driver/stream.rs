//! A CUDA or HIP stream, and the graphs captured from it.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use isokern_compiler::back::{Binding, records};
use smallvec::SmallVec;

use super::api::{Address, CAPTURE_RELAXED, Handle, STREAM_NON_BLOCKING};
use super::gpu::{Function, Gpu};
use super::resources::{DeviceMemory, DriverEvent, PinnedMemory};
use super::staging::Uploader;
use crate::backend::generated::{self, Generated, Serial};
use crate::backend::{Event, Graph, Launch, Pattern, Report, Span, Stream, own};
use crate::host::Lock;
use crate::{Backend, Result};

pub(super) struct DriverStream {
    gpu: &'static Gpu,
    handle: Handle,
    is_ours: bool,
    uploader: Uploader,
    /// Held while a kernel is queued, so that none is while the records are emptied.
    state: Arc<Lock<State>>,
    /// On a stream that captures for another: whether all the work so far fits a graph.
    fits_graph: Option<AtomicBool>,
}

#[derive(Default)]
struct State {
    serial: Serial,
    records: Option<Records>,
    /// For an argument block that is too large to pass by value, and its size.
    arguments: Option<(DeviceMemory, usize)>,
}

/// Kernels write their records to device memory, and raise an alarm in host memory. So a sync that
/// has nothing to report copies nothing.
struct Records {
    memory: DeviceMemory,
    alarm: PinnedMemory,
    alarm_address: Address,
}

impl Records {
    fn alarm(&self) -> &AtomicU32 {
        // SAFETY: pinned memory is aligned, and the host accesses this word only through here.
        unsafe { AtomicU32::from_ptr(self.alarm.start().cast()) }
    }
}

fn address(span: Span<'_>) -> Address {
    own::<DeviceMemory>(span.memory).address + span.offset
}

impl DriverStream {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: the pointer is to a local.
        gpu.call("create a stream", |api| unsafe { (api.create_stream)(&mut handle, STREAM_NON_BLOCKING) })?;
        let mut stream = Self::borrowed(gpu, handle);
        stream.is_ours = true;
        Ok(stream)
    }

    pub fn borrowed(gpu: &'static Gpu, handle: Handle) -> Self {
        let uploader = Uploader::new(gpu, handle);
        Self { gpu, handle, is_ours: false, uploader, state: Arc::default(), fits_graph: None }
    }

    fn records<'a>(&self, state: &'a mut State) -> Result<&'a Records> {
        if let Some(ref records) = state.records {
            return Ok(records);
        }
        let (memory, alarm) = (DeviceMemory::new(self.gpu, records::BYTES)?, PinnedMemory::new(self.gpu, 4)?);
        let records = Records { memory, alarm_address: alarm.device_address()?, alarm };
        self.empty(&records, records::BYTES)?;
        Ok(state.records.insert(records))
    }

    fn empty(&self, records: &Records, bytes: u64) -> Result<()> {
        records.alarm().store(0, SeqCst);
        let start = records.memory.address;
        // SAFETY: no caller passes more than the size of the records.
        self.gpu
            .call("clear records", |api| unsafe { (api.fill_bytes)(start, 0, bytes as usize, self.handle) })
    }

    /// One buffer serves every launch, since the stream orders each upload after the last kernel.
    fn upload_arguments(&self, state: &mut State, bytes: &[u8]) -> Result<Address> {
        let start = match &state.arguments {
            Some((memory, size)) if *size >= bytes.len() => memory.address,
            _ => {
                self.synchronize()?;
                let size = bytes.len().next_power_of_two();
                state.arguments.insert((DeviceMemory::new(self.gpu, size as u64)?, size)).0.address
            }
        };
        // SAFETY: the buffer is large enough, and is replaced only after a sync.
        unsafe { self.uploader.upload(bytes.as_ptr(), start, bytes.len())? };
        Ok(start)
    }

    fn download_records(&self, records: &Records, bytes: u64) -> Result<Vec<u8>> {
        let mut prefix = vec![0; bytes as usize];
        // SAFETY: no caller passes more than the size of the records, and the read ends before it returns.
        unsafe { self.read(Span { memory: &records.memory, offset: 0, len: bytes }, prefix.as_mut_ptr())? };
        Ok(prefix)
    }
}

impl Stream for DriverStream {
    unsafe fn launch(&self, mut launch: Launch<'_>) -> Result<()> {
        self.gpu.check_grid(launch.groups, launch.block)?;
        let (program, name) = (own::<Generated<Function>>(launch.program), launch.name);
        let module = program.module(&mut launch, |listing| self.gpu.load(name, listing, program.math()))?;
        let listing = &module.listing;
        // A graph would repeat a launch's serial, which keeps lines apart, and a staged upload.
        if let Some(fits) = &self.fits_graph
            && (listing.prints || listing.bindings.contains(&Binding::Arguments))
        {
            fits.store(false, SeqCst);
            return Ok(());
        }

        let state = &mut *self.state.lock();
        state.serial.stamp(launch.arguments);
        let mut pointers = SmallVec::<[Address; 24]>::new();
        for binding in &listing.bindings {
            pointers.push(match *binding {
                Binding::Buffer { number, .. } => address(launch.buffers[number as usize]),
                Binding::Arguments => self.upload_arguments(state, launch.arguments)?,
                Binding::Records => self.records(state)?.memory.address,
                Binding::Alarm => self.records(state)?.alarm_address,
                Binding::Tables => unreachable!("C++ has its tables in the source"),
            });
        }
        let by_value = listing.arguments_inline.then_some(launch.arguments.as_mut_ptr().cast());
        let mut parameters = SmallVec::<[*mut c_void; 24]>::new();
        parameters.extend(pointers.iter_mut().map(|pointer| ptr::from_mut(pointer).cast()).chain(by_value));
        let ([x, y, z], [width, height, depth]) = (launch.groups, launch.block);
        let (function, shared, parameters) =
            (module.compiled.0, listing.shared_bytes, parameters.as_mut_ptr());
        // SAFETY: the parameters are those that the listing declares, and the driver copies them.
        self.gpu.call("launch a kernel", |api| unsafe {
            (api.launch)(
                function,
                x,
                y,
                z,
                width,
                height,
                depth,
                shared,
                self.handle,
                parameters,
                ptr::null_mut(),
            )
        })
    }

    unsafe fn write(&self, from: *const u8, to: Span<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.uploader.upload(from, address(to), to.len as usize) }
    }

    unsafe fn read(&self, from: Span<'_>, to: *mut u8) -> Result<()> {
        // SAFETY: the driver takes any host memory, and we wait for the copy.
        unsafe { self.read_pinned(from, to) }.and(self.synchronize())
    }

    unsafe fn write_pinned(&self, from: *const u8, to: Span<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.gpu
            .call("upload", |api| unsafe { (api.upload)(address(to), from, to.len as usize, self.handle) })
    }

    unsafe fn read_pinned(&self, from: Span<'_>, to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        self.gpu.call("download", |api| unsafe {
            (api.download)(to, address(from), from.len as usize, self.handle)
        })
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: Pattern) -> Result<()> {
        // SAFETY: the caller's promise.
        self.gpu.call("fill a buffer", |api| unsafe {
            match pattern {
                Pattern::Byte(byte) => (api.fill_bytes)(address(to), byte, to.len as usize, self.handle),
                // Wrapped memory need not start at a word, but then the driver says so.
                Pattern::Word(word) => (api.fill_words)(address(to), word, to.len as usize / 4, self.handle),
            }
        })
    }

    unsafe fn copy(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.gpu.call("copy", |api| unsafe {
            (api.copy)(address(to), address(from), to.len as usize, self.handle)
        })
    }

    fn record(&self, timed: bool) -> Result<Box<dyn Event>> {
        let event = DriverEvent::new(self.gpu, timed)?;
        // SAFETY: the stream lives.
        unsafe { event.record(self.handle)? };
        Ok(Box::new(event))
    }

    fn wait(&self, event: &dyn Event) -> Result<()> {
        let event = own::<DriverEvent>(event).handle;
        // SAFETY: the stream and the event live.
        self.gpu.call("wait for an event", |api| unsafe { (api.wait_event)(self.handle, event, 0) })
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives.
        self.gpu.call("finish queued work", |api| unsafe { (api.sync_stream)(self.handle) })
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the stream lives.
        self.gpu.is_ready(|api| unsafe { (api.query_stream)(self.handle) })
    }

    fn take_reports(&self) -> Result<Vec<Report>> {
        let state = self.state.lock();
        let Some(records) = state.records.as_ref().filter(|records| records.alarm().load(SeqCst) != 0) else {
            return Ok(Vec::new());
        };
        let used = records::used_bytes(&self.download_records(records, records::HEADER_BYTES)?);
        let bytes = self.download_records(records, used.max(records::HEADER_BYTES))?;
        self.empty(records, bytes.len() as u64)?;
        drop(state);
        Ok(generated::decode(&bytes))
    }

    fn capture(&self, queue: &dyn Fn(&dyn Stream) -> Result<()>) -> Result<Option<Box<dyn Graph>>> {
        // Some releases of ROCm are reported to corrupt the results of their graphs, so there we replay.
        if self.gpu.info.backend == Backend::Hip {
            return Ok(None);
        }
        // Other threads may be using this stream, so another captures, with this one's records.
        self.records(&mut self.state.lock())?;
        let mut twin = Self::new(self.gpu)?;
        (twin.state, twin.fits_graph) = (self.state.clone(), Some(AtomicBool::new(true)));
        let (gpu, mut graph, mut instance) = (self.gpu, 0, 0);
        // SAFETY: the pointers are to locals, and the graph is used between its creation and its destruction.
        unsafe {
            gpu.call("begin a capture", |api| (api.begin_capture)(twin.handle, CAPTURE_RELAXED))?;
            let queued = queue(&twin);
            let ended = gpu.call("end a capture", |api| (api.end_capture)(twin.handle, &mut graph));
            let mut built = queued.and(ended);
            if built.is_ok() && twin.fits_graph.as_ref().is_some_and(|fits| fits.load(SeqCst)) {
                built = gpu.call("build a graph", |api| (api.instantiate)(&mut instance, graph, 0));
            }
            if graph != 0 {
                let _ = gpu.call("destroy a graph", |api| (api.destroy_graph)(graph));
            }
            built?;
        }
        let graph = || DriverGraph { gpu, instance, stream: self.handle, state: self.state.clone() };
        Ok((instance != 0).then(|| Box::new(graph()) as _))
    }

    fn handle(&self) -> Option<usize> {
        Some(self.handle)
    }
}

impl Drop for DriverStream {
    fn drop(&mut self) {
        let _ = self.uploader.close();
        // Emptying the records may still be queued.
        let _ = self.synchronize();
        if self.is_ours {
            // SAFETY: it is ours.
            let _ = self.gpu.call("destroy a stream", |api| unsafe { (api.destroy_stream)(self.handle) });
        }
    }
}

struct DriverGraph {
    gpu: &'static Gpu,
    instance: Handle,
    stream: Handle,
    state: Arc<Lock<State>>,
}

impl Graph for DriverGraph {
    unsafe fn launch(&self) -> Result<()> {
        let _state = self.state.lock();
        // SAFETY: the caller's promise; and the lock keeps two threads from launching one instance.
        self.gpu.call("launch a graph", |api| unsafe { (api.launch_graph)(self.instance, self.stream) })
    }
}

impl Drop for DriverGraph {
    fn drop(&mut self) {
        // SAFETY: a graph is dropped before its stream. HIP does not promise to outlive a launch in
        // flight, so we wait first.
        let _ = self.gpu.call("destroy a graph", |api| unsafe {
            (api.sync_stream)(self.stream);
            (api.destroy_instance)(self.instance)
        });
    }
}
