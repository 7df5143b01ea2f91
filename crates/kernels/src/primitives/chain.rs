//! Merrill and Garland's decoupled look-back: a scan across blocks in one launch.
//!
//! Each tile publishes its own total at once, and later its running total, which includes all earlier tiles.
//! It finds that by adding up its predecessors' own totals, back to one that has published a running total.
//! The published words are called links. Each is a 64-bit atomic that holds a status and 32 bits of a total,
//! so no fence is needed.
//!
//! Links are accessed with `get`, though none is ever missing. Indexing could fault, and a kernel that can
//! fault before a barrier needs extra code to bring the faulted threads to that barrier.

use std::ops::Range;

use isokern::prelude::*;
use isokern::{DeviceInfo, Result};

use super::Operator;

const EMPTY: u32 = 0;
const OWN_TOTAL: u32 = 1;
const RUNNING_TOTAL: u32 = 2;

/// How often a thread polls for a tile's total before it computes that itself. This takes some milliseconds.
const PATIENCE: u32 = 1 << 14;

/// How a tile gets the total of the earlier tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Carry {
    /// From blocks of the same launch, which it waits for.
    Chained,
    /// From an earlier launch, which costs another read of the input.
    Precomputed,
}

impl Carry {
    pub fn best_for(device: &DeviceInfo) -> Self {
        let can_wait = device.features.forward_progress && device.features.atomic64;
        if can_wait { Self::Chained } else { Self::Precomputed }
    }
}

/// The zeroed state of one scan: a counter of the claimed tiles, and then the links of each tile.
pub fn links<T>(stream: &Stream, tiles: usize) -> Result<Buffer<u64>> {
    stream.zeros(1 + tiles * size_of::<T>().div_ceil(4))
}

/// Takes the next tile from an atomic counter. Blocks may start in any order, but this way each waits only
/// for blocks that have already started.
#[device]
pub fn claim_tile(links: &[Atomic<u64>]) -> usize {
    let number =
        if get_local_id(0) == 0 { links.first().map_or(0, |claimed| claimed.fetch_add(1) as u32) } else { 0 };
    // The `min` never changes the number, but lets the compiler use 32-bit indices.
    (block::broadcast(number, 0) as usize).min(get_num_groups(0) - 1)
}

/// Publishes the `total` of tile `number`, and returns the total of all earlier tiles to every thread.
///
/// A block that has faulted in the user's code publishes nothing, so the wait has a timeout. After it, one
/// thread calls `total_of` to compute the missing tile's total.
#[device]
pub fn carry_into<T: DeviceType, O: Operator<T>>(
    links: &[Atomic<u64>],
    number: usize,
    total: T,
    operator: O,
    total_of: impl Fn(usize) -> T,
) -> T {
    let mut carry = operator.identity();
    if warp::index() == 0 {
        if warp::lane() == 0 {
            publish::<T>(links, number, OWN_TOTAL, operator.pack(total));
        }
        carry = look_back(links, number, operator, total_of);
        if warp::lane() == 0 {
            publish::<T>(links, number, RUNNING_TOTAL, operator.pack(operator.combine(carry, total)));
        }
    }
    block::broadcast(carry, 0)
}

/// Folds a range of `input` in one thread, for a `total_of`.
#[device]
pub fn fold_alone<T: DeviceType, A: DeviceType>(
    input: &[T],
    range: Range<usize>,
    mut total: A,
    add: impl Fn(A, T) -> A,
) -> A {
    for i in range {
        let Some(item) = input.get(i) else { break };
        total = add(total, *item);
    }
    total
}

/// Combines the tiles before `end`, a warp's width of them at a time.
#[device]
fn look_back<T: DeviceType, O: Operator<T>>(
    links: &[Atomic<u64>],
    mut end: usize,
    operator: O,
    total_of: impl Fn(usize) -> T,
) -> T {
    let mut carry = operator.identity();
    loop {
        let (mut status, mut total) = (RUNNING_TOTAL, operator.identity());
        if end + warp::lane() >= warp::size() {
            let number = end + warp::lane() - warp::size();
            let (found, bits) = wait_for::<T>(links, number);
            (status, total) = (found, if found == EMPTY { total_of(number) } else { operator.unpack(bits) });
        }
        let finished = warp::ballot(status == RUNNING_TOTAL);
        let is_in_a_later_total = finished >> warp::lane() > 1;
        let share = if is_in_a_later_total { operator.identity() } else { total };
        carry = operator.combine(warp::reduce(share, |a, b| operator.combine(a, b)), carry);
        if finished != 0 {
            return carry;
        }
        end -= warp::size();
    }
}

#[device]
fn publish<T: DeviceType>(links: &[Atomic<u64>], number: usize, status: u32, bits: u64) {
    let words = size_of::<T>().div_ceil(4);
    for word in 0..words {
        if let Some(link) = links.get(1 + number * words + word) {
            link.store((status as u64) << 32 | (bits >> (32 * word)) & 0xFFFF_FFFF);
        }
    }
}

/// The status and the bits that a tile has published, or `EMPTY` if that takes too long.
#[device]
fn wait_for<T: DeviceType>(links: &[Atomic<u64>], number: usize) -> (u32, u64) {
    let words = size_of::<T>().div_ceil(4);
    let read = |word: usize| {
        links.get(1 + number * words + word).map_or((RUNNING_TOTAL as u64) << 32, |link| link.load())
    };
    for _ in 0..PATIENCE {
        let low = read(0);
        let high = if words == 1 { low } else { read(1) };
        let status = (low >> 32) as u32;
        if status != EMPTY && status == (high >> 32) as u32 {
            return (status, high << 32 | low & 0xFFFF_FFFF);
        }
    }
    (EMPTY, 0)
}

/// `cpu` and `check` promise no forward progress, so only these tests run the look-back on them. It cannot
/// deadlock there, since a block only ever waits for one on another worker.
#[cfg(test)]
pub fn test_devices() -> Vec<Device> {
    let check = |width| isokern::DeviceOptions::default().warp_size(width).seed(width.into());
    let checks = [8, 24, 32, 63, 64].map(|width| Device::open_with("check", &check(width)));
    checks.into_iter().chain([Device::open("cpu")]).map(Result::unwrap).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::Sum;

    #[kernel(block = 64)]
    fn look_far_back(links: &[Atomic<u64>], number: usize, carry: &mut Global<u64>) {
        carry[get_local_id(0)] = carry_into(links, number, 7, Sum, |_| 1 << 32 | 1);
    }

    #[test]
    fn own_totals_add_up_back_to_the_nearest_running_total() -> Result<()> {
        // Every total is 2^32 + 1. Tiles 3 and 20 hold running totals, 150 nothing, and the others their own.
        let status = |tile| match tile {
            3 | 20 => u64::from(RUNNING_TOTAL),
            150 => u64::from(EMPTY),
            _ => u64::from(OWN_TOTAL),
        };
        let words: Vec<u64> =
            [0].into_iter().chain((0..400).map(|word| status(word / 2) << 32 | 1)).collect();
        for device in test_devices() {
            for (number, tiles) in [(0, 0), (2, 2), (20, 17), (21, 1), (84, 64), (199, 179)] {
                let (mut links, mut carry) = (device.upload(&words)?, device.uninit(64)?);
                look_far_back::launch(&device, Grid::new(1, 64), &mut links, number, &mut carry)?;
                assert_eq!(carry.to_vec()?, [tiles << 32 | tiles; 64]);
                let published = [tiles + 7, tiles].map(|word| u64::from(RUNNING_TOTAL) << 32 | word);
                assert_eq!(links.to_vec()?[1 + 2 * number..][..2], published);
            }
        }
        Ok(())
    }
}
