//! What the threads of a warp compute together, without shared memory.
//!
//! A warp is [`size`] threads of one block with consecutive ranks; the block's last warp may have
//! fewer. A call acts on the lanes that reach that same call in that same iteration of each loop around it.
//! Lanes that have returned, or that took another branch, are left out. No call orders memory:
//! [`warp_barrier!`](crate::warp_barrier) does.
//!
//! ```
//! use isokern::prelude::*;
//!
//! #[kernel]
//! fn total(x: &[u32], sum: &[Atomic<u32>]) {
//!     let i = get_global_id(0);
//!     if i >= x.len() {
//!         return;
//!     }
//!     let of_warp = warp::sum(x[i]);
//!     if warp::lane() == warp::leader() {
//!         sum[0].fetch_add(of_warp);
//!     }
//! }
//! ```

use std::ops::Add;

use isokern_compiler::ir::{Builtin, Scope, WarpOp};
use isokern_compiler::lanes::WARP_SIZE;
use isokern_compiler::syntax::Intrinsic;

use super::block;
use super::functions::zero;
use crate::device;
use crate::thread::context::Context;

// The bodies of the intrinsics are for a warp of one lane, since only then does native code run them.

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
    uniform(block::rank() / size())
}

/// How many lanes this warp has, active or not: [`size`], or fewer in the last warp of a block.
#[device(__builtin)]
pub fn lanes() -> usize {
    let left_over = block::size() % size();
    uniform(if left_over != 0 && block::rank() >= block::size() - left_over { left_over } else { size() })
}

/// The lanes that reach this call: bit `i` is set for lane `i`.
///
/// Unlike CUDA's `__activemask()`, it follows from the kernel's text alone, and not from how a GPU
/// happens to schedule the lanes.
#[doc(alias = "__activemask")]
#[device(__builtin)]
pub fn active() -> u64 {
    ballot(true)
}

/// The lowest lane that reaches this call.
#[device(__builtin)]
pub fn leader() -> usize {
    if all_attend() { 0 } else { active().trailing_zeros() as usize }
}

/// Whether the compiler can prove that all of [`lanes`] are here, so that nobody need ask which are.
#[device(__builtin)]
#[twin(Intrinsic::AllAttend(Scope::Warp))]
fn all_attend() -> bool {
    true
}

/// Tells the compiler that the lanes agree on a value, so that a branch on it keeps them together.
#[device(__builtin)]
#[twin(Intrinsic::Uniform(Scope::Warp))]
fn uniform<T>(value: T) -> T {
    value
}

/// Like [`active`], but a lane that has faulted counts too.
#[device(__builtin)]
#[twin(Intrinsic::Warp(WarpOp::HereOrFaulted))]
fn here_or_faulted() -> u64 {
    1
}

/// The largest power of two that divides [`size`]. Counted from the start of the block, no run of so
/// many threads crosses the end of a warp.
#[device(__builtin)]
pub(super) fn aligned_run() -> u32 {
    1 << (size() as u32).trailing_zeros()
}

/// The votes in the thread's own [`aligned_run`], from bit 0 up.
#[device(__builtin)]
pub(super) fn ballot_in_run(vote: bool) -> u64 {
    let (votes, run) = (ballot(vote), aligned_run());
    if size().is_power_of_two() { votes } else { votes >> (lane() as u32 & !(run - 1)) & ((1 << run) - 1) }
}

/// The `value` of a lane that is here. From any other, it is unspecified.
#[device(__builtin)]
#[twin(Intrinsic::Warp(WarpOp::Shuffle))]
fn read<T: Copy + 'static>(value: T, _source: u32) -> T {
    value
}

/// The `value` of a lane that exists.
#[device(__builtin)]
fn fetch<T: Copy + 'static>(value: T, source: usize) -> T {
    let received = read(value, source as u32);
    // A lane that has faulted passes, so that its own fault is the one reported.
    assert!(
        all_attend() || here_or_faulted() >> source & 1 != 0,
        "cannot take a value from lane {source}, which has returned or does not reach this call"
    );
    received
}

/// The `value` of lane `source`, modulo [`size`].
///
/// In every shuffle, a lane that the warp does not have gives the thread's own value, and one that
/// does not reach the call is a fault.
#[doc(alias = "__shfl_sync")]
#[device(__builtin)]
pub fn shuffle<T: Copy + 'static>(value: T, source: usize) -> T {
    let source = if size().is_power_of_two() { source & (size() - 1) } else { source % size() };
    fetch(value, if source == 0 || lanes() == size() || source < lanes() { source } else { lane() })
}

/// The `value` of the lane `distance` below. If there is none, the thread's own.
#[doc(alias = "__shfl_up_sync")]
#[device(__builtin)]
pub fn shuffle_up<T: Copy + 'static>(value: T, distance: usize) -> T {
    fetch(value, if distance <= lane() { lane() - distance } else { lane() })
}

/// The `value` of the lane `distance` above. If there is none, the thread's own.
#[doc(alias = "__shfl_down_sync")]
#[device(__builtin)]
pub fn shuffle_down<T: Copy + 'static>(value: T, distance: usize) -> T {
    fetch(value, if distance < lanes() - lane() { lane() + distance } else { lane() })
}

/// The `value` of lane `lane() ^ mask`. If there is none, the thread's own.
#[doc(alias = "__shfl_xor_sync")]
#[device(__builtin)]
pub fn shuffle_xor<T: Copy + 'static>(value: T, mask: usize) -> T {
    let source = lane() ^ mask;
    fetch(value, if source < lanes() { source } else { lane() })
}

/// Gives every lane the `value` of lane `source`, which must reach the call.
#[device(__builtin)]
pub fn broadcast<T: Copy + 'static>(value: T, source: usize) -> T {
    shuffle(value, source)
}

/// The lanes' votes: bit `i` is set if lane `i` is active and votes `true`.
#[doc(alias = "__ballot_sync")]
#[device(__builtin)]
#[twin(Intrinsic::Warp(WarpOp::Ballot), context)]
pub fn ballot(vote: bool) -> u64 {
    _ = context.block();
    vote.into()
}

/// Whether any active lane votes `true`.
#[device(__builtin)]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether every active lane votes `true`.
#[device(__builtin)]
pub fn all(vote: bool) -> bool {
    ballot(!vote) == 0
}

/// Gives the values of the earlier lanes combined in front of `seed`, and those of all lanes, in
/// each `run` of lanes. That is [`size`] or [`aligned_run`].
///
/// Neighbours join first, then neighbouring pairs, and so on. A block continues the same tree, so
/// its results do not depend on where the warps end. An absent lane is a leaf that is left out.
#[device(__builtin)]
pub(super) fn climb<T: Copy + 'static>(
    value: T,
    seed: T,
    run: u32,
    combine: impl Fn(T, T) -> T + Copy,
) -> (T, T) {
    let is_whole = all_attend();
    let present = if is_whole { 0 } else { active() };
    let (mut prefix, mut total) = (seed, value);
    let mut width = 1;
    while width < run {
        // Each lane that is present in the other half knows that half's total.
        let first = (lane() as u32 ^ width) & !(width - 1);
        let (exists, source) = if is_whole {
            ((run.is_power_of_two() && lanes() == size()) || first < lanes() as u32, first)
        } else {
            let word = (if first < 32 { present } else { present >> 32 }) as u32;
            let others = word >> (first % 32) & u32::MAX >> (32 - width);
            (others != 0, first + 31 - others.leading_zeros())
        };
        let other = read(total, if exists { source } else { 0 });
        if lane() as u32 & width != 0 {
            if is_whole || exists {
                prefix = combine(other, prefix);
                total = combine(other, total);
            }
        } else if exists {
            total = combine(total, other);
        }
        width *= 2;
    }
    (prefix, total)
}

/// Combines the values of the active lanes, in order, and gives each lane the result. `combine` must be
/// associative.
#[device(__builtin)]
pub fn reduce<T: Copy + 'static>(value: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    uniform(climb(value, value, size() as u32, combine).1)
}

/// Combines the values of the lanes up to and including this one.
#[device(__builtin)]
pub fn inclusive_scan<T: Copy + 'static>(value: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    climb(value, value, size() as u32, combine).0
}

/// The sum over the active lanes. Integers wrap.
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
    climb(value, zero::<T>(), size() as u32, |a, b| a + b).0
}

/// The least value of any active lane. A NaN loses.
#[device(__builtin)]
pub fn min<T: Copy + PartialOrd + 'static>(value: T) -> T {
    reduce(value, |a, b| if precedes(b, a) { b } else { a })
}

/// The greatest value of any active lane. A NaN loses.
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
