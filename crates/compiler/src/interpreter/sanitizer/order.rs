//! The happens-before relation, as the threads of one block see it.
//!
//! Barriers only order whole warps and blocks, so one timestamp for each is enough. Vector clocks are kept
//! only in a kernel with a fence, where two threads can synchronise through an atomic:
//!
//! ```text
//! producer:   write;  fence;  atomic write
//! consumer:   atomic read;  fence;  read
//! ```

use std::ops::Range;

use super::knowledge::Knowledge;
use crate::ir::Scope;

/// Who made an access, when and where. All zeros is no access.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// The block's rank, plus 1.
    block: u32,
    /// The block's time.
    time: u32,
    pub thread: u16,
    pub line: u16,
}

/// A stamp as plain integers, so that a zeroed `Vec` of them gets its pages lazily from the allocator.
pub type PackedStamp = [u32; 3];

impl Stamp {
    #[inline(always)]
    pub fn unpack([block, time, place]: PackedStamp) -> Self {
        Self { block, time, thread: place as u16, line: (place >> 16) as u16 }
    }

    #[inline(always)]
    pub fn pack(self) -> PackedStamp {
        [self.block, self.time, self.thread as u32 | (self.line as u32) << 16]
    }

    pub fn block_rank(self) -> u64 {
        u64::from(self.block - 1)
    }

    pub fn is_by_thread_of(self, other: Self) -> bool {
        (self.block, self.thread) == (other.block, other.thread)
    }
}

/// One thread's vector clocks, for synchronisation through fences and atomics.
#[derive(Clone, Default)]
struct Links {
    /// The accesses that happen before whatever the thread does next.
    acquired: Knowledge,
    /// What its atomic reads have observed. Its next fence moves this into `acquired`.
    pending: Knowledge,
    /// The accesses that happen before its last fence. Its atomic writes publish this.
    released: Knowledge,
}

pub struct Order {
    block: u32,
    /// Advances at each barrier and fence of any thread.
    time: u32,
    /// The time of the block's last barrier. The block's earlier accesses are ordered before all its threads.
    block_synced: u32,
    /// The same, for each warp.
    warps_synced: Vec<u32>,
    /// Each thread's warp. A table, since a division costs as much as the rest of a check.
    warps: Vec<u16>,
    /// By thread; empty in a kernel without a fence.
    links: Vec<Links>,
}

impl Order {
    pub fn new(threads: usize, warp_size: usize, has_fence: bool) -> Self {
        Self {
            block: 0,
            time: 0,
            block_synced: 0,
            warps_synced: vec![0; threads.div_ceil(warp_size)],
            warps: (0..threads).map(|thread| (thread / warp_size) as u16).collect(),
            links: vec![Links::default(); if has_fence { threads } else { 0 }],
        }
    }

    /// Begins the block with this rank.
    pub fn start(&mut self, rank: u64) {
        self.block = (rank % u64::from(u32::MAX)) as u32 + 1;
        (self.time, self.block_synced) = (0, 0);
        self.warps_synced.fill(0);
        self.links.fill(Links::default());
    }

    #[inline(always)]
    pub fn has_fence(&self) -> bool {
        !self.links.is_empty()
    }

    #[inline(always)]
    pub fn stamp(&self, thread: u16, line: u16) -> Stamp {
        Stamp { block: self.block, time: self.time, thread, line }
    }

    /// Whether an earlier access, if there is one, is ordered before what `thread` does now.
    #[inline(always)]
    pub fn precedes(&self, earlier: PackedStamp, thread: u16) -> bool {
        if earlier[0] == 0 {
            return true;
        }
        let earlier = Stamp::unpack(earlier);
        if earlier.block == self.block {
            if earlier.time < self.block_synced || earlier.thread == thread {
                return true;
            }
            let warp = self.warps[thread as usize];
            if earlier.time < self.warps_synced[warp as usize] && self.warps[earlier.thread as usize] == warp
            {
                return true;
            }
        }
        self.has_fence() && self.is_acquired(earlier, thread)
    }

    fn is_acquired(&self, earlier: Stamp, thread: u16) -> bool {
        let acquired = &self.links[usize::from(thread)].acquired;
        !acquired.is_empty()
            && self
                .keys(earlier.block, earlier.thread)
                .into_iter()
                .any(|key| earlier.time < acquired.get(key))
    }

    /// The vector clock's keys for a thread's block, for its warp and for the thread itself.
    fn keys(&self, block: u32, thread: u16) -> [u64; 3] {
        let block = u64::from(block) << 18;
        [
            block,
            block | 1 << 16 | u64::from(self.warps[usize::from(thread)]),
            block | 2 << 16 | u64::from(thread),
        ]
    }

    /// 0 for accesses from one warp, 1 from one block, and 2 otherwise.
    #[inline(always)]
    pub fn distance(&self, a: Stamp, b: Stamp) -> u8 {
        if a.block != b.block {
            2
        } else {
            (self.warps[a.thread as usize] != self.warps[b.thread as usize]) as u8
        }
    }

    /// These threads, a whole warp or block, pass a barrier.
    pub fn barrier(&mut self, scope: Scope, threads: Range<usize>) {
        self.time = self.time.saturating_add(1);
        match scope {
            Scope::Block => self.block_synced = self.time,
            Scope::Warp => self.warps_synced[usize::from(self.warps[threads.start])] = self.time,
        }
        // Merge all three clocks, since a kernel often has the fence in one thread and the matching atomic in
        // another, with a barrier between them.
        if let Some(links) = self.links.get_mut(threads) {
            let mut pooled = Links::default();
            for own in links.iter() {
                pooled.acquired.join(&own.acquired);
                pooled.pending.join(&own.pending);
                pooled.released.join(&own.released);
            }
            links.fill(pooled);
        }
    }

    pub fn fence(&mut self, thread: u16) {
        self.time = self.time.saturating_add(1);
        let keys = self.keys(self.block, thread);
        let warp_synced = self.warps_synced[usize::from(self.warps[usize::from(thread)])];
        let links = &mut self.links[usize::from(thread)];
        links.acquired.join(&std::mem::take(&mut links.pending));
        links.released.join(&links.acquired);
        for (key, time) in keys.into_iter().zip([self.block_synced, warp_synced, self.time]) {
            links.released.raise(key, time);
        }
    }

    /// Records that an atomic read has observed the clock that was published at its location.
    pub fn receive(&mut self, thread: u16, carried: &Knowledge) {
        self.links[usize::from(thread)].pending.join(carried);
    }

    /// The clock that an atomic write by this thread publishes.
    pub fn released(&self, thread: u16) -> &Knowledge {
        &self.links[usize::from(thread)].released
    }
}
