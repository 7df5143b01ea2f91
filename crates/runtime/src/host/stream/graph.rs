//! Work that is recorded once and launched many times.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::backend::{self, Pattern};
use crate::error::refuse;
use crate::host::Lock;
use crate::host::launch::CheckedLaunch;
use crate::host::log::{self, Topic};
use crate::host::memory::block::{Access, Block, Extent};
use crate::host::memory::pool::Pool;
use crate::{Result, Stream};

/// One piece of work, which keeps its memory alive.
pub(in crate::host) enum Command {
    Launch(Box<CheckedLaunch>, Vec<(Extent, Access)>),
    Fill {
        to: Extent,
        pattern: Pattern,
    },
    Copy {
        from: Extent,
        to: Extent,
    },
    /// Tells `check` that the contents count as unwritten. Other devices do nothing.
    Discard(Extent),
}

impl Command {
    fn uses(&self) -> SmallVec<[(&Block, Access); 2]> {
        match self {
            Self::Launch(_, buffers) => {
                buffers.iter().map(|(extent, access)| (extent.block(), *access)).collect()
            }
            Self::Fill { to, .. } | Self::Discard(to) => smallvec![(to.block(), Access::Write)],
            Self::Copy { from, to } => smallvec![(from.block(), Access::Read), (to.block(), Access::Write)],
        }
    }

    /// # Safety
    /// The caller is inside a `submit` that covers [`Command::uses`], or `raw` only captures.
    unsafe fn queue(&self, raw: &dyn backend::Stream, pool: &Pool) -> Result<()> {
        // SAFETY: the extents were checked to be this device's when the command was made.
        unsafe {
            match self {
                Self::Launch(launch, buffers) => {
                    let spans: SmallVec<[_; 16]> = buffers.iter().map(|(extent, _)| extent.span()).collect();
                    CheckedLaunch::clone(launch).queue(raw, pool, &spans)
                }
                Self::Fill { to, .. } | Self::Copy { to, .. } if to.len == 0 => Ok(()),
                Self::Fill { to, pattern } => raw.fill(to.span(), *pattern),
                Self::Copy { from, to } => raw.copy(from.span(), to.span()),
                Self::Discard(extent) => {
                    raw.discard(extent.span());
                    Ok(())
                }
            }
        }
    }

    pub fn submit(&self, stream: &Stream) -> Result<()> {
        // SAFETY: this is such a `submit`.
        stream.timeline.submit(&self.uses(), |raw| unsafe { self.queue(raw, &stream.device.pool) })
    }

    fn hold_written(&self, is_held: bool) {
        if matches!(self, Self::Discard(_)) {
            return;
        }
        let written = self.uses().into_iter().filter(|&(_, access)| access == Access::Write);
        written.for_each(|(block, _)| block.hold_for_capture(is_held));
    }
}

/// The commands of a capture, until it ends.
pub(in crate::host) type Recorder = Lock<Option<Vec<Command>>>;

/// Launches, fills and copies that [`Stream::capture`] has recorded.
///
/// It keeps its buffers alive and does not borrow them, so they can be written and read between launches.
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
    native: Option<Box<dyn backend::Graph>>,
    commands: Vec<Command>,
    /// One extent of each block, with the strongest access to it.
    blocks: Vec<(Extent, Access)>,
    stream: Stream,
}

impl Stream {
    /// Records the work that `work` queues on the stream that it is given, without running it.
    ///
    /// Values and lengths are fixed when they are recorded. Syncs, events and copies of pinned memory
    /// cannot be recorded. Once a write to a buffer is recorded, `work` cannot read that buffer back, or use
    /// it on another stream.
    ///
    /// # Errors
    /// The error that `work` returns, and `NotCapturable` within another capture.
    pub fn capture(&self, work: impl FnOnce(&Self) -> Result<()>) -> Result<Graph> {
        let commands = self.record_commands(work)?;
        self.logged(|| {
            let queue = |raw: &dyn backend::Stream| {
                // SAFETY: the stream that `capture` hands out runs nothing.
                commands.iter().try_for_each(|command| unsafe { command.queue(raw, &self.device.pool) })
            };
            let native = self.timeline.raw.capture(&queue)?;
            if native.is_none() {
                log::event(Topic::CREATE_DISPATCH, &self.device.info.id, None, |line| {
                    line.field("message", "the driver has no graph for this work, so it is replayed");
                });
            }
            Ok(Graph { native, blocks: distinct_blocks(&commands), commands, stream: self.clone() })
        })
    }

    pub(in crate::host) fn record_commands(
        &self,
        work: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Vec<Command>> {
        self.logged(|| self.forbid_capture("another capture"))?;
        let recorder = Arc::new(Lock::new(Some(Vec::new())));
        let stream = Self { recorder: Some(recorder.clone()), ..self.clone() };
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(&stream)));
        let commands = recorder.lock().take().unwrap_or_default();
        commands.iter().for_each(|command| command.hold_written(false));
        result.unwrap_or_else(|panic| panic::resume_unwind(panic)).map(|()| commands)
    }

    /// Queues a command, or records it during a capture.
    pub(in crate::host) fn run(&self, command: Command) -> Result<()> {
        let Some(recorder) = &self.recorder else { return command.submit(self) };
        let Some(commands) = &mut *recorder.lock() else {
            refuse!(NotCapturable, "this stream belongs to a capture that has ended");
        };
        command.hold_written(true);
        commands.push(command);
        Ok(())
    }
}

fn distinct_blocks(commands: &[Command]) -> Vec<(Extent, Access)> {
    let mut blocks = Vec::new();
    for command in commands {
        match command {
            Command::Launch(_, buffers) => blocks.extend_from_slice(buffers),
            Command::Fill { to, .. } | Command::Discard(to) => blocks.push((to.clone(), Access::Write)),
            Command::Copy { from, to } => {
                blocks.extend([(from.clone(), Access::Read), (to.clone(), Access::Write)]);
            }
        }
    }
    blocks.sort_by_key(|(extent, access)| (std::ptr::from_ref(extent.block()), std::cmp::Reverse(*access)));
    blocks.dedup_by_key(|(extent, _)| std::ptr::from_ref(extent.block()));
    blocks
}

impl Graph {
    /// Queues the recorded work on the stream that captured it.
    ///
    /// # Errors
    /// `BufferBusy` if another thread is queueing conflicting work on one of its buffers, and the errors of
    /// a kernel's `launch`.
    pub fn launch(&self) -> Result<()> {
        let uses: SmallVec<[_; 32]> =
            self.blocks.iter().map(|(extent, access)| (extent.block(), *access)).collect();
        self.stream.logged(|| {
            // SAFETY: `uses` covers every command, and `self` keeps the stream alive.
            self.stream.timeline.submit(&uses, |raw| unsafe {
                match &self.native {
                    Some(graph) => graph.launch(),
                    None => self
                        .commands
                        .iter()
                        .try_for_each(|command| command.queue(raw, &self.stream.device.pool)),
                }
            })
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = f.debug_struct("Graph");
        text.field("commands", &self.commands.len()).field("is_native", &self.native.is_some()).finish()
    }
}
