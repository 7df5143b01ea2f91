//! A backend's stream with its work numbered, so that memory can say what it waits for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::output;
use crate::Result;
use crate::backend::{self, Context};
use crate::host::Lock;
use crate::host::log::{self, Topic};
use crate::host::memory::block::{Access, Block};

/// How many marks, and how many other streams, a timeline remembers. Forgetting one costs only a longer wait.
const REMEMBERED: usize = 32;
/// A mark costs as much as copying some kibibytes, so copies in a row share one up to this size.
const COPIED_PER_MARK: u64 = 1 << 20;

pub(in crate::host) struct Timeline {
    pub id: u64,
    pub raw: Box<dyn backend::Stream>,
    pub device_id: String,
    context: &'static dyn Context,
    /// Work is numbered after it is queued, so an event recorded after reading this covers that much.
    queued: AtomicU64,
    finished: AtomicU64,
    marks: Lock<VecDeque<Mark>>,
    /// The bytes of the pinned copies that are the latest work, and have no mark yet.
    unmarked: AtomicU64,
    /// For other timelines, by id: how much of their work this one already waits for.
    awaited: Lock<VecDeque<(u64, u64)>>,
}

/// An event that comes after the work up to a number.
#[derive(Clone)]
pub(in crate::host) struct Mark {
    pub number: u64,
    pub event: Arc<dyn backend::Event>,
}

/// One piece of queued work.
#[derive(Clone)]
pub(in crate::host) struct Work {
    pub timeline: Arc<Timeline>,
    pub number: u64,
}

impl Timeline {
    pub fn new(context: &'static dyn Context, device_id: &str, raw: Box<dyn backend::Stream>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, SeqCst),
            raw,
            device_id: device_id.into(),
            context,
            queued: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            marks: Lock::default(),
            unmarked: AtomicU64::new(0),
            awaited: Lock::default(),
        })
    }

    /// Calls `queue` once this timeline waits for all other work that conflicts with `uses`. During
    /// the call no other thread queues such work, and afterwards the blocks remember this work.
    pub fn submit<R>(
        self: &Arc<Self>,
        uses: &[(&Block, Access)],
        queue: impl FnOnce(&dyn backend::Stream) -> Result<R>,
    ) -> Result<R> {
        self.mark_copies()?;
        self.order(uses, queue)
    }

    /// [`Timeline::submit`] for a pinned copy. Whoever needs the copy waits for little more than it, and not
    /// for the kernels that are queued after it.
    pub fn submit_copy(
        self: &Arc<Self>,
        bytes: u64,
        uses: &[(&Block, Access)],
        queue: impl FnOnce(&dyn backend::Stream) -> Result<()>,
    ) -> Result<()> {
        if self.unmarked.load(SeqCst) + bytes > COPIED_PER_MARK {
            self.mark_copies()?;
        }
        self.order(uses, queue)?;
        self.unmarked.fetch_add(bytes, SeqCst);
        Ok(())
    }

    fn mark_copies(&self) -> Result<()> {
        if self.unmarked.load(SeqCst) == 0 { Ok(()) } else { self.mark(false).map(drop) }
    }

    fn order<R>(
        self: &Arc<Self>,
        uses: &[(&Block, Access)],
        queue: impl FnOnce(&dyn backend::Stream) -> Result<R>,
    ) -> Result<R> {
        /// Ends the uses however the call ends: even one that fails may have queued something.
        struct Begun<'a>(&'a Arc<Timeline>, &'a [(&'a Block, Access)]);

        impl Drop for Begun<'_> {
            fn drop(&mut self) {
                let number = self.0.queued.fetch_add(1, SeqCst) + 1;
                self.1.iter().for_each(|&(block, access)| block.end(access, self.0, number));
            }
        }

        self.context.check_alive()?;
        let mut begun = Begun(self, &[]);
        for (index, &(block, access)) in uses.iter().enumerate() {
            block.begin(access, self)?;
            begun.1 = &uses[..=index];
        }
        queue(&*self.raw)
    }

    /// Records an event after the work queued so far.
    pub fn mark(&self, timed: bool) -> Result<Mark> {
        self.unmarked.store(0, SeqCst);
        let number = self.queued.load(SeqCst);
        let mark = Mark { number, event: self.raw.record(timed)?.into() };
        let mut marks = self.marks.lock();
        if marks.len() == REMEMBERED {
            marks.pop_front();
        }
        marks.push_back(mark.clone());
        Ok(mark)
    }

    /// The earliest event that comes after a piece of work.
    fn mark_after(&self, number: u64) -> Result<Mark> {
        let known = self.marks.lock().iter().find(|mark| mark.number >= number).cloned();
        known.map_or_else(|| self.mark(false), Ok)
    }

    /// Holds later work back until `work` has finished.
    pub fn follow(&self, work: &Work) -> Result<()> {
        let other = &*work.timeline;
        if other.id == self.id
            || work.is_known_finished()
            || self.awaited.lock().iter().any(|&(id, number)| id == other.id && number >= work.number)
        {
            return Ok(());
        }
        self.wait(other, &other.mark_after(work.number)?)
    }

    pub fn wait(&self, other: &Self, mark: &Mark) -> Result<()> {
        self.mark_copies()?;
        self.raw.wait(&*mark.event)?;
        let mut awaited = self.awaited.lock();
        if let Some((_, number)) = awaited.iter_mut().find(|(id, _)| *id == other.id) {
            *number = mark.number.max(*number);
        } else {
            awaited.truncate(REMEMBERED - 1);
            awaited.push_front((other.id, mark.number));
        }
        Ok(())
    }

    pub fn synchronize(&self) -> Result<()> {
        self.unmarked.store(0, SeqCst);
        let number = self.queued.load(SeqCst);
        self.raw.synchronize()?;
        self.finished.fetch_max(number, SeqCst);
        Ok(())
    }

    pub fn synchronize_to(&self, mark: &Mark) -> Result<()> {
        self.context.check_alive()?;
        mark.event.synchronize()?;
        self.finished.fetch_max(mark.number, SeqCst);
        Ok(())
    }

    /// Prints what finished kernels printed, and returns their first fault.
    pub fn report(&self) -> Result<()> {
        self.context.check_alive()?;
        output::deliver(self.raw.take_reports()?)
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        if let Err(error) = self.synchronize().and_then(|()| self.report()) {
            log::event(Topic::WARN, &self.device_id, error.fault().map(|fault| fault.kernel), |line| {
                line.field("code", error.reason().code());
                line.field("message", format_args!("never reported: {}", error.message()));
            });
        }
    }
}

impl Work {
    fn is_known_finished(&self) -> bool {
        self.timeline.finished.load(SeqCst) >= self.number
    }

    /// Asks the driver if need be, but does not block.
    pub fn is_finished(&self) -> bool {
        let queued = self.timeline.queued.load(SeqCst);
        if !self.is_known_finished() && self.timeline.raw.is_idle() {
            self.timeline.finished.fetch_max(queued, SeqCst);
        }
        self.is_known_finished()
    }

    /// Blocks until it has finished.
    pub fn finish(&self) -> Result<()> {
        if self.is_finished() {
            return Ok(());
        }
        self.timeline.synchronize_to(&self.timeline.mark_after(self.number)?)
    }
}
