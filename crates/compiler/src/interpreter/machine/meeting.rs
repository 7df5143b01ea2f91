//! Barriers and warp operations: who takes part, and what they exchange.

use std::cmp::Ordering;
use std::ops::Range;

use super::Launch;
use super::batch::Batch;
use super::block::Block;
use super::grid::name;
use crate::interpreter::code::{Code, Instruction, Meeting, Place, Register};
use crate::ir::{Event, Finding, Scope, WarpOp};

/// A thread's batch and lane.
type Seat = (usize, usize);

fn waiting(batch: &Batch, scope: Scope) -> u64 {
    match scope {
        Scope::Block => batch.at_block_meeting,
        Scope::Warp => batch.at_warp_meeting,
    }
}

/// What to call a meeting in a report, in the user's terms.
fn title(meeting: &Meeting, code: &Code) -> String {
    match (&code.kernel[meeting.site].event, meeting.scope, &meeting.exchange) {
        (Event::LibraryCall(name), ..) => format!("call of `{name}`"),
        (_, Scope::Block, _) => "barrier".into(),
        (_, Scope::Warp, None) => "warp barrier".into(),
        (_, Scope::Warp, Some(_)) => "warp operation".into(),
    }
}

impl Block<'_> {
    /// Completes the earliest meeting of this scope at which any of `threads` waits, unless another of them
    /// may still arrive. It releases the waiters even if some threads have skipped it, so that nothing hangs.
    pub fn meet(&mut self, scope: Scope, threads: Range<usize>, launch: &mut Launch) {
        if !self.any(|batch| waiting(batch, scope)) {
            return;
        }
        let (code, seats) = (launch.code, &launch.grid.seats[threads.clone()]);
        let waits = |seat: &Seat| self.is_in(*seat, |batch| waiting(batch, scope));
        let Some(mut first) = seats.iter().position(waits) else { return };
        let mut meeting = self.meeting_of(seats[first], code);
        if !seats.iter().all(|&seat| self.attends(seat, seats[first], meeting)) {
            let waiters = (first..seats.len()).filter(|&place| waits(&seats[place]));
            first = waiters.min_by(|&a, &b| self.compare(seats[a], seats[b], code)).unwrap_or(first);
            meeting = self.meeting_of(seats[first], code);
            let may_come = |&seat: &Seat| {
                self.is_in(seat, |batch| batch.ready) && self.compare(seat, seats[first], code).is_lt()
            };
            if seats.iter().any(may_come) {
                return;
            }
            self.report_skipping(threads.clone(), first, meeting, launch);
        }
        let seats = &launch.grid.seats[threads.clone()];
        if meeting.exchange.is_none() {
            self.common.order.barrier(scope, threads);
        }
        match scope {
            Scope::Block => {
                self.batches
                    .iter_mut()
                    .for_each(|batch| batch.ready = std::mem::take(&mut batch.at_block_meeting));
            }
            Scope::Warp => self.release_warp(seats, seats[first], meeting),
        }
    }

    #[inline]
    fn is_in(&self, (batch, lane): Seat, lanes: impl Fn(&Batch) -> u64) -> bool {
        lanes(&self.batches[batch]) >> lane & 1 != 0
    }

    fn is_waiting(&self, seat: Seat) -> bool {
        self.is_in(seat, |batch| batch.at_block_meeting | batch.at_warp_meeting)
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

    /// Whether a thread is at the same meeting as `first`, in the same iteration.
    #[inline]
    fn attends(&self, seat @ (batch, lane): Seat, first: Seat, meeting: &Meeting) -> bool {
        self.is_in(seat, |batch| waiting(batch, meeting.scope))
            && self.batches[batch].resume_at[lane] == self.batches[first.0].resume_at[first.1]
            && meeting
                .place
                .loops
                .iter()
                .all(|it| self.value(seat, it.counter) == self.value(first, it.counter))
    }

    /// Where a thread waits or has yielded. For one that has returned, the last mark that it passed.
    fn place_of<'c>(&self, seat @ (batch, lane): Seat, code: &'c Code) -> &'c Place {
        if self.is_waiting(seat) {
            &self.meeting_of(seat, code).place
        } else if self.is_in(seat, |batch| batch.ready) {
            let at = self.batches[batch].yielded_at[lane];
            match &code.instructions
                [if at < code.start { self.value(seat, code.last_call) as usize } else { at }]
            {
                Instruction::Call(call) => &call.place,
                Instruction::Repeat(repeat) => &repeat.place,
                _ => unreachable!("a lane yields at the end of a loop"),
            }
        } else {
            &code.marks[self.value(seat, code.last_mark) as usize]
        }
    }

    /// Orders two threads by their progress through the kernel.
    fn compare(&self, a: Seat, b: Seat, code: &Code) -> Ordering {
        let moment = |seat| {
            let place = self.place_of(seat, code);
            let loops =
                place.loops.iter().flat_map(move |it| [it.start as u64, self.value(seat, it.counter)]);
            loops.chain([place.at as u64])
        };
        moment(a).cmp(moment(b))
    }

    /// Reports a thread that skipped a barrier. Unless `needs_everyone` is set, a thread may return before a
    /// barrier, and a lane may skip a warp operation.
    fn report_skipping(&self, threads: Range<usize>, first: usize, meeting: &Meeting, launch: &mut Launch) {
        let (code, needs_everyone) = (launch.code, launch.settings.needs_everyone);
        if !launch.verdict.wants(Finding::Divergence) || meeting.exchange.is_some() && !needs_everyone {
            return;
        }
        let seats = &launch.grid.seats[threads.clone()];
        let has_skipped = |&seat: &Seat| {
            !self.attends(seat, seats[first], meeting)
                && !self.is_in(seat, |batch| batch.faulted)
                && (needs_everyone || self.is_waiting(seat) || self.compare(seat, seats[first], code).is_gt())
        };
        let Some(absent) = seats.iter().position(has_skipped) else { return };
        let id = |place: usize| launch.grid.thread_id(self.common.id, (threads.start + place) as u16);
        launch.verdict.find(Finding::Divergence, id(first), &code.kernel[meeting.site], || {
            // A block-wide library function may begin with a warp operation, so naming the scope would
            // mislead.
            let group = match (&code.kernel[meeting.site].event, meeting.scope) {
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

    fn whereabouts(&self, seat: Seat, missed: &Meeting, code: &Code) -> String {
        if !self.is_waiting(seat) {
            return "goes on without it".into();
        }
        match self.meeting_of(seat, code) {
            same if std::ptr::eq(same, missed) => "reaches it in another iteration of the loop".into(),
            other => {
                format!("waits at the {} at {} instead", title(other, code), code.kernel[other.site].location)
            }
        }
    }

    /// Performs the warp operation, if any, and releases the lanes that wait at the same place as `first`.
    fn release_warp(&mut self, seats: &[Seat], first: Seat, meeting: &Meeting) {
        // Every operand is read before any result is written.
        let (mut offered, mut attending, mut faulted) = ([0; 64], 0_u64, 0_u64);
        for (lane, &seat) in seats.iter().enumerate() {
            if self.attends(seat, first, meeting) {
                attending |= 1 << lane;
                offered[lane] = meeting.exchange.as_ref().map_or(0, |it| self.value(seat, it.operands[0]));
            } else if self.is_in(seat, |batch| batch.faulted) {
                faulted |= 1 << lane;
            }
        }
        let ballot = offered[..seats.len()].iter().rev().fold(0, |ballot, &vote| ballot << 1 | vote & 1);
        for (_, &seat @ (batch, lane)) in (0..).zip(seats).filter(|(lane, _)| attending >> lane & 1 != 0) {
            if let Some(exchange) = &meeting.exchange {
                self.batches[batch].registers.row_mut(exchange.result)[lane] = match exchange.op {
                    WarpOp::Ballot => ballot,
                    WarpOp::HereOrFaulted => attending | faulted,
                    WarpOp::Shuffle => offered[self.value(seat, exchange.operands[1]) as usize % 64],
                };
            }
            self.batches[batch].at_warp_meeting &= !(1 << lane);
            self.batches[batch].ready |= 1 << lane;
        }
    }
}
