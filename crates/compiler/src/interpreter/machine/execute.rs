//! The instruction loop of one batch.

use super::Launch;
use super::batch::Batch;
use super::block::Common;
use crate::interpreter::Settings;
use crate::interpreter::code::{Instruction, Register, Repeat, for_lanes};
use crate::ir::{Finding, Scope, SiteId};
use crate::report::{Record, ThreadId};

/// A block's threads may together make this many times one thread's step limit. So an endless loop is found
/// as quickly in a large block.
const BLOCK_STEP_FACTOR: u64 = 16;

pub struct Executor<'x, 'a, 'm> {
    pub launch: &'x mut Launch<'a, 'm>,
    pub block: &'x mut Common,
    pub batch: &'x mut Batch<'a>,
}

impl Executor<'_, '_, '_> {
    /// Runs until every lane has ended, yielded, or reached a barrier or a warp operation.
    pub fn run(&mut self) {
        self.batch.wake();
        while !self.launch.is_abandoned
            && let Some((at, lanes)) = self.batch.paths.take_lowest()
        {
            self.follow(at, lanes);
        }
    }

    /// Runs some lanes until they reach or pass the next path, or none of them can go on.
    fn follow(&mut self, mut at: usize, mut lanes: u64) {
        let instructions = &self.launch.code.instructions[..];
        let mut others_at = self.batch.paths.lowest();
        while at < others_at && lanes != 0 {
            at += 1;
            match &instructions[at - 1] {
                Instruction::Compute { function, result, operands } => {
                    self.batch.registers.compute(function, *result, *operands, lanes);
                }
                Instruction::Access(access) => {
                    self.access(access, lanes);
                    lanes &= !self.batch.faulted;
                }
                Instruction::Jump(target) => at = *target,
                Instruction::JumpUnless(condition, target) => {
                    let jumping = self.batch.registers.falses(*condition, lanes);
                    if jumping == lanes {
                        at = *target;
                    } else if jumping != 0 {
                        lanes &= !jumping;
                        self.batch.paths.add(*target, jumping);
                        others_at = self.batch.paths.lowest();
                    }
                }
                Instruction::Repeat(repeat) => {
                    lanes = self.repeat(repeat, at - 1, lanes);
                    at = repeat.start;
                }
                Instruction::Return => return,
                Instruction::Call(call) => {
                    let code = self.launch.code;
                    for register in [call.link].into_iter().chain((at > code.start).then_some(code.last_call))
                    {
                        let row = self.batch.registers.row_mut(register);
                        for_lanes!(lane in lanes => row[lane] = at as u64 - 1);
                    }
                    at = call.entry;
                }
                Instruction::Resume(link) => {
                    let calls = self.batch.registers.row(*link);
                    let (first, mut others) = (calls[lanes.trailing_zeros() as usize], 0);
                    for_lanes!(lane in lanes => others |= u64::from(calls[lane] != first) << lane);
                    self.batch.paths.add(at - 1, others);
                    (at, lanes, others_at) = (first as usize + 1, lanes & !others, self.batch.paths.lowest());
                }
                Instruction::Check { holds, arguments, site } => {
                    let failing = self.batch.registers.falses(*holds, lanes);
                    for_lanes!(lane in failing => self.fault(lane, *site, arguments));
                    lanes &= !failing;
                }
                Instruction::Print { arguments, site } => {
                    for_lanes!(lane in lanes => self.print(lane, *site, arguments))
                }
                Instruction::Meet(meeting) => {
                    match meeting.scope {
                        Scope::Block => self.batch.at_block_meeting |= lanes,
                        Scope::Warp => self.batch.at_warp_meeting |= lanes,
                    }
                    return self.batch.suspend(lanes, at);
                }
                Instruction::Fence => {
                    for_lanes!(lane in lanes => self.block.order.fence(self.batch.threads[lane]))
                }
            }
        }
        self.batch.paths.add(at, lanes);
    }

    pub fn thread_id(&self, lane: usize) -> ThreadId {
        self.launch.grid.thread_id(self.block.id, self.batch.threads[lane])
    }

    fn fault(&mut self, lane: usize, site: SiteId, arguments: &[Register]) {
        let (thread, site) = (self.thread_id(lane), &self.launch.code.kernel[site]);
        let (registers, attachment) = (&self.batch.registers, self.launch.lines.take_attachment(thread));
        let arguments = || attachment.unwrap_or_else(|| registers.gather(arguments, lane));
        let record = || Record { thread, site: site.clone(), arguments: arguments() };
        self.launch.verdict.fault(thread, record);
        self.batch.faulted |= 1 << lane;
    }

    #[inline(never)]
    fn print(&mut self, lane: usize, site: SiteId, arguments: &[Register]) {
        let (thread, gather) = (self.thread_id(lane), || self.batch.registers.gather(arguments, lane));
        self.launch.lines.add(thread, site, &self.launch.code.kernel[site].event, gather);
    }

    /// Counts an iteration, and returns the lanes that begin the next one at once.
    fn repeat(&mut self, repeat: &Repeat, at: usize, lanes: u64) -> u64 {
        let batch = &mut *self.batch;
        let mut most = 0;
        for_lanes!(lane in lanes => {
            batch.steps[lane] += 1;
            most = if batch.steps[lane] > most { batch.steps[lane] } else { most };
        });
        if let Some(counter) = repeat.counter {
            let counter = batch.registers.row_mut(counter);
            for_lanes!(lane in lanes => counter[lane] += 1);
        }
        self.block.steps += u64::from(lanes.count_ones());
        let limit = self.launch.settings.step_limit;
        let block_limit = limit.max(Settings::default().step_limit).saturating_mul(BLOCK_STEP_FACTOR);
        if most > limit || self.block.steps > block_limit {
            let (who, limit) = if most > limit { ("the thread", limit) } else { ("the block", block_limit) };
            self.abandon(repeat.site, lanes, most, format!("{who} has made more than {limit} iterations"));
            0
        } else if repeat.yields {
            batch.suspend(lanes, repeat.start);
            for_lanes!(lane in lanes => batch.yielded_at[lane] = at);
            batch.ready |= lanes;
            0
        } else {
            lanes
        }
    }

    fn abandon(&mut self, site: SiteId, lanes: u64, most: u64, count: String) {
        let longest = (0..64).filter(|lane| lanes >> lane & 1 != 0 && self.batch.steps[*lane] == most);
        let thread = self.thread_id(longest.min_by_key(|&lane| self.batch.threads[lane]).unwrap_or_default());
        self.launch.verdict.find(Finding::StepLimit, thread, &self.launch.code.kernel[site], || {
            format!("this loop ran past the step limit: {count}. If it does end, raise the limit")
        });
        self.launch.is_abandoned = true;
    }
}
