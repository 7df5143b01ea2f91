//! Barriers and warp operations: whether all threads have come, and what they exchange.

use std::ops::Range;

use super::Launch;
use super::batch::Batch;
use super::block::Block;
use super::grid::name;
use crate::interpreter::code::{Code, Instruction, Meeting, Register};
use crate::ir::{Event, Finding, Scope, WarpOp};

/// A thread's batch and lane.
type Seat = (usize, usize);

fn waiting(batch: &Batch, scope: Scope) -> u64 {
    match scope {
        Scope::Block => batch.at_block_meeting,
        Scope::Warp => batch.at_warp_meeting,
    }
}

/// What the user wrote.
fn title(meeting: &Meeting, code: &Code) -> String {
    match (&code.kernel[meeting.site].event, meeting.scope, &meeting.exchange) {
        (Event::LibraryCall(name), ..) => format!("call of `{name}`"),
        (_, Scope::Block, _) => "barrier".into(),
        (_, Scope::Warp, None) => "warp barrier".into(),
        (_, Scope::Warp, Some(_)) => "warp operation".into(),
    }
}

impl Block<'_> {
    /// Lets those of `threads` that wait at a meeting of this scope go on, unless one of the others
    /// can still run. They go on even if some are missing, so that nothing hangs.
    pub fn meet(&mut self, scope: Scope, threads: Range<usize>, launch: &mut Launch) {
        if !self.any(|batch| waiting(batch, scope)) {
            return;
        }
        let (code, seats) = (launch.code, &launch.grid.seats[threads.clone()]);
        let waits = |&(batch, lane): &Seat| waiting(&self.batches[batch], scope) >> lane & 1 != 0;
        let Some(first) = seats.iter().position(waits) else { return };
        if seats.iter().any(|&(batch, lane)| self.batches[batch].ready >> lane & 1 != 0) {
            return;
        }
        let meeting = self.meeting_of(seats[first], code);
        if let Some(absent) =
            seats.iter().position(|seat| !self.attends(*seat, waits(seat), seats[first], meeting))
        {
            let id = |place: usize| launch.grid.thread_id(self.common.id, (threads.start + place) as u16);
            launch.verdict.find(Finding::Divergence, id(first), &code.kernel[meeting.site], || {
                // A function of the whole block may begin within each warp.
                let group = match (&code.kernel[meeting.site].event, scope) {
                    (Event::LibraryCall(_), _) => "",
                    (_, Scope::Block) => " of the block",
                    (_, Scope::Warp) => " of the warp",
                };
                format!(
                    "only some threads{group} reach this {}: {} {}",
                    title(meeting, code),
                    name(id(absent)),
                    self.whereabouts(seats[absent], meeting, code)
                )
            });
        }
        if meeting.exchange.is_none() {
            self.common.order.barrier(scope, threads);
        }
        match scope {
            Scope::Block => {
                self.batches
                    .iter_mut()
                    .for_each(|batch| batch.ready = std::mem::take(&mut batch.at_block_meeting));
            }
            Scope::Warp => self.release_warp(seats, code),
        }
    }

    fn meeting_of<'c>(&self, (batch, lane): Seat, code: &'c Code) -> &'c Meeting {
        match &code.instructions[self.batches[batch].resume_at[lane] - 1] {
            Instruction::Meet(meeting) => meeting,
            _ => unreachable!("a lane waits just past a meeting"),
        }
    }

    #[inline]
    fn value(&self, (batch, lane): Seat, register: Register) -> u64 {
        self.batches[batch].registers.row(register)[lane]
    }

    /// Whether a thread is at the same meeting as `first`, in the same iteration, or is excused by a fault.
    #[inline]
    fn attends(&self, seat @ (batch, lane): Seat, waits: bool, first: Seat, meeting: &Meeting) -> bool {
        if !waits {
            return self.batches[batch].faulted >> lane & 1 != 0;
        }
        self.batches[batch].resume_at[lane] == self.batches[first.0].resume_at[first.1]
            && meeting.counters.iter().all(|&counter| self.value(seat, counter) == self.value(first, counter))
    }

    fn whereabouts(&self, seat @ (batch, lane): Seat, missed: &Meeting, code: &Code) -> String {
        let batch = &self.batches[batch];
        if (batch.at_block_meeting | batch.at_warp_meeting) >> lane & 1 == 0 {
            return "ends without it".into();
        }
        match self.meeting_of(seat, code) {
            same if std::ptr::eq(same, missed) => "reaches it in another iteration of the loop".into(),
            other => {
                format!("waits at the {} at {} instead", title(other, code), code.kernel[other.site].location)
            }
        }
    }

    fn release_warp(&mut self, seats: &[Seat], code: &Code) {
        // Every operand is read before any result is written.
        let mut offered = [0; 64];
        for (offer, &seat @ (batch, lane)) in offered.iter_mut().zip(seats) {
            if self.batches[batch].at_warp_meeting >> lane & 1 != 0
                && let Some(exchange) = &self.meeting_of(seat, code).exchange
            {
                *offer = self.value(seat, exchange.operands[0]);
            }
        }
        let ballot = offered[..seats.len()].iter().rev().fold(0, |ballot, &vote| ballot << 1 | vote & 1);
        for &seat @ (batch, lane) in seats {
            if self.batches[batch].at_warp_meeting >> lane & 1 == 0 {
                continue;
            }
            if let Some(exchange) = &self.meeting_of(seat, code).exchange {
                self.batches[batch].registers.row_mut(exchange.result)[lane] = match exchange.op {
                    WarpOp::Ballot => ballot,
                    WarpOp::Shuffle => offered[self.value(seat, exchange.operands[1]) as usize % 64],
                };
            }
            self.batches[batch].at_warp_meeting &= !(1 << lane);
            self.batches[batch].ready |= 1 << lane;
        }
    }
}
