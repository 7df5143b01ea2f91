//! How the blocks of a launch are dealt to the workers.

use std::iter;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// So many for each worker, which bounds how long the others wait for the last.
const BATCHES: u64 = 16;

/// On a cache line of its own, and of the neighbour that is fetched with it.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

/// Runs of neighbouring blocks. A worker begins with the same one in every launch, whose elements its
/// cache may still hold, and then helps with the others.
pub(super) struct Shares {
    shares: Vec<Share>,
    /// How many blocks a worker takes at a time.
    batch: u64,
}

impl Shares {
    /// With `is_ordered`, no block starts before an earlier one has been taken. A batch is a multiple of `unit`.
    pub fn new(ranks: Range<u64>, unit: u64, workers: usize, is_ordered: bool) -> Self {
        let (blocks, count) = (ranks.end - ranks.start, if is_ordered { 1 } else { workers as u64 });
        let start = |share: u64| ranks.start + share * (blocks / count) + share.min(blocks % count);
        let shares = (0..count).map(|share| Share { next: start(share).into(), end: start(share + 1) });
        Self {
            shares: shares.collect(),
            batch: (blocks / (workers as u64 * BATCHES)).max(1).next_multiple_of(unit),
        }
    }

    /// The ranks of blocks that no other worker is given.
    pub fn batches(&self, worker: usize) -> impl Iterator<Item = Range<u64>> {
        let (before, from_own) = self.shares.split_at(worker % self.shares.len());
        from_own.iter().chain(before).flat_map(move |share| {
            iter::from_fn(move || {
                let advance = |next| (next < share.end).then_some(next + self.batch);
                let first = share.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
                Some(first..share.end.min(first + self.batch))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_worker_gets_every_block_once_from_its_own_share_on() {
        for (blocks, workers) in [(1, 4), (5, 4), (1000, 3), (100_003, 16)] {
            let mut ranks = Vec::from_iter(Shares::new(0..blocks, 1, workers, false).batches(1).flatten());
            assert_eq!(ranks[0], blocks.div_ceil(workers as u64) % blocks);
            ranks.sort_unstable();
            assert!(ranks.into_iter().eq(0..blocks));
            assert!(Shares::new(0..blocks, 1, workers, true).batches(1).flatten().eq(0..blocks));
        }
    }
}
