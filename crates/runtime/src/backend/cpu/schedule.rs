//! One worker's loop over blocks and threads.

use std::ops::Range;

use super::coroutines::Scheduler;
use super::shares::Shares;
use crate::native::entry::Bodies;
use crate::native::rows::{ProvenRow, Row};
use crate::thread::Launch;
use crate::thread::context::{Block, Careful};

/// How the threads of a block take turns.
#[derive(Clone, Copy)]
pub(super) enum Style {
    /// A loop that the optimiser may vectorise.
    Proven {
        /// Whether the loop may run on from one block into the next.
        is_fused: bool,
    },
    Careful,
    Coroutines {
        stack_bytes: usize,
    },
}

pub(super) struct Schedule<'a> {
    pub launch: &'a Launch<'a>,
    pub style: Style,
    pub shares: Shares,
}

impl Schedule<'_> {
    /// Runs blocks until none is left.
    pub fn run(&self, bodies: Bodies<'_>) {
        match (self.style, bodies.proven_row) {
            (Style::Coroutines { stack_bytes }, _) => self.with_coroutines(stack_bytes, bodies.thread),
            (Style::Proven { .. }, Some(proven)) => {
                self.each_row(bodies.shortest, &|block, row| proven(ProvenRow(block, row)));
            }
            _ => self.each_row(bodies.shortest, bodies.careful_row),
        }
    }

    /// `run` is given the ranks of some blocks.
    fn each_batch(&self, mut run: impl FnMut(&Block<'_>, Range<u64>)) {
        let block = Block::new(self.launch);
        block.enter(|| {
            let worker = rayon::current_thread_index().unwrap_or(0);
            self.shares.batches(worker).for_each(|ranks| run(&block, ranks));
        });
    }

    fn with_coroutines(&self, stack_bytes: usize, thread: &dyn Fn(Careful)) {
        let threads = self.launch.position(0).local_size.iter().product();
        let mut scheduler = Scheduler::new(threads, stack_bytes);
        self.each_batch(|block, ranks| {
            ranks.for_each(|rank| scheduler.run(block, self.launch.position(rank), thread));
        });
    }

    fn each_row(&self, shortest: usize, run: &dyn Fn(&Block<'_>, Row)) {
        self.each_batch(|block, mut ranks| {
            while !ranks.is_empty() {
                // Other blocks may have shared memory, so each must end before the next begins.
                let (most, is_fused) = match self.style {
                    Style::Proven { is_fused } => (ranks.end - ranks.start, is_fused),
                    _ => (1, false),
                };
                let row = Row::new(self.launch.position(ranks.start), most as usize, shortest, is_fused);
                row.run_blocks(block, run);
                ranks.start += row.blocks() as u64;
            }
        });
    }
}
