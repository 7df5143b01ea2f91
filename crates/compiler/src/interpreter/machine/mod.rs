//! Runs compiled code. A launch is made of blocks, a block of batches, and a batch of up to 64
//! lanes, which share the cost of decoding each instruction.

mod access;
mod batch;
mod block;
mod execute;
mod grid;
mod meeting;
mod reporter;

use std::collections::VecDeque;

use self::block::{Block, Turn};
use self::grid::Grid;
use super::code::{Code, Input, Storage};
use super::sanitizer::{Shadow, Verdict};
use super::{Memory, Settings};
use crate::ir::{Builtin, Constant, Scalar};
use crate::report::{Lines, Outcome};

/// The memory that blocks may take up while they wait for each other.
const RESIDENT_BYTES: usize = 64 << 20;

/// What all blocks share.
struct Launch<'a, 'm> {
    code: &'a Code,
    settings: &'a Settings,
    grid: Grid,
    arguments: &'a [u8],
    buffers: &'a mut [Memory<'m>],
    /// By region, for the buffers that may be written.
    shadows: Vec<Option<Shadow>>,
    verdict: Verdict,
    lines: Lines,
    /// How many atomics have changed memory. While this stays the same, a loop over atomics is only spinning.
    changes: u64,
    /// A loop has passed the step limit.
    is_abandoned: bool,
}

pub fn working_bytes(code: &Code, block: [u32; 3], buffers: &[Memory<'_>]) -> u64 {
    let shadows = code.layout.regions.iter().map(|region| match region.storage {
        Storage::Buffer(number) if let Some(Memory::Write { bytes, written }) = buffers.get(number) => {
            Shadow::size(bytes.len(), region.uses, written.is_some())
        }
        Storage::Shared(_) => Shadow::size(region.size, region.uses, true),
        _ => 0,
    });
    let thread = code.layout.local_bytes + code.row_count * size_of::<u64>();
    shadows.sum::<u64>() + thread as u64 * block.into_iter().map(u64::from).product::<u64>()
}

pub fn run(
    code: &Code,
    settings: &Settings,
    groups: [u32; 3],
    block: [u32; 3],
    arguments: &[u8],
    buffers: &mut [Memory<'_>],
) -> Outcome {
    if groups.contains(&0) || block.contains(&0) {
        return Outcome::default();
    }
    let shadows = code.layout.regions.iter().map(|region| {
        let Storage::Buffer(number) = region.storage else { return None };
        let Memory::Write { bytes, written } = buffers.get(number)? else { return None };
        settings.sanitize.then(|| Shadow::new(bytes.len(), region.uses, written.is_some()))
    });
    let mut launch = Launch {
        code,
        settings,
        grid: Grid::new(groups, block, settings),
        arguments,
        shadows: shadows.collect(),
        buffers,
        verdict: Verdict::new(settings.sanitize),
        lines: Lines::default(),
        changes: 0,
        is_abandoned: false,
    };
    launch.run_blocks();
    let (lines, dropped_lines) = launch.lines.finish(&code.kernel);
    Outcome { fault: launch.verdict.finish(), lines, dropped_lines }
}

impl Launch<'_, '_> {
    /// Runs one block after another. One that keeps looping over atomics may be waiting for a block that has
    /// not started, so it is suspended, and takes turns with the others.
    fn run_blocks(&mut self) {
        let mut ranks = self.grid.block_order();
        let mut resident = VecDeque::new();
        let mut spare = None;
        let mut oldest_turn = Turn::default();
        while !self.is_abandoned {
            let (changes, waiting) = (self.changes, resident.len());
            let mut has_progressed = false;
            while resident.len() <= 2 * waiting
                && !self.is_abandoned
                && resident
                    .front()
                    .is_none_or(|block: &Block| resident.len() * block.bytes() < RESIDENT_BYTES)
                && let Some(rank) = ranks.next()
            {
                let mut block = spare.take().unwrap_or_else(|| Block::new(self));
                block.start(rank, self);
                if block.run(Turn::default(), self) {
                    spare = Some(block);
                } else {
                    resident.push_back(block);
                }
                has_progressed = true;
            }
            if resident.is_empty() {
                return;
            }
            let (before, mut turn) = (resident.len(), Some(oldest_turn));
            resident.retain_mut(|block| !block.run(turn.take().unwrap_or_default(), self));
            // In a deadlock, give only the oldest block ever longer turns. It then reaches the step limit
            // without every other block doing as much work.
            oldest_turn = if has_progressed || resident.len() < before {
                Turn::default()
            } else {
                oldest_turn.longer(self.changes == changes)
            };
        }
    }

    /// The value of an input register in one thread.
    fn input(&self, input: Input, group: [u32; 3], thread: usize) -> u64 {
        match input {
            Input::Constant(bits) => bits,
            Input::Argument(ty, offset) => {
                let bytes = self.arguments.get(offset as usize..(offset + ty.size()) as usize);
                bytes.map_or(0, |bytes| Constant::read(ty, bytes).bits)
            }
            Input::Length(region) => {
                let region = &self.code.layout.regions[region.0 as usize];
                let Storage::Buffer(number) = region.storage else { return 0 };
                let bytes = self.buffers.get(number).map_or(0, |buffer| buffer.bytes().len());
                bytes.checked_div(region.size).map(|length| length as u64).unwrap_or_else(|| {
                    let parameter = self.code.kernel.signature.buffers().nth(number);
                    let length = |offset| self.input(Input::Argument(Scalar::U64, offset), group, thread);
                    parameter.map_or(0, |(parameter, _)| length(parameter.offset))
                })
            }
            Input::Builtin(builtin) => u64::from(match builtin {
                Builtin::LocalId(axis) => self.grid.local_id(thread)[usize::from(axis)],
                Builtin::LocalSize(axis) => self.grid.block[usize::from(axis)],
                Builtin::GroupId(axis) => group[usize::from(axis)],
                Builtin::NumGroups(axis) => self.grid.groups[usize::from(axis)],
                Builtin::WarpSize => self.grid.warp_size as u32,
                Builtin::Lane => (thread % self.grid.warp_size) as u32,
            }),
        }
    }
}
