//! Work that is recorded once and launched many times.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::command::Command;
use super::timeline::WORK_PER_CHECKPOINT;
use crate::backend;
use crate::base::log::{self, Topic};
use crate::base::refuse;
use crate::host::faults::journal::{GraphStep, Touch};
use crate::host::memory::block::{Access, Extent};
use crate::{Result, Stream};

/// Launches, fills and copies that [`Stream::capture`] has recorded.
///
/// It keeps its buffers alive and does not borrow them, so they can be written and read between launches.
///
/// On `cuda` it is the driver's own graph, unless a kernel in it prints or has over 4 KiB of parameters.
/// Otherwise isokern replays it.
///
/// ```
/// let device = isokern::Device::from_env()?;
/// let (mut input, mut output) = (device.zeros::<u32>(2)?, device.zeros(2)?);
/// let graph = device.capture(|stream| stream.copy(&input, &mut output))?;
/// device.write(&mut input, &[7, 8])?;
/// graph.launch()?;
/// assert_eq!(output.to_vec()?, [7, 8]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Graph {
    parts: Vec<Part>,
    /// One extent of each block, with the strongest access to it.
    blocks: Vec<(Extent, Access)>,
    stream: Stream,
}

/// Commands that follow each other. A long graph has several parts, so that its faults can be fetched in between.
struct Part {
    /// The driver's own graph of them. Without one they are replayed.
    native: Option<Box<dyn backend::Graph>>,
    commands: Vec<Command>,
    steps: Arc<[GraphStep]>,
}

impl Stream {
    /// Records the work that `work` queues on the stream that it is given, without running it.
    ///
    /// Values and lengths are fixed when they are recorded. Syncs, events and copies of pinned memory
    /// cannot be recorded. Once a write to a buffer is recorded, `work` cannot read that buffer back, or use
    /// it on another stream.
    ///
    /// Meanwhile this thread cannot send work to `self` directly, since the graph would lack it. It can still
    /// make buffers there.
    ///
    /// # Errors
    /// The error that `work` returns, and `NotCapturable` within another capture.
    pub fn capture(&self, work: impl FnOnce(&Self) -> Result<()>) -> Result<Graph> {
        let commands = self.record_commands(work)?;
        self.logged(|| {
            let (blocks, mut commands, mut parts) =
                (distinct_blocks(&commands), commands.into_iter(), Vec::new());
            while commands.len() > 0 {
                parts.push(Part::new(self, commands.by_ref().take(WORK_PER_CHECKPOINT as usize).collect())?);
            }
            let graph = Graph { parts, blocks, stream: self.clone() };
            if !graph.is_native() {
                log::event(Topic::CREATE_DISPATCH, &self.device.info.id, None, |line| {
                    line.field("message", "the driver has no graph for this work, so it is replayed");
                });
            }
            Ok(graph)
        })
    }
}

fn distinct_blocks(commands: &[Command]) -> Vec<(Extent, Access)> {
    let mut blocks = Vec::from_iter(commands.iter().flat_map(Command::extents));
    blocks.sort_by_key(|(extent, access)| (std::ptr::from_ref(extent.block()), std::cmp::Reverse(*access)));
    blocks.dedup_by_key(|(extent, _)| extent.block().id);
    blocks.into_iter().map(|(extent, access)| (extent.clone(), access)).collect()
}

impl Part {
    fn new(stream: &Stream, commands: Vec<Command>) -> Result<Self> {
        let native = stream.timeline.raw.capture(&|raw| {
            // SAFETY: the stream that `capture` hands out runs nothing.
            commands
                .iter()
                .try_for_each(|command| unsafe { command.queue(raw, &stream.device.pool) }.map(drop))
        })?;
        let step = |command: &Command| GraphStep {
            touches: command.uses().iter().map(Touch::new).collect(),
            is_launch: matches!(command, Command::Launch(..)),
        };
        Ok(Self { native, steps: commands.iter().map(step).collect(), commands })
    }

    /// # Safety
    /// `stream` captured it, and the caller is inside a `hold` that covers every command.
    unsafe fn queue(&self, Stream { timeline, device, .. }: &Stream) -> Result<()> {
        if let Some(graph) = &self.native {
            // SAFETY: the caller's promise.
            return timeline.launch_graph(&self.steps, || unsafe { graph.launch() });
        }
        for (command, step) in self.commands.iter().zip(&*self.steps) {
            timeline.make_room()?;
            // SAFETY: the caller's promise.
            let serial = unsafe { command.queue(&*timeline.raw, &device.pool)? };
            timeline.enter(step.touches.iter().copied(), serial);
        }
        Ok(())
    }
}

impl Graph {
    /// Queues the recorded work on the stream that captured it.
    ///
    /// # Errors
    /// `BufferBusy` if another thread is queueing conflicting work on one of its buffers, `NotCapturable` while
    /// this thread is capturing that stream, `InvalidArgument` if a container that it uses has been resized or is still
    /// being built, and the errors of a kernel's `launch`.
    pub fn launch(&self) -> Result<()> {
        let uses: SmallVec<[_; 32]> =
            self.blocks.iter().map(|(extent, access)| (extent.block(), *access)).collect();
        self.stream.logged(|| {
            self.stream.forbid_bypass("the launch of a graph")?;
            if self.blocks.iter().any(|(extent, _)| extent.is_retired()) {
                refuse!(
                    InvalidArgument,
                    "the graph uses a container that has been resized since: capture it again"
                );
            }
            if self.blocks.iter().any(|(extent, access)| *access == Access::Read && !extent.is_ready()) {
                refuse!(InvalidArgument, "the graph reads a container that is still being built");
            }
            // SAFETY: `uses` covers every command.
            let queue = |part: &Part| unsafe { part.queue(&self.stream) };
            self.stream.timeline.hold(&uses, |_| self.parts.iter().try_for_each(queue))
        })
    }

    fn is_native(&self) -> bool {
        self.parts.iter().all(|part| part.native.is_some())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let commands = self.parts.iter().flat_map(|part| &part.commands);
        commands.for_each(|command| command.leave_program_with(&self.stream));
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commands: usize = self.parts.iter().map(|part| part.commands.len()).sum();
        f.debug_struct("Graph").field("commands", &commands).field("is_native", &self.is_native()).finish()
    }
}
