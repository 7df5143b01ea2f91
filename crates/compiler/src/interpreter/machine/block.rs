//! A running block. In each round, every batch runs until all its lanes have ended, yielded, or reached a
//! barrier or a warp operation. Then the threads whose wait is over are released.

use super::Launch;
use super::batch::{Batch, LANES};
use super::execute::Executor;
use crate::interpreter::code::{Input, Storage};
use crate::interpreter::sanitizer::{Order, Shadow};
use crate::ir::{BARRIERS_WITH_A_FAULT, Builtin, Scope};

/// A block's time slice: how many rounds in which a thread yields it may run before other blocks get a turn.
#[derive(Clone, Copy)]
pub struct Turn {
    /// The limit on rounds in which no atomic changes memory. `busy` limits the others.
    idle: u64,
    busy: u64,
}

impl Default for Turn {
    fn default() -> Self {
        Self { idle: 16, busy: 4096 }
    }
}

impl Turn {
    pub fn longer(self, is_stalled: bool) -> Self {
        let idle = if is_stalled { self.idle.saturating_mul(2) } else { Self::default().idle };
        Self { idle, busy: self.busy.saturating_mul(2) }
    }
}

pub struct SharedRegion {
    pub bytes: Vec<u8>,
    pub written: Vec<bool>,
    pub shadow: Shadow,
}

/// What the threads of a block share.
pub struct Common {
    pub id: [u32; 3],
    pub order: Order,
    pub shared: Vec<SharedRegion>,
    /// The loop iterations of all threads.
    pub steps: u64,
}

pub struct Block<'a> {
    pub common: Common,
    pub batches: Vec<Batch<'a>>,
    /// The input registers that differ between blocks, by their place in the code's list.
    varying_inputs: Vec<usize>,
    barriers: u32,
}

impl<'a> Block<'a> {
    pub fn new(launch: &Launch<'a, '_>) -> Self {
        let (code, grid) = (launch.code, &launch.grid);
        let mut batches: Vec<_> =
            grid.threads.chunks(LANES).map(|threads| Batch::new(code, threads)).collect();
        let mut varying_inputs = Vec::new();
        for (number, &(register, input)) in code.inputs.iter().enumerate() {
            match input {
                Input::Builtin(Builtin::GroupId(_)) => varying_inputs.push(number),
                Input::Builtin(Builtin::LocalId(_) | Builtin::Lane) => {
                    for (thread, &(batch, lane)) in grid.seats.iter().enumerate() {
                        batches[batch].registers.row_mut(register)[lane] =
                            launch.input(input, [0; 3], thread);
                    }
                }
                _ => {
                    let value = launch.input(input, [0; 3], 0);
                    batches.iter_mut().for_each(|batch| batch.registers.row_mut(register).fill(value));
                }
            }
        }
        let shared = code.layout.regions.iter().filter(|region| matches!(region.storage, Storage::Shared(_)));
        let shared = shared.map(|region| SharedRegion {
            bytes: vec![0; region.size],
            written: vec![false; region.size],
            shadow: Shadow::new(region.size, region.uses, true),
        });
        let order = Order::new(grid.threads.len(), grid.warp_size, code.has_fence);
        Self {
            common: Common { id: [0; 3], order, shared: shared.collect(), steps: 0 },
            batches,
            varying_inputs,
            barriers: 0,
        }
    }

    /// About how much memory the block takes up.
    pub fn bytes(&self) -> usize {
        let shared: usize = self.common.shared.iter().map(|region| region.bytes.len()).sum();
        self.batches.iter().map(Batch::bytes).sum::<usize>() + 11 * shared
    }

    /// Resets this to the start of the block with this rank.
    pub fn start(&mut self, rank: u64, launch: &Launch<'a, '_>) {
        let common = &mut self.common;
        (common.id, common.steps, self.barriers) = (launch.grid.group_id(rank), 0, 0);
        common.order.start(rank);
        for region in &mut common.shared {
            region.bytes.fill(0);
            region.written.fill(false);
            region.shadow.clear();
        }
        for batch in &mut self.batches {
            batch.start();
            for &number in &self.varying_inputs {
                let (register, input) = launch.code.inputs[number];
                batch.registers.row_mut(register).fill(launch.input(input, common.id, 0));
            }
        }
    }

    /// Runs for one turn, and returns whether the block has ended.
    pub fn run(&mut self, mut turn: Turn, launch: &mut Launch<'a, '_>) -> bool {
        let (threads, mut warp_meetings) = (launch.grid.threads.len(), 0);
        while !launch.is_abandoned {
            let changes = launch.changes;
            for batch in &mut self.batches {
                Executor { launch, block: &mut self.common, batch }.run();
            }
            let has_yielded = self.any(|batch| batch.ready);
            if self.any(|batch| batch.at_warp_meeting) {
                for first in (0..threads).step_by(launch.grid.warp_size) {
                    self.meet(Scope::Warp, first..threads.min(first + launch.grid.warp_size), launch);
                }
                warp_meetings = (warp_meetings + 1) % BARRIERS_WITH_A_FAULT;
                if warp_meetings == 0 && self.any(|batch| batch.faulted) {
                    break;
                }
            }
            if !self.any(|batch| batch.ready) {
                self.meet(Scope::Block, 0..threads, launch);
                launch.verdict.end_phase();
                warp_meetings = 0;
                self.barriers = (self.barriers + 1) % BARRIERS_WITH_A_FAULT;
                if !self.any(|batch| batch.ready) || (self.barriers == 0 && self.any(|batch| batch.faulted)) {
                    break;
                }
            } else if has_yielded {
                let rounds = if launch.changes == changes { &mut turn.idle } else { &mut turn.busy };
                *rounds -= 1;
                if *rounds == 0 {
                    return false;
                }
            }
        }
        true
    }

    pub fn any(&self, lanes: impl Fn(&Batch) -> u64) -> bool {
        self.batches.iter().any(|batch| lanes(batch) != 0)
    }
}
