//! The binary tree over a block's threads, of which every reduction and scan reads a part.

use super::{rank, size};
use crate::library::warp;
use crate::types::Value;
use crate::{barrier, device, shared};

/// How many subtrees are joined after one barrier: three levels of the tree.
const FAN_IN: u32 = 8;
/// Enough for 1,024 threads in warps of 32. Narrower warps take turns.
const SLOTS: u32 = 32;

/// Gives the values of the earlier threads combined in front of `seed`, and those of all threads.
#[device(__builtin)]
pub(super) fn climb<T: Value>(value: T, seed: T, combine: impl Fn(T, T) -> T + Copy) -> (T, T) {
    let (prefix, total) = warp::climb(value, seed, warp::aligned_run(), combine);
    join_warps(total, prefix, combine)
}

/// The same from the warps up, once every lane knows the `total` of its [`warp::aligned_run`].
#[device(__builtin)]
pub(super) fn join_warps<T: Value>(
    mut total: T,
    mut prefix: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> (T, T) {
    let mut slots = shared!([T; SLOTS as usize]);
    let (rank, threads) = (rank() as u32, size() as u32);
    // Each subtree has `1 << height` threads.
    let mut height = warp::aligned_run().trailing_zeros();
    while 1 << height < threads {
        let (own, last) = (rank >> height, (threads - 1) >> height);
        let first = own - own % FAN_IN;
        for turn in 0..last / SLOTS + 1 {
            let has_turn = last < SLOTS || own / SLOTS == turn;
            if has_turn && rank == own << height {
                slots[(own % SLOTS) as usize] = total;
            }
            barrier!();
            if has_turn {
                let totals = std::array::from_fn(|i| slots[((first + i as u32).min(last) % SLOTS) as usize]);
                (prefix, total) = join(totals, last - first, own % FAN_IN, prefix, combine);
            }
            barrier!();
        }
        height += FAN_IN.trailing_zeros();
    }
    (prefix, total)
}

/// Joins the `totals` up to `last`, for a thread of subtree `own`.
#[device(__builtin)]
fn join<T: Value>(
    mut totals: [T; FAN_IN as usize],
    last: u32,
    own: u32,
    mut prefix: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> (T, T) {
    for level in 0..FAN_IN.trailing_zeros() {
        for pair in 0..FAN_IN >> (level + 1) {
            let (left, right) = ((2 * pair) << level, (2 * pair + 1) << level);
            if own >> level == right >> level {
                prefix = combine(totals[left as usize], prefix);
            }
            if right <= last {
                totals[left as usize] = combine(totals[left as usize], totals[right as usize]);
            }
        }
    }
    (prefix, totals[0])
}
