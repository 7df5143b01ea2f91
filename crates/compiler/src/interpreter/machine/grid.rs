//! The shape of a launch, and the order in which its blocks and threads run.

use super::batch::LANES;
use crate::interpreter::Settings;
use crate::report::{ThreadId, position};

pub struct Grid {
    pub groups: [u32; 3],
    pub block: [u32; 3],
    pub warp_size: usize,
    /// The ranks of a block's threads, in the order in which they fill the batches.
    pub threads: Vec<u16>,
    /// The inverse: by rank, each thread's batch and lane.
    pub seats: Vec<(usize, usize)>,
    seed: u64,
}

impl Grid {
    pub fn new(groups: [u32; 3], block: [u32; 3], settings: &Settings) -> Self {
        let count = volume(block);
        assert!(count <= 1 << 16, "a block has at most 65,536 threads");
        let threads: Vec<_> = shuffled(count, settings.seed).map(|rank| rank as u16).collect();
        let mut seats = vec![(0, 0); threads.len()];
        for (place, &thread) in threads.iter().enumerate() {
            seats[usize::from(thread)] = (place / LANES, place % LANES);
        }
        Self {
            groups,
            block,
            warp_size: settings.warp_size.clamp(1, 64) as usize,
            threads,
            seats,
            seed: settings.seed,
        }
    }

    pub fn block_order(&self) -> impl Iterator<Item = u64> + use<> {
        shuffled(volume(self.groups), self.seed.rotate_left(32))
    }

    pub fn group_id(&self, rank: u64) -> [u32; 3] {
        position(rank, self.groups)
    }

    pub fn local_id(&self, rank: usize) -> [u32; 3] {
        position(rank as u64, self.block)
    }

    pub fn thread_id(&self, block: [u32; 3], thread: u16) -> ThreadId {
        ThreadId { block, thread: self.local_id(thread.into()) }
    }
}

/// A thread's place, in words.
pub fn name(ThreadId { block, thread }: ThreadId) -> String {
    format!("block {block:?}, thread {thread:?}")
}

fn volume(extent: [u32; 3]) -> u64 {
    extent.into_iter().fold(1, |volume, side| volume.saturating_mul(side.into()))
}

/// A permutation of `0..count` that depends on the seed, in constant memory. It permutes the range up to the
/// next power of two, and skips the values that are too large.
fn shuffled(count: u64, seed: u64) -> impl Iterator<Item = u64> {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    let bits = 64 - (count - 1).leading_zeros();
    let mask = u64::MAX.checked_shr(64 - bits).unwrap_or(0);
    let mix = move |mut rank: u64| {
        let mut key = seed;
        for _ in 0..if seed == 0 { 0 } else { 3 } {
            key = (key ^ key >> 29).wrapping_mul(ODD).rotate_left(23);
            rank = (rank ^ key).wrapping_mul(ODD) & mask;
            rank ^= rank >> (bits / 2 + 1);
        }
        rank
    };
    (0..=mask).map(mix).filter(move |&rank| rank < count)
}
