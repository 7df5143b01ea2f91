//! What the threads of a block compute together.
//!
//! Every thread of the block must reach the same call. Each function brings its own shared memory,
//! and calls may follow each other with no barrier between. The block may have any size and shape.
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
mod tree;

use std::ops::Add;

pub use bitonic::sort;

use super::indexing::{get_local_id, get_local_size};
use super::warp::{self, exceeds, precedes};
use crate::types::Value;
use crate::{barrier, device, shared};

/// The number of threads in the block.
#[device(__builtin)]
pub fn size() -> usize {
    get_local_size(0) * get_local_size(1) * get_local_size(2)
}

/// The thread's place in its block, counting along x first.
#[device(__builtin)]
pub fn rank() -> usize {
    (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)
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
    tree::climb(value, T::default(), |a, b| a + b).0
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

/// Gives every thread the `value` of the thread of rank `source`. Faults if there is none.
#[device(__builtin)]
pub fn broadcast<T: Value>(value: T, source: usize) -> T {
    let threads = size();
    assert!(source < threads, "cannot broadcast from thread {source} in a block of {threads}");
    let mut slot = shared!(T);
    if rank() == source {
        *slot = value;
    }
    barrier!();
    let received = *slot;
    barrier!();
    received
}

/// How many threads vote `true`.
#[doc(alias = "__syncthreads_count")]
#[device(__builtin)]
pub fn count(vote: bool) -> usize {
    let votes = warp::ballot(vote).count_ones();
    // A warp of several runs is counted by its first.
    let counts = warp::size().is_power_of_two() || (warp::lane() as u32) < warp::aligned_run();
    tree::join_warps(if counts { votes } else { 0 }, 0, |a, b| a + b).1 as usize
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
