//! A piece of work as a value, which can be queued at once or recorded.

use smallvec::{SmallVec, smallvec};

use crate::backend::{self, Pattern, Serial};
use crate::host::launch::CheckedLaunch;
use crate::host::launch::argument::OwnedBuffer;
use crate::host::memory::block::{Access, Block, Extent, add_use};
use crate::host::memory::pool::Pool;
use crate::{Result, Stream};

/// One piece of work, which keeps its memory alive.
pub(in crate::host) enum Command {
    Launch(Box<CheckedLaunch>, Vec<OwnedBuffer>),
    Fill {
        to: Extent,
        pattern: Pattern,
    },
    /// Repeats `from` if `to` is longer.
    Copy {
        from: Extent,
        to: Extent,
    },
    /// Tells `check` that the contents count as unwritten. Other devices do nothing.
    Discard(Extent),
}

impl Command {
    pub fn extents(&self) -> SmallVec<[(&Extent, Access); 2]> {
        match self {
            Self::Launch(_, buffers) => {
                buffers.iter().map(|buffer| (&buffer.extent, buffer.access)).collect()
            }
            Self::Fill { to, .. } | Self::Discard(to) => smallvec![(to, to.replacing_access())],
            Self::Copy { from, to } => smallvec![(from, Access::Read), (to, to.replacing_access())],
        }
    }

    pub fn uses(&self) -> SmallVec<[(&Block, Access); 2]> {
        let mut uses = SmallVec::new();
        self.extents().into_iter().for_each(|(extent, access)| add_use(&mut uses, extent.block(), access));
        uses
    }

    /// Gives the serial of a launch that may report anything.
    ///
    /// # Safety
    /// The caller is inside a `submit` or a `hold` that covers [`Command::uses`], or `raw` only captures.
    pub unsafe fn queue(&self, raw: &dyn backend::Stream, pool: &Pool) -> Result<Option<Serial>> {
        // SAFETY: the extents were checked to be this device's when the command was made.
        unsafe {
            match self {
                Self::Launch(launch, buffers) => {
                    let spans: SmallVec<[_; 16]> =
                        buffers.iter().map(|buffer| buffer.extent.span()).collect();
                    return CheckedLaunch::clone(launch).queue(raw, pool, &spans);
                }
                Self::Fill { to, .. } | Self::Copy { to, .. } if to.len == 0 => {}
                Self::Fill { to, pattern } => raw.fill(to.span(), *pattern)?,
                Self::Copy { from, to } => {
                    for offset in (0..to.len).step_by(from.len as usize) {
                        let len = from.len.min(to.len - offset);
                        raw.copy(from.span().part(0, len), to.span().part(offset, len))?;
                    }
                }
                Self::Discard(extent) => raw.discard(extent.span())?,
            }
        }
        Ok(None)
    }

    pub fn submit(&self, stream: &Stream) -> Result<()> {
        // SAFETY: this is such a `submit`.
        let queued = stream
            .timeline
            .submit_launch(&self.uses(), |raw| unsafe { self.queue(raw, &stream.device.pool) });
        self.leave_program_with(stream);
        queued
    }

    /// Lets a command that has been queued on this stream be dropped before it has run.
    pub fn leave_program_with(&self, stream: &Stream) {
        if let Self::Launch(launch, _) = self {
            stream.timeline.keep_for_queued_work(&launch.program);
        }
    }
}
