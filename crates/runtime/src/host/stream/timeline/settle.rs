//! How a timeline finds out which of its launches have faulted. [`faults`](crate::host::faults) has the outline.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use isokern_compiler::back::records::MOST_FAULTED_LAUNCHES;

use super::{Timeline, Work};
use crate::Result;
use crate::backend::Serial;
use crate::host::faults::journal::{GraphStep, Journal, Need, Step, Touch};
use crate::host::faults::ledger::Point;
use crate::host::stream::output::Output;

/// After so much work that nobody has waited for, a timeline makes a checkpoint and settles the one before.
/// A driver's own queue is shorter than this, so that work has finished, and the host seldom waits.
pub(in crate::host) const WORK_PER_CHECKPOINT: u64 = 2048;

// Unsettled work spans two checkpoints, and a graph may overshoot each by as much again. The other half of
// the device's table is for launches that other threads are queueing meanwhile.
const _: () = assert!(4 * WORK_PER_CHECKPOINT <= MOST_FAULTED_LAUNCHES as u64 / 2);

impl Timeline {
    /// Numbers `count` pieces of work that have been queued, and lets `write` enter them under the last number.
    #[inline]
    pub(super) fn number(&self, count: u64, write: impl FnOnce(&mut Journal, u64)) -> u64 {
        let mut journal = self.journal.lock();
        let number = self.queued.load(Relaxed) + count;
        write(&mut journal, number);
        self.queued.store(number, Release);
        number
    }

    /// Enters a piece of work that has been queued within [`Timeline::hold`].
    #[inline]
    pub fn enter(&self, touches: impl ExactSizeIterator<Item = Touch>, serial: Option<Serial>) -> u64 {
        self.number(1, |journal, number| journal.push_work(number, touches, serial))
    }

    /// Within [`Timeline::hold`], launches and enters a graph of the driver's. It has at most
    /// [`WORK_PER_CHECKPOINT`] steps.
    pub fn launch_graph(
        self: &Arc<Self>,
        steps: &Arc<[GraphStep]>,
        launch: impl FnOnce() -> Result<Option<Serial>>,
    ) -> Result<()> {
        // Each of several threads could otherwise overshoot the checkpoint by a whole graph.
        let _turn = self.graph_turn.lock();
        self.make_room()?;
        let step = Step::Graph { first: launch()?, steps: steps.clone() };
        self.number(steps.len() as u64, |journal, number| journal.push(number, step));
        Ok(())
    }

    /// Bounds the journal, and the faults that wait on the device. Call it before queueing work.
    #[inline]
    pub fn make_room(self: &Arc<Self>) -> Result<()> {
        if self.needs_checkpoint() { self.pass_checkpoint() } else { Ok(()) }
    }

    #[inline]
    fn needs_checkpoint(&self) -> bool {
        self.queued.load(Relaxed) >= self.next_checkpoint.load(Relaxed)
    }

    #[cold]
    fn pass_checkpoint(self: &Arc<Self>) -> Result<()> {
        let mut last = self.checkpoint.lock();
        if self.needs_checkpoint() {
            let milestone = self.record(false)?;
            if let Some(last) = last.as_ref().filter(|last| !self.is_settled(last.number)) {
                self.synchronize_to(last)?;
                self.settle(last.number)?;
            }
            self.next_checkpoint.fetch_max(milestone.number + WORK_PER_CHECKPOINT, Relaxed);
            *last = Some(milestone);
        }
        Ok(())
    }

    pub fn point(&self, number: u64) -> Point {
        Point { stream: self.id, number }
    }

    pub fn is_settled(&self, number: u64) -> bool {
        self.settled.load(Acquire) >= number
    }

    /// Brings the ledger up to date with the work up to a number, which has finished.
    pub fn settle(self: &Arc<Self>, number: u64) -> Result<()> {
        // What this work has waited for has finished too. A loop, since a chain of streams may be long.
        let (mut current, mut waiting) = (Work { timeline: self.clone(), number }, Vec::new());
        loop {
            match current.timeline.replay(current.number) {
                Some(Need::Faults) => current.timeline.collect(current.number)?,
                Some(Need::Settled(earlier)) => waiting.push(mem::replace(&mut current, earlier)),
                None => match waiting.pop() {
                    Some(later) => current = later,
                    None => return Ok(()),
                },
            }
        }
    }

    fn replay(&self, number: u64) -> Option<Need> {
        if self.is_settled(number) {
            return None;
        }
        let mut journal = self.journal.lock();
        let need = journal.replay(self.point(number), &mut self.ledger.lock());
        if need.is_none() {
            self.settled.fetch_max(number, Release);
            self.next_checkpoint.fetch_max(number + WORK_PER_CHECKPOINT, Relaxed);
            drop(journal);
            self.release_programs();
        }
        need
    }

    /// Fetches what the launches up to a number have reported, and maybe more.
    fn collect(&self, number: u64) -> Result<()> {
        self.context.check_alive()?;
        // Held until the journal has the faults, or another thread would take their launches for sound.
        let mut output = self.output.lock();
        let faults = output.take_in(self.raw.take_reports()?);
        self.journal.lock().add_faults(number, faults);
        Ok(())
    }

    /// Waits for the work queued so far, and settles it.
    pub fn finish(self: &Arc<Self>) -> Result<Point> {
        let number = self.synchronize()?;
        self.context.check_alive()?;
        self.settle(number)?;
        Ok(self.point(number))
    }

    /// Prints what settled launches have printed.
    pub fn print_lines(&self) {
        let output = mem::take(&mut *self.output.lock());
        output.print();
    }

    /// Waits for the work queued so far, prints its lines, and returns the faults of this timeline's own
    /// launches that nobody was given. After that, only their data reports them.
    pub fn close(self: &Arc<Self>) -> Result<()> {
        self.finish()?;
        self.print_lines();
        self.ledger.lock().abandon(self.id)
    }

    /// Like [`Timeline::close`], but it drops the lines.
    pub fn close_quietly(self: &Arc<Self>) -> Result<()> {
        self.finish()?;
        *self.output.lock() = Output::default();
        self.ledger.lock().abandon(self.id)
    }
}
