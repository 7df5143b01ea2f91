//! A tile is the contiguous part of a buffer that one block works on, with many items for each thread.

use isokern::prelude::*;

pub const THREADS: usize = 256;

/// Evaluates `$body` with the constants `ITEMS` and `TILE`, chosen by the size of an element.
/// An odd number of items lets each thread walk its own run of shared memory with no bank conflict.
macro_rules! with_tile {
    // Under 16 KiB, which every device has.
    (portable, $ty:ty, $body:expr) => { with_tile!(size_of::<$ty>(), [4: 15, 8: 7, 20: 3] else 1, $body) };
    // Fewer and larger tiles keep the look-back short.
    (chained, $ty:ty, $body:expr) => { with_tile!(size_of::<$ty>(), [4: 31, 8: 15, 20: 7] else 1, $body) };
    // A sort keeps 9 KiB of counters beside its keys and values. These fit in 16 KiB and in 48 KiB.
    (portable_sort, $bytes:expr, $body:expr) => { with_tile!($bytes, [4: 6, 8: 3] else 1, $body) };
    (roomy_sort, $bytes:expr, $body:expr) => { with_tile!($bytes, [4: 24, 8: 16, 12: 12] else 8, $body) };
    ($bytes:expr, [$($most:literal: $items:literal),*] else $fewest:literal, $body:expr) => {
        $(if const { $bytes <= $most } { with_tile!($items, $body) } else)* { with_tile!($fewest, $body) }
    };
    ($items:literal, $body:expr) => {{
        #[allow(dead_code)]
        const ITEMS: usize = $items;
        #[allow(dead_code)]
        const TILE: usize = $items * $crate::primitives::tile::THREADS;
        $body
    }};
}

pub(super) use with_tile;

/// The elements at `first`, `first + stride` and so on, with `padding` for those past the end.
#[device(inline = always)]
pub fn load<T: DeviceType, const ITEMS: usize>(
    input: &[T],
    first: usize,
    stride: usize,
    padding: T,
) -> [T; ITEMS] {
    // With no branch between them, the loads are all in flight together.
    if first + (ITEMS - 1) * stride < input.len() {
        // SAFETY: The last index is in range, and the others are lower.
        std::array::from_fn(|j| unsafe { *input.get_unchecked(first + j * stride) })
    } else {
        std::array::from_fn(|j| {
            if first + j * stride < input.len() { input[first + j * stride] } else { padding }
        })
    }
}

/// Copies tile `number` of `input` to shared memory, where every thread can then read it.
#[device(inline = always)]
pub fn stage<T: DeviceType, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    number: usize,
    padding: T,
    tile: &mut Shared<[T; TILE]>,
) {
    let rank = get_local_id(0);
    let items = load::<T, ITEMS>(input, number * TILE + rank, THREADS, padding);
    for (j, item) in items.into_iter().enumerate() {
        tile[j * THREADS + rank] = item;
    }
    barrier!();
}

/// Copies the first `count` elements of `tile` to `output`, from `start` on.
#[device(inline = always)]
pub fn unstage<T: DeviceType, const ITEMS: usize, const TILE: usize>(
    tile: &mut Shared<[T; TILE]>,
    count: usize,
    output: &mut Global<T>,
    start: usize,
) {
    let (rank, room) = (get_local_id(0), output.len());
    assert!(start + count <= room, "`output` has length {room}, which is too short");
    // SAFETY: Each `i` is less than `count`, and `start + count` is at most the length.
    let mut write_out = |i: usize| unsafe { *output.get_unchecked_mut(start + i) = tile[i] };
    if count == TILE {
        for j in 0..ITEMS {
            write_out(j * THREADS + rank);
        }
    } else {
        for i in (rank..count.min(TILE)).step_by(THREADS) {
            write_out(i);
        }
    }
}
