//! The instruction loop of one team.

use std::sync::atomic::{Ordering::SeqCst, fence};

use super::{Reports, Worker};
use crate::ir::{BARRIERS_WITH_A_FAULT, Scalar, Scope};
use crate::lanes::code::{CHUNK, Instruction, Register, Report};
use crate::lanes::frame::Mask;
use crate::report::Record;

/// After so many trips of loops that may be waiting, the lanes in one pause. Most such loops end sooner by themselves,
/// and lanes that stay together are cheaper to run.
const TRIPS_BEFORE_A_PAUSE: u32 = 16;

impl Worker<'_> {
    /// Runs the active lanes from the start of the kernel until all have ended.
    pub(super) fn execute(&mut self) {
        let code = self.launch.code;
        let (mut at, mut others_at, mut trips, mut meetings_with_a_fault) =
            (code.start, usize::MAX, 0_u32, 0);
        self.frame.faulted = Mask::default();
        loop {
            if at >= others_at || self.frame.active.is_empty() {
                if at > others_at && !self.frame.active.is_empty() {
                    self.frame.active.give_all(self.paths.ready_at(at));
                }
                let Some(next) = self.paths.resume(&mut self.frame.active) else { return };
                (at, others_at) = (next, self.paths.lowest());
            }
            at += 1;
            match code.instructions[at - 1] {
                Instruction::Run(ref ops) => {
                    for op in ops {
                        // SAFETY: The frame is for this code. Each lane that is still active has passed the checks on
                        // its addresses, or the launch is one for which they cannot fail.
                        unsafe { (op.routine)(op, &self.frame) }
                    }
                }
                Instruction::Jump(target) => at = target,
                Instruction::Branch { condition, jumps_if, target } => {
                    match self.count(condition, jumps_if) {
                        Some(true) => at = target,
                        Some(false) => {}
                        None => {
                            self.frame.give(self.paths.ready_at(target), condition, jumps_if);
                            others_at = self.paths.lowest();
                        }
                    }
                }
                Instruction::Repeat { start, holds_warps, may_wait } => {
                    if holds_warps {
                        self.paths.wait_for_warps(at - 1, &mut self.frame.active);
                    }
                    at = start;
                    trips = trips.wrapping_add(may_wait.into());
                    if may_wait && trips.is_multiple_of(TRIPS_BEFORE_A_PAUSE) && !self.paths.is_empty() {
                        self.paths.pause(start, &mut self.frame.active, |_| u32::MAX);
                    }
                }
                Instruction::Meet { scope, may_pause } => {
                    meetings_with_a_fault += u32::from(!self.frame.faulted.is_empty());
                    match scope {
                        _ if meetings_with_a_fault == BARRIERS_WITH_A_FAULT => return self.paths.clear(),
                        _ if !may_pause => {}
                        Scope::Block => self.paths.wait_for_the_block(at, &mut self.frame.active),
                        _ => self.paths.wait_for_warps(at - 1, &mut self.frame.active),
                    }
                }
                Instruction::Return => self.frame.active = Mask::default(),
                Instruction::Call { entry, link } => {
                    self.frame.active.each(|lane| self.frame.set(link, lane, (at as u32).into()));
                    at = entry;
                }
                Instruction::Resume(link) => {
                    let (mut lanes, mut others) = (self.frame.active, Mask::default());
                    let after = |lane| self.frame.get(link, lane, Scalar::U32).bits as usize;
                    let first = after(lanes.lowest());
                    lanes.give(&mut others, |chunk| {
                        (0..CHUNK).map(|it| u32::from(after(chunk * CHUNK + it) != first) << it).sum()
                    });
                    if !others.is_empty() {
                        others.give_all(self.paths.ready_at(at - 1));
                    }
                    (at, self.frame.active, others_at) = (first, lanes, self.paths.lowest());
                }
                Instruction::Check { holds, ref report } => {
                    if self.count(holds, false) != Some(false) {
                        self.fault(holds, report);
                    }
                }
                Instruction::Print(ref report) => self.print(report),
                Instruction::Fence => fence(SeqCst),
            }
        }
    }

    /// Whether all active lanes have this truth in a register, or none. `None` if only some do.
    #[inline(always)]
    fn count(&self, condition: Register, truth: bool) -> Option<bool> {
        if condition.is_uniform() {
            return Some((self.frame.truths(condition, 0) != 0) == truth);
        }
        let (mut trues, mut falses) = (0, 0);
        crate::lanes::frame::for_bits!(chunk in self.frame.active.chunks => {
            let (active, truths) = (self.frame.active.words[chunk], self.frame.truths(condition, chunk));
            (trues, falses) = (trues | active & truths, falses | active & !truths);
        });
        (trues == 0 || falses == 0).then_some((falses == 0) == truth)
    }

    fn arguments(&self, report: &Report, lane: usize) -> Vec<u64> {
        report.arguments.iter().map(|&(register, ty)| self.frame.get(register, lane, ty).bits).collect()
    }

    /// Ends the lanes that fail a check. Only the lowest of them can be the launch's lowest.
    #[cold]
    fn fault(&mut self, holds: Register, report: &Report) {
        let mut failing = Mask::default();
        self.frame.give(&mut failing, holds, false);
        { failing }.give_all(&mut self.frame.faulted);
        let (lane, Reports { fault, lines }) = (failing.lowest(), &mut *self.launch.reports());
        let thread = self.thread_id(lane);
        let attachment = lines.take_attachment(thread);
        if lines.has_open() {
            failing.each(|lane| _ = lines.take_attachment(self.thread_id(lane)));
        }
        if fault.as_ref().is_none_or(|lowest| thread.rank() < lowest.thread.rank()) {
            let arguments = attachment.unwrap_or_else(|| self.arguments(report, lane));
            *fault = Some(Record { thread, site: self.launch.code.kernel[report.site].clone(), arguments });
        }
    }

    #[cold]
    fn print(&self, report: &Report) {
        let (lines, event) = (&mut self.launch.reports().lines, &self.launch.code.kernel[report.site].event);
        self.frame.active.each(|lane| {
            lines.add(self.thread_id(lane), report.site, event, || self.arguments(report, lane))
        });
    }
}
