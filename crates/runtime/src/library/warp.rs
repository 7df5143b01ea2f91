//! What the threads of a warp compute together, without shared memory.
//!
//! A warp is [`size`] threads of one block with consecutive ranks; the block's last warp may have
//! fewer. Every lane of a warp must reach the same call, and `check` reports one that only some
//! reach. No call orders memory: [`warp_barrier!`](crate::warp_barrier) does.
//!
//! ```
//! use isokern::prelude::*;
//!
//! #[kernel]
//! fn total(x: &[u32], sum: &[Atomic<u32>]) {
//!     let i = get_global_id(0);
//!     let of_warp = warp::sum(if i < x.len() { x[i] } else { 0 });
//!     if warp::lane() == 0 {
//!         sum[0].fetch_add(of_warp);
//!     }
//! }
//! ```

use std::ops::Add;

use isokern_compiler::ir::{Builtin, WarpOp};
use isokern_compiler::syntax::Intrinsic;

use super::block;
use crate::device;
use crate::native::WARP_SIZE;
use crate::native::context::Context;

/// The width of the device's warps, up to 64. Only on `check` can it be other than a power of two.
#[doc(alias = "warpSize")]
#[device(__builtin)]
#[twin(Intrinsic::Builtin(Builtin::WarpSize))]
pub fn size() -> usize {
    WARP_SIZE as usize
}

/// The thread's place in its warp.
#[device(__builtin)]
#[twin(Intrinsic::Builtin(Builtin::Lane), context)]
pub fn lane() -> usize {
    context.position().rank() % WARP_SIZE as usize
}

/// The warp's place in its block.
#[device(__builtin)]
pub fn index() -> usize {
    block::rank() / size()
}

/// How many lanes this warp has: [`size`], or fewer in the last warp of a block.
#[device(__builtin)]
pub fn lanes() -> usize {
    let left_over = block::size() % size();
    if left_over != 0 && block::rank() >= block::size() - left_over { left_over } else { size() }
}

/// The largest power of two that divides [`size`]. Counted from the start of the block, no run of so
/// many threads crosses the end of a warp.
#[device(__builtin)]
pub(super) fn aligned_run() -> u32 {
    1 << (size() as u32).trailing_zeros()
}

/// The `value` of a lane that exists.
#[device(__builtin)]
#[twin(Intrinsic::Warp(WarpOp::Shuffle), context)]
fn read<T: Copy + 'static>(value: T, source: u32) -> T {
    context
        .block()
        .and_then(|block| block.exchange(value, |offers| offers.of(source as usize)))
        .unwrap_or(value)
}

/// The `value` of lane `source`, modulo [`size`]. If that lane is missing, the thread's own.
#[doc(alias = "__shfl_sync")]
#[device(__builtin)]
pub fn shuffle<T: Copy + 'static>(value: T, source: usize) -> T {
    let source = if size().is_power_of_two() { source & (size() - 1) } else { source % size() };
    read(value, (if lanes() == size() || source < lanes() { source } else { lane() }) as u32)
}

/// The `value` of the lane `distance` below. If there is none, the thread's own.
#[doc(alias = "__shfl_up_sync")]
#[device(__builtin)]
pub fn shuffle_up<T: Copy + 'static>(value: T, distance: usize) -> T {
    read(value, (if distance <= lane() { lane() - distance } else { lane() }) as u32)
}

/// The `value` of the lane `distance` above. If there is none, the thread's own.
#[doc(alias = "__shfl_down_sync")]
#[device(__builtin)]
pub fn shuffle_down<T: Copy + 'static>(value: T, distance: usize) -> T {
    read(value, (if distance < lanes() - lane() { lane() + distance } else { lane() }) as u32)
}

/// The `value` of lane `lane() ^ mask`. If there is none, the thread's own.
#[doc(alias = "__shfl_xor_sync")]
#[device(__builtin)]
pub fn shuffle_xor<T: Copy + 'static>(value: T, mask: usize) -> T {
    let source = lane() ^ mask;
    read(value, (if source < lanes() { source } else { lane() }) as u32)
}

/// Gives every lane the `value` of lane `source`.
#[device(__builtin)]
pub fn broadcast<T: Copy + 'static>(value: T, source: usize) -> T {
    shuffle(value, source)
}

/// The votes of all lanes: bit `i` is that of lane `i`.
#[doc(alias = "__ballot_sync")]
#[device(__builtin)]
#[twin(Intrinsic::Warp(WarpOp::Ballot), context)]
pub fn ballot(vote: bool) -> u64 {
    context.block().map_or(u64::from(vote), |block| {
        block.exchange(vote, |offers| {
            (0..WARP_SIZE as usize).map(|lane| u64::from(offers.of(lane) == Some(true)) << lane).sum()
        })
    })
}

/// Whether any lane votes `true`.
#[device(__builtin)]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether every lane votes `true`.
#[device(__builtin)]
pub fn all(vote: bool) -> bool {
    ballot(!vote) == 0
}

/// Gives the values of the earlier lanes combined in front of `seed`, and those of all lanes, in
/// each `run` of lanes. That is [`size`] or [`aligned_run`].
///
/// Neighbours join first, then neighbouring pairs, and so on. A block continues the same tree, so
/// its results do not depend on where the warps end.
#[device(__builtin)]
pub(super) fn climb<T: Copy + 'static>(
    value: T,
    seed: T,
    run: u32,
    combine: impl Fn(T, T) -> T + Copy,
) -> (T, T) {
    let (mut prefix, mut total) = (seed, value);
    let mut width = 1;
    while width < run {
        // The first lane of the other half is there if any of that half is.
        let source = (lane() as u32 ^ width) & !(width - 1);
        let exists = (run.is_power_of_two() && lanes() == size()) || source < lanes() as u32;
        let other = read(total, if exists { source } else { 0 });
        if lane() as u32 & width != 0 {
            prefix = combine(other, prefix);
            total = combine(other, total);
        } else if exists {
            total = combine(total, other);
        }
        width *= 2;
    }
    (prefix, total)
}

/// Combines the values of all lanes, in order, and gives each lane the result. `combine` must be
/// associative.
#[device(__builtin)]
pub fn reduce<T: Copy + 'static>(value: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    climb(value, value, size() as u32, combine).1
}

/// Combines the values of the lanes up to and including this one.
#[device(__builtin)]
pub fn inclusive_scan<T: Copy + 'static>(value: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    climb(value, value, size() as u32, combine).0
}

/// The sum over all lanes. Integers wrap.
#[device(__builtin)]
pub fn sum<T: Copy + Add<Output = T> + 'static>(value: T) -> T {
    reduce(value, |a, b| a + b)
}

/// The sum over the lanes up to and including this one.
#[device(__builtin)]
pub fn inclusive_sum<T: Copy + Add<Output = T> + 'static>(value: T) -> T {
    inclusive_scan(value, |a, b| a + b)
}

/// The sum over the lanes before this one.
#[device(__builtin)]
pub fn exclusive_sum<T: Copy + Default + Add<Output = T> + 'static>(value: T) -> T {
    climb(value, T::default(), size() as u32, |a, b| a + b).0
}

/// The least value of any lane. A NaN loses.
#[device(__builtin)]
pub fn min<T: Copy + PartialOrd + 'static>(value: T) -> T {
    reduce(value, |a, b| if precedes(b, a) { b } else { a })
}

/// The greatest value of any lane. A NaN loses.
#[device(__builtin)]
pub fn max<T: Copy + PartialOrd + 'static>(value: T) -> T {
    reduce(value, |a, b| if exceeds(b, a) { b } else { a })
}

/// `a < b`, where a NaN comes after every number.
#[device(__builtin)]
#[allow(clippy::eq_op, reason = "only a NaN differs from itself")]
pub(super) fn precedes<T: Copy + PartialOrd>(a: T, b: T) -> bool {
    a < b || (b != b && a == a)
}

/// `a > b`, where a NaN comes before every number.
#[device(__builtin)]
#[allow(clippy::eq_op, reason = "only a NaN differs from itself")]
pub(super) fn exceeds<T: Copy + PartialOrd>(a: T, b: T) -> bool {
    a > b || (b != b && a == a)
}
