//! The binary tree over a block's threads, of which every reduction and scan reads a part.

use super::{all_attend, rank, size, uniform};
use crate::library::warp;
use crate::types::Value;
use crate::{Atomic, barrier, device, shared};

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
    // A bit for each slot that was filled. A subtree whose threads have all returned fills none.
    let filled = shared!(Atomic<u32>);
    let (rank, threads, is_whole) = (rank() as u32, size() as u32, all_attend());
    // Whether this is the first thread of its subtree that has not returned.
    let mut leads = is_whole || warp::ballot_in_run(true).trailing_zeros() == rank % warp::aligned_run();
    // Each subtree has `1 << height` threads.
    let mut height = warp::aligned_run().trailing_zeros();
    while 1 << height < threads {
        let (own, last) = (rank >> height, (threads - 1) >> height);
        // At the top of the tree this is a constant, and so are the slots that are read.
        let first = if last < FAN_IN { 0 } else { own - own % FAN_IN };
        let place = own - first;
        for turn in 0..last / SLOTS + 1 {
            let has_turn = last < SLOTS || own / SLOTS == turn;
            if !is_whole {
                filled.store(0);
                barrier!();
            }
            if has_turn && if is_whole { rank == own << height } else { leads } {
                slots[(own % SLOTS) as usize] = total;
                if !is_whole {
                    filled.fetch_or(1 << (own % SLOTS));
                }
            }
            barrier!();
            if has_turn {
                let present = if is_whole { 0 } else { filled.load() >> (first % SLOTS) };
                let has_any = |from: u32, count: u32| match is_whole {
                    true => from <= last - first,
                    false => present >> from & ((1 << count) - 1) != 0,
                };
                let totals = std::array::from_fn(|i| {
                    let subtree = first + i as u32;
                    let stand_in = if has_any(i as u32, 1) { subtree } else { own };
                    slots[((if is_whole { subtree.min(last) } else { stand_in }) % SLOTS) as usize]
                });
                (prefix, total) = join(totals, is_whole, has_any, place, prefix, combine);
                leads &= present & ((1 << place) - 1) == 0;
            }
            barrier!();
        }
        height += FAN_IN.trailing_zeros();
    }
    (prefix, uniform(total))
}

/// Joins the `totals` that exist, for a thread of the subtree at `own`. `has_any` says whether one does
/// among so many from a place on. In a whole block, only the last few can be missing.
#[device(__builtin)]
fn join<T: Value>(
    mut totals: [T; FAN_IN as usize],
    is_whole: bool,
    has_any: impl Fn(u32, u32) -> bool,
    own: u32,
    mut prefix: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> (T, T) {
    for level in 0..FAN_IN.trailing_zeros() {
        for pair in 0..FAN_IN >> (level + 1) {
            let (left, right) = ((2 * pair) << level, (2 * pair + 1) << level);
            let (earlier, later) = (totals[left as usize], totals[right as usize]);
            let has_left = is_whole || has_any(left, 1 << level);
            if has_left && own >> level == right >> level {
                prefix = combine(earlier, prefix);
            }
            if has_any(right, 1 << level) {
                totals[left as usize] = if has_left { combine(earlier, later) } else { later };
            }
        }
    }
    (prefix, totals[0])
}
