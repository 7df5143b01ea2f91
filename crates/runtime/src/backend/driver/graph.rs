//! The driver's own graphs.
//!
//! A graph repeats its kernels' arguments, and with them their serials. So that a fault names the launch of the
//! graph in which it happened, kernels add a counter on the device to their serials, and a graph that can fault
//! ends with a node that advances the counter.

use std::ptr;
use std::sync::Arc;

use isokern_compiler::back::Binding;
use isokern_compiler::back::records::GRAPH_COUNTER_OFFSET;
use isokern_compiler::ir::MathMode;

use super::api::{CAPTURE_RELAXED, Handle};
use super::gpu::Gpu;
use super::stream::{DriverStream, State};
use crate::Result;
use crate::backend::generated::Listing;
use crate::backend::{Graph, Serial, Stream};
use crate::base::Lock;

const ADVANCE: &str =
    r#"extern "C" __global__ void advance(unsigned* counter, unsigned by) { *counter += by; }"#;

/// What a capturing stream has been given so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Captured {
    launches: u32,
    may_fault: bool,
    has_misfit: bool,
}

impl Captured {
    /// The serial for a launch's arguments. `None` if the launch does not fit a graph.
    pub fn admit(&mut self, listing: &Listing) -> Option<Serial> {
        // Lines are told apart by the serial alone, and a staged upload cannot be repeated.
        self.has_misfit |= listing.prints || listing.bindings.contains(&Binding::Arguments);
        self.may_fault |= listing.bindings.contains(&Binding::Records);
        self.launches += 1;
        (!self.has_misfit).then(|| Serial::FIRST_IN_GRAPH.later_in_graph(self.launches - 1))
    }
}

pub(super) struct DriverGraph {
    gpu: &'static Gpu,
    instance: Handle,
    stream: Handle,
    state: Arc<Lock<State>>,
    captured: Captured,
}

impl DriverGraph {
    /// See [`Stream::capture`].
    pub fn capture(stream: &DriverStream, queue: &dyn Fn(&dyn Stream) -> Result<()>) -> Result<Option<Self>> {
        let gpu = stream.gpu;
        let mut counter = stream.records(&mut stream.state.lock())?.memory.address + GRAPH_COUNTER_OFFSET;
        // Other threads may be using the stream, so another captures, with this one's records.
        let mut twin = DriverStream::new(gpu)?;
        (twin.state, twin.captured) = (stream.state.clone(), Some(Lock::default()));
        let mut record = || {
            queue(&twin)?;
            let mut captured = twin.captured.as_ref().map(|captured| *captured.lock()).unwrap_or_default();
            if captured.may_fault && !captured.has_misfit {
                let load = || gpu.load("advance", ADVANCE, "advance", 0, MathMode::Precise);
                let advance = gpu.graph_counter_kernel.get_or_make((), load)?;
                let mut parameters =
                    [ptr::from_mut(&mut counter).cast(), ptr::from_mut(&mut captured.launches).cast()];
                // SAFETY: those are its parameters, and the counter lives as long as the stream's state.
                unsafe { twin.launch_function(advance, [1; 3], [1; 3], 0, &mut parameters)? };
            }
            Ok(captured)
        };
        let (mut graph, mut instance) = (0, 0);
        // SAFETY: the pointers are to locals, and the graph is used between its creation and its destruction.
        let captured = unsafe {
            gpu.call("begin a capture", |api| (api.begin_capture)(twin.handle, CAPTURE_RELAXED))?;
            let recorded: Result<Captured> = record();
            let ended = gpu.call("end a capture", |api| (api.end_capture)(twin.handle, &mut graph));
            let built = recorded.and_then(|captured| {
                ended?;
                if !captured.has_misfit {
                    gpu.call("build a graph", |api| (api.instantiate)(&mut instance, graph, 0))?;
                }
                Ok(captured)
            });
            if graph != 0 {
                let _ = gpu.call("destroy a graph", |api| (api.destroy_graph)(graph));
            }
            built?
        };
        let graph = || Self { gpu, instance, stream: stream.handle, state: stream.state.clone(), captured };
        Ok((instance != 0).then(graph))
    }
}

impl Graph for DriverGraph {
    unsafe fn launch(&self) -> Result<Option<Serial>> {
        let mut state = self.state.lock();
        // SAFETY: the caller's promise; and the lock keeps two threads from launching one instance.
        self.gpu.call("launch a graph", |api| unsafe { (api.launch_graph)(self.instance, self.stream) })?;
        Ok(self.captured.may_fault.then(|| {
            let first = Serial::FIRST_IN_GRAPH.later_in_graph(state.graph_counter);
            state.graph_counter = state.graph_counter.wrapping_add(self.captured.launches);
            first
        }))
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
