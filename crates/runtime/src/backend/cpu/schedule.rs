//! One worker's loop over the blocks of a launch in native code.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::shares::Shares;
use super::way::Way;
use crate::base::{Lock, workers};
use crate::native::entry::Bodies;
use crate::native::rows::{ProvenRow, Row};
use crate::thread::Launch;
use crate::thread::context::Block;

/// A fault unwinds its thread, which takes microseconds. After so many, the lanes are quicker for the rest of a launch.
const MOST_FAULTS: u64 = 1024;
/// The threads that a worker runs between two looks at that count.
const MOST_THREADS_OF_A_ROW: u64 = 1 << 14;

pub(super) struct Schedule<'a> {
    pub launch: &'a Launch<'a>,
    pub way: Way,
    pub shares: &'a Shares,
    /// Whether a block may wait for an earlier one. A worker must then run all that it has taken.
    pub may_wait: bool,
    /// Once a worker has given up, the blocks that have been taken and not run.
    pub left_over: Lock<Option<Vec<Range<u64>>>>,
}

impl Schedule<'_> {
    /// Runs blocks until none is left, or too many threads have faulted.
    pub fn run(&self, bodies: Bodies<'_>) {
        match (self.way, bodies.proven_row) {
            (Way::Proven { is_fused, .. }, Some(proven)) => {
                let most = MOST_THREADS_OF_A_ROW / u64::from(self.launch.block.iter().product::<u32>());
                self.each_row(most, is_fused, bodies.shortest, &|block, row| proven(ProvenRow(block, row)));
            }
            // A block may have shared memory, so each must end before the next begins.
            _ => self.each_row(1, false, bodies.shortest, bodies.careful_row),
        }
    }

    /// A row has at most `most` blocks.
    fn each_row(&self, most: u64, is_fused: bool, shortest: usize, run: &dyn Fn(&Block<'_>, &Row)) {
        let block = Block::new(self.launch);
        block.enter(|| {
            for mut ranks in self.shares.batches(workers::index()) {
                while !ranks.is_empty() {
                    let blocks = most.min(ranks.end - ranks.start) as usize;
                    let row = Row::new(self.launch.position(ranks.start), blocks, shortest, is_fused);
                    row.run_blocks(&block, run);
                    ranks.start += row.blocks() as u64;
                    if self.launch.faults.load(Relaxed) > MOST_FAULTS && (ranks.is_empty() || !self.may_wait)
                    {
                        return self.left_over.lock().get_or_insert_default().push(ranks);
                    }
                }
            }
        });
    }
}
