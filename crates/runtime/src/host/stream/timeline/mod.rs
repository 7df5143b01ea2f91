//! A backend's stream with its work numbered, so that memory can say what it waits for.

mod programs;
mod settle;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

pub(in crate::host) use self::settle::WORK_PER_CHECKPOINT;
use super::capture::Capturers;
use super::output::Output;
use crate::Result;
use crate::backend::{self, Context, Serial};
use crate::base::Lock;
use crate::host::faults::journal::{Journal, Step, Touch};
use crate::host::faults::ledger::Ledger;
use crate::host::memory::block::{Access, Block};

/// How many milestones and other streams a timeline remembers. Forgetting one costs only a longer wait.
const REMEMBERED: usize = 32;
/// A milestone costs as much as copying some kibibytes, so copies in a row share one up to this size.
const COPIED_PER_MILESTONE: u64 = 1 << 20;

pub(in crate::host) struct Timeline {
    pub id: u64,
    pub raw: Box<dyn backend::Stream>,
    pub device_id: String,
    context: &'static dyn Context,
    /// Work is numbered after it is queued, so an event recorded after reading this covers that much.
    queued: AtomicU64,
    finished: AtomicU64,
    milestones: Lock<VecDeque<Milestone>>,
    /// The bytes of the pinned copies that are the latest work, and have no milestone yet.
    copied_since_milestone: AtomicU64,
    /// For other timelines, by id: how much of their work this one already waits for.
    awaited: Lock<VecDeque<(u64, u64)>>,
    pub capturers: Capturers,

    /// The device's, which all of its timelines share.
    pub ledger: Arc<Lock<Ledger>>,
    /// Also held while work is numbered, so its entries are in order.
    journal: Lock<Journal>,
    /// The ledger knows the work up to this number.
    settled: AtomicU64,
    checkpoint: Lock<Option<Milestone>>,
    next_checkpoint: AtomicU64,
    graph_turn: Lock<()>,
    output: Lock<Output>,
    programs: Lock<programs::Programs>,
}

/// An event that comes after the work up to a number.
#[derive(Clone)]
pub(in crate::host) struct Milestone {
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
    pub fn new(
        context: &'static dyn Context,
        device_id: &str,
        raw: Box<dyn backend::Stream>,
        ledger: Arc<Lock<Ledger>>,
    ) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, SeqCst),
            raw,
            device_id: device_id.into(),
            context,
            queued: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            milestones: Lock::default(),
            copied_since_milestone: AtomicU64::new(0),
            awaited: Lock::default(),
            capturers: Capturers::default(),
            ledger,
            journal: Lock::new(Journal::new(2 * WORK_PER_CHECKPOINT as usize)),
            settled: AtomicU64::new(0),
            checkpoint: Lock::default(),
            next_checkpoint: AtomicU64::new(WORK_PER_CHECKPOINT),
            graph_turn: Lock::default(),
            output: Lock::default(),
            programs: Lock::default(),
        })
    }

    /// Calls `queue` once this timeline waits for all other work that conflicts with `uses`. During
    /// the call no other thread queues such work, and afterwards the blocks remember this work.
    pub fn submit(
        self: &Arc<Self>,
        uses: &[(&Block, Access)],
        queue: impl FnOnce(&dyn backend::Stream) -> Result<()>,
    ) -> Result<()> {
        self.submit_launch(uses, |raw| queue(raw).map(|()| None))
    }

    /// [`Timeline::submit`] for work that may fault. If so, `queue` gives its serial.
    pub fn submit_launch(
        self: &Arc<Self>,
        uses: &[(&Block, Access)],
        queue: impl FnOnce(&dyn backend::Stream) -> Result<Option<Serial>>,
    ) -> Result<()> {
        self.milestone_after_copies()?;
        self.begin(uses)?.queue(queue)
    }

    /// Like [`Timeline::submit`], but it passes no faults on: `queue` only reads, or enters its work itself.
    pub fn hold<R>(
        self: &Arc<Self>,
        uses: &[(&Block, Access)],
        queue: impl FnOnce(&dyn backend::Stream) -> Result<R>,
    ) -> Result<R> {
        self.milestone_after_copies()?;
        let _begun = self.begin(uses)?;
        queue(&*self.raw)
    }

    /// [`Timeline::submit`] for a pinned copy. Whoever needs the copy waits for little more than it, and not
    /// for the kernels that are queued after it.
    pub fn submit_copy(
        self: &Arc<Self>,
        bytes: u64,
        uses: &[(&Block, Access)],
        queue: impl FnOnce(&dyn backend::Stream) -> Result<()>,
    ) -> Result<()> {
        if self.copied_since_milestone.load(SeqCst) + bytes > COPIED_PER_MILESTONE {
            self.milestone_after_copies()?;
        }
        self.begin(uses)?.queue(|raw| queue(raw).map(|()| None))?;
        self.copied_since_milestone.fetch_add(bytes, SeqCst);
        Ok(())
    }

    fn milestone_after_copies(&self) -> Result<()> {
        if self.copied_since_milestone.load(SeqCst) == 0 { Ok(()) } else { self.record(false).map(drop) }
    }

    #[inline]
    fn begin<'a>(self: &'a Arc<Self>, uses: &'a [(&'a Block, Access)]) -> Result<Begun<'a>> {
        self.context.check_alive()?;
        self.make_room()?;
        let mut begun = Begun { timeline: self, uses: &[], number: None };
        for (index, &(block, access)) in uses.iter().enumerate() {
            block.begin(access, self)?;
            begun.uses = &uses[..=index];
        }
        Ok(begun)
    }

    /// Records an event after the work queued so far.
    pub fn record(&self, timed: bool) -> Result<Milestone> {
        self.copied_since_milestone.store(0, SeqCst);
        let number = self.queued.load(SeqCst);
        let milestone = Milestone { number, event: self.raw.record(timed)?.into() };
        let mut milestones = self.milestones.lock();
        if milestones.len() == REMEMBERED {
            milestones.pop_front();
        }
        milestones.push_back(milestone.clone());
        Ok(milestone)
    }

    /// The earliest event that comes after a piece of work.
    fn milestone_after(&self, number: u64) -> Result<Milestone> {
        let known = self.milestones.lock().iter().find(|milestone| milestone.number >= number).cloned();
        known.map_or_else(|| self.record(false), Ok)
    }

    /// Holds later work back until `work` has finished.
    pub fn follow(&self, work: &Work) -> Result<()> {
        let other = &work.timeline;
        if other.id == self.id
            || work.is_settled()
            || self.awaited.lock().iter().any(|&(id, number)| id == other.id && number >= work.number)
        {
            return Ok(());
        }
        let number = if work.is_known_finished() {
            work.number
        } else {
            self.wait(&other.milestone_after(work.number)?)?
        };
        self.note_wait(other, number, false);
        Ok(())
    }

    /// Holds later work back until an event of the user's.
    pub fn wait_for_event(self: &Arc<Self>, other: &Arc<Self>, milestone: &Milestone) -> Result<()> {
        self.make_room()?;
        self.note_wait(other, self.wait(milestone)?, true);
        Ok(())
    }

    /// Gives the milestone's number.
    fn wait(&self, milestone: &Milestone) -> Result<u64> {
        self.milestone_after_copies()?;
        self.raw.wait(&*milestone.event)?;
        Ok(milestone.number)
    }

    fn note_wait(&self, other: &Arc<Self>, number: u64, is_event: bool) {
        if other.id == self.id {
            return;
        }
        let step = Step::Follow { other: Arc::downgrade(other), number, is_event };
        self.number(1, |journal, own| journal.push(own, step));
        let mut awaited = self.awaited.lock();
        if let Some((_, known)) = awaited.iter_mut().find(|(id, _)| *id == other.id) {
            *known = number.max(*known);
        } else {
            awaited.truncate(REMEMBERED - 1);
            awaited.push_front((other.id, number));
        }
    }

    /// Gives the number of the last work that it has waited for.
    fn synchronize(&self) -> Result<u64> {
        self.copied_since_milestone.store(0, SeqCst);
        let number = self.queued.load(SeqCst);
        self.raw.synchronize()?;
        self.finished.fetch_max(number, SeqCst);
        Ok(number)
    }

    pub fn synchronize_to(&self, milestone: &Milestone) -> Result<()> {
        self.context.check_alive()?;
        milestone.event.synchronize()?;
        self.finished.fetch_max(milestone.number, SeqCst);
        Ok(())
    }
}

/// Uses that have begun. It ends them however the call ends: even one that fails may have queued something.
struct Begun<'a> {
    timeline: &'a Arc<Timeline>,
    uses: &'a [(&'a Block, Access)],
    /// That of the work, once it is in the journal.
    number: Option<u64>,
}

impl Begun<'_> {
    #[inline]
    fn queue(mut self, queue: impl FnOnce(&dyn backend::Stream) -> Result<Option<Serial>>) -> Result<()> {
        let serial = queue(&*self.timeline.raw)?;
        self.number = Some(self.timeline.enter(self.uses.iter().map(Touch::new), serial));
        Ok(())
    }
}

impl Drop for Begun<'_> {
    fn drop(&mut self) {
        let number = self.number.unwrap_or_else(|| self.timeline.number(1, |_, _| {}));
        self.uses.iter().for_each(|&(block, access)| block.end(access, self.timeline, number));
    }
}

impl Work {
    pub fn is_settled(&self) -> bool {
        self.timeline.is_settled(self.number)
    }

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

    /// Blocks until it has finished, and settles it.
    pub fn finish(&self) -> Result<()> {
        if !self.is_finished() {
            self.timeline.synchronize_to(&self.timeline.milestone_after(self.number)?)?;
        }
        self.timeline.settle(self.number)
    }
}
