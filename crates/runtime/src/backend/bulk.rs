//! Long copies in host memory. One core cannot saturate the memory bus, so idle ones help.
//!
//! The caller copies too, and waits only for pieces that are under way. So it never waits for a
//! worker to wake, nor behind a kernel, and it may hold a lock.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{hint, ptr, thread};

use crate::base::workers;

/// Less is copied before a helper has woken.
const BYTES_PER_CORE: usize = 256 << 10;
const PIECE: usize = 64 << 10;
/// A piece takes microseconds, unless its helper has lost its core.
const SPINS: u32 = 1 << 10;

/// Copies so many bytes, as `ptr::copy_nonoverlapping` does.
pub(super) type Mover = unsafe fn(*const u8, *mut u8, usize);

struct Job {
    mover: Mover,
    from: *const u8,
    to: *mut u8,
    len: usize,
    /// In bytes. Claims go on past `len`.
    claimed: AtomicUsize,
    copied: AtomicUsize,
}

// SAFETY: the pointers are followed only for a claimed piece, which `copy` waits for.
unsafe impl Send for Job {}
// SAFETY: as above, and each piece is claimed once.
unsafe impl Sync for Job {}

impl Job {
    /// Calls on so many `helpers`, through the first two of them, and copies until no piece is left.
    fn work(self: &Arc<Self>, helpers: usize) {
        if self.claimed.load(Relaxed) >= self.len {
            return;
        }
        for share in [helpers.div_ceil(2), helpers / 2].into_iter().filter(|&share| share > 0) {
            let job = self.clone();
            workers::offer(move || job.work(share - 1));
        }
        let piece = (self.len / 64).clamp(PIECE, 16 * PIECE).next_multiple_of(PIECE);
        let starts = std::iter::repeat_with(|| self.claimed.fetch_add(piece, Relaxed));
        for start in starts.take_while(|&start| start < self.len) {
            let len = piece.min(self.len - start);
            // SAFETY: the piece lies within both ranges.
            unsafe { (self.mover)(self.from.add(start), self.to.add(start), len) };
            self.copied.fetch_add(len, Release);
        }
    }
}

/// Copies bytes, initialised or not.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy_with(ptr::copy_nonoverlapping, from, to, len) }
}

/// Like [`copy`], with `mover` for the pieces of a copy that is shared out.
///
/// # Safety
/// As for `mover`, and for [`copy`].
pub(super) unsafe fn copy_with(mover: Mover, from: *const u8, to: *mut u8, len: usize) {
    let cores = len / BYTES_PER_CORE;
    if cores < 2 {
        // SAFETY: the caller's promise.
        return unsafe { from.copy_to_nonoverlapping(to, len) };
    }
    let job =
        Arc::new(Job { mover, from, to, len, claimed: AtomicUsize::new(0), copied: AtomicUsize::new(0) });
    job.work(cores.min(workers::cores()) - 1);
    let mut spins = 0..SPINS;
    while job.copied.load(Acquire) < len {
        if spins.next().is_some() { hint::spin_loop() } else { thread::yield_now() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_and_none_beyond() {
        let from = Vec::from_iter((0..9 << 20).map(|i: u32| (i % 251) as u8 + 1));
        for len in [0, 1, (512 << 10) - 1, 512 << 10, (1 << 20) + 3, from.len()] {
            let mut to = vec![0; len + 1];
            // SAFETY: both are long enough.
            unsafe { copy(from.as_ptr(), to.as_mut_ptr(), len) };
            assert!(to[..len] == from[..len] && to[len] == 0, "{len}");
        }
    }
}
