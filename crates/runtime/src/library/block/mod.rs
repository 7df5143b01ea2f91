//! What the threads of a block compute together.
//!
//! Every thread that has not returned must reach the same call, and those that have are left out.
//! Each function brings its own shared memory, and calls may follow each other with no barrier between.
//! The block may have any size and shape.
//!
//! A function's shared memory has room for at most 32 values. Unless the compiler can prove that no thread
//! has returned, a call takes one more barrier, as a warp's takes one more vote.
//!
//! Values are combined in one order, whatever the width of a warp, so in `strict` mode a float
//! result has the same bits on every device. In place of a tuple, which is no [`Value`], use a struct
//! with [`#[derive(DeviceType)]`](derive@crate::DeviceType).
//!
//! ```
//! use isokern::prelude::*;
//!
//! #[kernel(block = 100)]
//! fn normalise(x: &mut Global<f32>) {
//!     let i = get_global_id(0);
//!     let value = x[i];
//!     x[i] = value / block::sum(value);
//! }
//! ```

mod bitonic;
mod lists;
mod tree;

use std::ops::Add;

pub use bitonic::{sort, sort_by};
use isokern_compiler::ir::Scope;
use isokern_compiler::syntax::Intrinsic;
pub use lists::{FilledLists, Lists};

use super::functions::zero;
use super::indexing::{get_local_id, get_local_size};
use super::warp::{self, exceeds, precedes};
use crate::types::Value;
use crate::{Atomic, barrier, device, shared};

/// The number of threads in the block, those that have returned included.
#[device(__builtin)]
pub fn size() -> usize {
    get_local_size(0) * get_local_size(1) * get_local_size(2)
}

/// The thread's place in its block, counting along x first.
#[device(__builtin)]
pub fn rank() -> usize {
    (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)
}

/// The lowest [`rank`] that has not returned.
#[device(__builtin)]
pub fn leader() -> usize {
    if all_attend() { 0 } else { reduce(rank() as u32, |earlier, _| earlier) as usize }
}

/// Whether the compiler can prove that no thread has returned, so that nobody need ask which have.
#[device(__builtin)]
#[twin(Intrinsic::AllAttend(Scope::Block))]
fn all_attend() -> bool {
    true
}

/// The threads that have not returned, and this one's place among them.
#[device]
#[derive(Clone, Copy)]
struct Workers {
    own: usize,
    count: usize,
}

#[device(__builtin)]
fn workers() -> Workers {
    if all_attend() {
        return Workers { own: rank(), count: size() };
    }
    let (own, count) = exclusive_scan_and_total(1_u32, 0, |a, b| a + b);
    Workers { own: own as usize, count: count as usize }
}

/// Tells the compiler that the threads agree on a value, so that a branch on it keeps them together.
#[device(__builtin)]
#[twin(Intrinsic::Uniform(Scope::Block))]
fn uniform<T>(value: T) -> T {
    value
}

/// Combines the values of all threads, in order of rank, and gives each thread the result.
/// `combine` must be associative.
#[device(__builtin)]
pub fn reduce<T: Value>(value: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    tree::climb(value, value, combine).1
}

/// Combines the values of the threads up to and including this one.
#[device(__builtin)]
pub fn inclusive_scan<T: Value>(value: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    tree::climb(value, value, combine).0
}

/// Combines the values of the threads before this one, and also those of all threads. The first
/// thread gets `identity`, which must leave any value as it is.
#[device(__builtin)]
pub fn exclusive_scan_and_total<T: Value>(
    value: T,
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> (T, T) {
    tree::climb(value, identity, combine)
}

/// The sum over all threads. Integers wrap.
#[device(__builtin)]
pub fn sum<T: Value + Add<Output = T>>(value: T) -> T {
    reduce(value, |a, b| a + b)
}

/// The sum over the threads up to and including this one.
#[device(__builtin)]
pub fn inclusive_sum<T: Value + Add<Output = T>>(value: T) -> T {
    inclusive_scan(value, |a, b| a + b)
}

/// The sum over the threads before this one.
#[device(__builtin)]
pub fn exclusive_sum<T: Value + Default + Add<Output = T>>(value: T) -> T {
    tree::climb(value, zero::<T>(), |a, b| a + b).0
}

/// The least value of any thread. A NaN loses.
#[device(__builtin)]
pub fn min<T: Value + PartialOrd>(value: T) -> T {
    reduce(value, |a, b| if precedes(b, a) { b } else { a })
}

/// The greatest value of any thread. A NaN loses.
#[device(__builtin)]
pub fn max<T: Value + PartialOrd>(value: T) -> T {
    reduce(value, |a, b| if exceeds(b, a) { b } else { a })
}

/// Gives every thread the `value` of the thread of rank `source`. Faults if there is none, or if it
/// has returned.
#[device(__builtin)]
pub fn broadcast<T: Value>(value: T, source: usize) -> T {
    let threads = size();
    assert!(source < threads, "cannot broadcast from thread {source} in a block of {threads}");
    let (mut slot, has_sent) = (shared!(T), shared!(Atomic<u32>));
    let is_whole = all_attend();
    if !is_whole {
        has_sent.store(0);
        barrier!();
    }
    if rank() == source {
        *slot = value;
        if !is_whole {
            has_sent.store(1);
        }
    }
    barrier!();
    assert!(is_whole || has_sent.load() != 0, "cannot broadcast from thread {source}, which has ended");
    let received = *slot;
    barrier!();
    received
}

/// How many threads vote `true`.
#[doc(alias = "__syncthreads_count")]
#[device(__builtin)]
pub fn count(vote: bool) -> usize {
    tree::join_warps(warp::ballot_in_run(vote).count_ones(), 0, |a, b| a + b).1 as usize
}

/// Whether any thread votes `true`.
#[doc(alias = "__syncthreads_or")]
#[device(__builtin)]
pub fn any(vote: bool) -> bool {
    count(vote) != 0
}

/// Whether every thread votes `true`.
#[doc(alias = "__syncthreads_and")]
#[device(__builtin)]
pub fn all(vote: bool) -> bool {
    count(!vote) == 0
}
