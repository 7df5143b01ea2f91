//! A CUDA or HIP stream.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use isokern_compiler::back::Binding;
use smallvec::SmallVec;

use super::api::{Address, Handle, STREAM_NON_BLOCKING};
use super::gpu::{Function, Gpu};
use super::graph::{Captured, DriverGraph};
use super::records::Records;
use super::resources::{DeviceMemory, DriverEvent};
use super::staging::Uploader;
use crate::Result;
use crate::backend::generated::{self, Generated};
use crate::backend::serial::Serials;
use crate::backend::{Event, Graph, Launch, Pattern, Report, Serial, Span, Stream, own};
use crate::base::Lock;

pub(super) struct DriverStream {
    pub gpu: &'static Gpu,
    pub handle: Handle,
    is_ours: bool,
    uploader: Uploader,
    /// Held while a kernel is queued, so that none is while the records are emptied.
    pub state: Arc<Lock<State>>,
    /// Set on a stream that captures a graph for another.
    pub captured: Option<Lock<Captured>>,
}

#[derive(Default)]
pub(super) struct State {
    serials: Serials,
    /// What the records' counter will be once the graphs launched so far have run.
    pub graph_counter: u32,
    records: Option<Records>,
    /// For an argument block that is too large to pass by value, and its size.
    arguments: Option<(DeviceMemory, usize)>,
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
        Self { gpu, handle, is_ours: false, uploader, state: Arc::default(), captured: None }
    }

    pub fn records<'a>(&self, state: &'a mut State) -> Result<&'a Records> {
        if let Some(ref records) = state.records {
            return Ok(records);
        }
        Ok(state.records.insert(Records::new(self.gpu, self)?))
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

    /// # Safety
    /// The parameters point to values of the types that the function declares.
    #[inline]
    pub unsafe fn launch_function(
        &self,
        function: &Function,
        [x, y, z]: [u32; 3],
        [width, height, depth]: [u32; 3],
        shared_bytes: u32,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        let (stream, parameters, extra) = (self.handle, parameters.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller's promise; and the driver copies the parameters.
        self.gpu.call("launch a kernel", |api| unsafe {
            (api.launch)(
                function.handle,
                x,
                y,
                z,
                width,
                height,
                depth,
                shared_bytes,
                stream,
                parameters,
                extra,
            )
        })
    }
}

impl Stream for DriverStream {
    unsafe fn launch(&self, mut launch: Launch<'_>) -> Result<Option<Serial>> {
        let dispatch = self.gpu.dispatch(&launch);
        let (program, name) = (own::<Generated<Function>>(launch.program), launch.name);
        let module = program.module(&mut launch, dispatch, |listing| {
            self.gpu.load(name, &listing.text, &listing.entry, listing.shared_bytes, program.math())
        })?;
        let listing = &module.listing;
        let state = &mut *self.state.lock();
        let serial = match &self.captured {
            Some(captured) => captured.lock().admit(listing),
            None => Some(state.serials.take()),
        };
        let Some(serial) = serial else { return Ok(None) };
        generated::stamp(launch.arguments, serial);
        let Launch { block, buffers, .. } = launch;
        generated::in_parts(&mut launch, self.gpu.most_groups(block), |arguments, groups| {
            let mut pointers = SmallVec::<[Address; 24]>::new();
            for binding in &listing.bindings {
                pointers.push(match *binding {
                    Binding::Buffer { number, .. } => address(buffers[number as usize]),
                    Binding::Arguments => self.upload_arguments(state, arguments)?,
                    Binding::Records => self.records(state)?.memory.address,
                    Binding::Alarm => self.records(state)?.alarm_address,
                    Binding::Tables => unreachable!("C++ has its tables in the source"),
                });
            }
            let by_value = listing.arguments_inline.then_some(arguments.as_mut_ptr().cast());
            let mut parameters = SmallVec::<[*mut c_void; 24]>::new();
            parameters
                .extend(pointers.iter_mut().map(|pointer| ptr::from_mut(pointer).cast()).chain(by_value));
            // SAFETY: the parameters are those that the listing declares.
            unsafe {
                self.launch_function(&module.compiled, groups, block, listing.shared_bytes, &mut parameters)
            }
        })?;
        Ok(listing.bindings.contains(&Binding::Records).then_some(serial))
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
        let contents = self.state.lock().records.as_ref().map_or(Ok(None), |records| records.take(self))?;
        Ok(contents.as_ref().map(generated::decode).unwrap_or_default())
    }

    fn capture(&self, queue: &dyn Fn(&dyn Stream) -> Result<()>) -> Result<Option<Box<dyn Graph>>> {
        if self.gpu.quirks.corrupts_graphs {
            return Ok(None);
        }
        Ok(DriverGraph::capture(self, queue)?.map(|graph| Box::new(graph) as _))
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
