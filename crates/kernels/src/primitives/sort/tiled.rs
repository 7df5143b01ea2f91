//! The passes of a sort on a GPU.
//!
//! Where blocks may wait for each other this is Adinets and Merrill's Onesweep: one launch counts
//! the digits of every byte, and each pass reads the keys once. Elsewhere a pass first counts the
//! digits of each tile.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::key::{DIGIT_BITS, DIGITS};
use super::scatter::{MOST_TEAMS, scatter_tile, team_size};
use super::{Key, NoValue, Pairs, alternate};
use crate::primitives::chain::Carry;
use crate::primitives::tile::{THREADS, load, with_tile};
use crate::primitives::{Sum, exclusive_scan};

/// Each digit has its own look-back chain, with a link for each tile. A link is a count and one of these
/// flags, or 0 until it is published.
const OWN_COUNT: u32 = 1 << 30;
const RUNNING_COUNT: u32 = 1 << 31;
const COUNT: u32 = OWN_COUNT - 1;
/// How many links a thread loads together, so that their latencies overlap.
const LINKS_AT_ONCE: usize = 4;

/// The shared memory that the larger tiles need, including their counters.
const ROOMY_SHARED_BYTES: u64 = 48 << 10;
/// Pairs of words move fastest in tiles this large, whose runs of one digit fill whole cache lines. That takes a device
/// on which two such blocks fit, and enough pairs to keep it busy.
const HUGE_ITEMS: usize = 32;
const HUGE_TILE: usize = HUGE_ITEMS * THREADS;
const HUGE_SHARED_BYTES: u64 = 150 << 10;
const FEWEST_IN_HUGE_TILES: usize = 1 << 23;
const MOST_BYTES: usize = size_of::<u64>();
const COUNTING_ITEMS: usize = 16;
const MOST_COUNTING_BLOCKS: usize = 1024;

pub fn sort<K: Key, V: DeviceType>(
    carry: Carry,
    stream: &Stream,
    pairs: Pairs<'_, K, V>,
    bytes: usize,
) -> Result<()> {
    let device = stream.device();
    let device = device.info();
    let threads = THREADS.min(MOST_TEAMS * team_size(device.warp_size as usize));
    if device.limits.shared_bytes < ROOMY_SHARED_BYTES {
        return with_tile!(portable_sort, size_of::<K>() + size_of::<V>(), {
            sort_counting_tiles::<K, V, ITEMS, TILE>(stream, threads, pairs, bytes)
        });
    }
    // The counts, which include the last tile's padding, must fit below the flags.
    let len = pairs.keys.len();
    let is_chained = carry == Carry::Chained && len + HUGE_TILE <= COUNT as usize;
    if const { size_of::<K>() == 4 && size_of::<V>() == 4 }
        && is_chained
        && len >= FEWEST_IN_HUGE_TILES
        && device.limits.shared_bytes >= HUGE_SHARED_BYTES
    {
        return sort_in_chains::<K, V, HUGE_ITEMS, HUGE_TILE>(stream, threads, pairs, bytes);
    }
    with_tile!(roomy_sort, size_of::<K>() + size_of::<V>(), {
        if is_chained {
            sort_in_chains::<K, V, ITEMS, TILE>(stream, threads, pairs, bytes)
        } else {
            sort_counting_tiles::<K, V, ITEMS, TILE>(stream, threads, pairs, bytes)
        }
    })
}

fn sort_counting_tiles<K: Key, V: DeviceType, const ITEMS: usize, const TILE: usize>(
    stream: &Stream,
    threads: usize,
    pairs: Pairs<'_, K, V>,
    bytes: usize,
) -> Result<()> {
    let tiles = pairs.keys.len().div_ceil(threads * ITEMS);
    let (grid, mut counts, mut starts) =
        (Grid::new(tiles, threads), stream.uninit(DIGITS * tiles)?, stream.uninit(DIGITS * tiles)?);
    alternate(stream, pairs, bytes, |byte, from, to| {
        let shift = byte as u32 * DIGIT_BITS;
        count_digits::launch::<K, ITEMS>(stream, grid, from.keys, shift, &mut counts)?;
        exclusive_scan(stream, &counts, &mut starts, Sum)?;
        scatter_counted::launch::<K, V, ITEMS, TILE>(
            stream,
            grid,
            from.keys,
            from.values,
            shift,
            &starts,
            to.keys,
            to.values,
        )
    })
}

/// `counts` has a row for each digit, and a column for each tile.
#[kernel]
fn count_digits<K: Key, const ITEMS: usize>(keys: &[K], shift: u32, counts: &mut Global<u32>) {
    let (own, rank, threads) = (shared!([Atomic<u32>; DIGITS]), get_local_id(0), get_local_size(0));
    let items = load::<K, ITEMS>(keys, get_group_id(0) * threads * ITEMS + rank, threads, K::LAST);
    for row in 0..DIGITS / threads {
        own[row * threads + rank].store(0);
    }
    barrier!();
    // Padding only adds to the very last count, on which no start depends.
    for key in items {
        own[key.digit(shift) as usize].fetch_add(1);
    }
    barrier!();
    for row in 0..DIGITS / threads {
        let digit = row * threads + rank;
        counts[digit * get_num_groups(0) + get_group_id(0)] = own[digit].load();
    }
}

#[kernel]
fn scatter_counted<K: Key, V: DeviceType, const ITEMS: usize, const TILE: usize>(
    keys: &[K],
    values: &[V],
    shift: u32,
    starts: &[u32],
    sorted_keys: &mut Global<K>,
    sorted_values: &mut Global<V>,
) {
    let number = get_group_id(0);
    let start_of = |digit: usize| starts[digit * get_num_groups(0) + number];
    // Read early, so that it arrives while the tile is being sorted.
    let own_start = start_of(get_local_id(0));
    let locate = |digit: usize, _| if digit == get_local_id(0) { own_start } else { start_of(digit) };
    // SAFETY: `starts` is the scan of these keys' counts, and `alternate` gives outputs of their length.
    unsafe {
        scatter_tile::<K, V, ITEMS, TILE>(
            (keys, values),
            number,
            shift,
            (sorted_keys, sorted_values),
            |_, _| {},
            locate,
        )
    }
}

fn sort_in_chains<K: Key, V: DeviceType, const ITEMS: usize, const TILE: usize>(
    stream: &Stream,
    threads: usize,
    pairs: Pairs<'_, K, V>,
    bytes: usize,
) -> Result<()> {
    let (len, tiles) = (pairs.keys.len(), pairs.keys.len().div_ceil(threads * ITEMS));
    // The links of each byte are rows of `DIGITS` words: one that `start_chains` fills, one for each tile,
    // and a last one whose first word counts the claimed tiles.
    let words = (tiles + 2) * DIGITS;
    let mut links = stream.zeros(bytes * words)?;
    let blocks = len.div_ceil(COUNTING_ITEMS * THREADS).min(MOST_COUNTING_BLOCKS);
    count_bytes::launch(stream, Grid::new(blocks, THREADS), pairs.keys, bytes, &mut links)?;
    start_chains::launch(stream, Grid::new(bytes, DIGITS), &mut links)?;
    alternate(stream, pairs, bytes, |byte, from, to| {
        let (grid, shift) = (Grid::new(tiles, threads), byte as u32 * DIGIT_BITS);
        let mut links = links.slice_mut(byte * words..(byte + 1) * words)?;
        let (keys, values, links) = (&*from.keys, &*from.values, &mut *links);
        if const { TILE == HUGE_TILE } {
            scatter_huge::launch::<K, V>(stream, grid, keys, values, shift, links, to.keys, to.values)
        } else {
            scatter_chained::launch::<K, V, ITEMS, TILE>(
                stream, grid, keys, values, shift, links, to.keys, to.values,
            )
        }
    })
}

/// Counts the digits of each byte in the first row of that byte's links.
#[kernel(block = DIGITS)]
fn count_bytes<K: Key>(keys: &[K], bytes: usize, links: &[Atomic<u32>]) {
    let (own, rank, tile) =
        (shared!([Atomic<u32>; MOST_BYTES * DIGITS]), get_local_id(0), COUNTING_ITEMS * DIGITS);
    for byte in 0..size_of::<K>() {
        own[byte * DIGITS + rank].store(0);
    }
    barrier!();
    // Padding only adds to the count of the last digit, on which no start depends.
    for start in (get_group_id(0) * tile..keys.len()).step_by(get_num_groups(0) * tile) {
        for key in load::<K, COUNTING_ITEMS>(keys, start + rank, DIGITS, K::LAST) {
            for byte in 0..size_of::<K>() {
                own[byte * DIGITS + key.digit(byte as u32 * DIGIT_BITS) as usize].fetch_add(1);
            }
        }
    }
    barrier!();
    for byte in 0..bytes {
        links[byte * (links.len() / bytes) + rank].fetch_add(own[byte * DIGITS + rank].load());
    }
}

/// Begins each digit's chain with the number of keys that have a lower digit.
#[kernel(block = DIGITS)]
fn start_chains(links: &mut Global<u32>) {
    let i = get_group_id(0) * (links.len() / get_num_groups(0)) + get_local_id(0);
    let count = links[i];
    links[i] = block::exclusive_sum(count) | RUNNING_COUNT;
}

#[kernel]
fn scatter_chained<K: Key, V: DeviceType, const ITEMS: usize, const TILE: usize>(
    keys: &[K],
    values: &[V],
    shift: u32,
    links: &[Atomic<u32>],
    sorted_keys: &mut Global<K>,
    sorted_values: &mut Global<V>,
) {
    scatter_in_chain::<K, V, ITEMS, TILE>((keys, values), shift, links, (sorted_keys, sorted_values));
}

#[kernel(min_blocks = 2)]
fn scatter_huge<K: Key, V: DeviceType>(
    keys: &[K],
    values: &[V],
    shift: u32,
    links: &[Atomic<u32>],
    sorted_keys: &mut Global<K>,
    sorted_values: &mut Global<V>,
) {
    scatter_in_chain::<K, V, HUGE_ITEMS, HUGE_TILE>(
        (keys, values),
        shift,
        links,
        (sorted_keys, sorted_values),
    );
}

#[device]
fn scatter_in_chain<K: Key, V: DeviceType, const ITEMS: usize, const TILE: usize>(
    pairs: (&[K], &[V]),
    shift: u32,
    links: &[Atomic<u32>],
    sorted: (&mut Global<K>, &mut Global<V>),
) {
    // Claim tiles from a counter, so that each block waits only for blocks that have already started.
    let claimed = match links.get(links.len().wrapping_sub(DIGITS)) {
        Some(claimed) if get_local_id(0) == 0 => claimed.fetch_add(1),
        _ => 0,
    };
    let number = (block::broadcast(claimed, 0) as usize).min(get_num_groups(0) - 1);
    let own_row = (number + 1) * DIGITS;
    let announce = |digit: usize, count: u32| publish(links, own_row + digit, count | OWN_COUNT);
    let locate = |digit: usize, count: u32| {
        let start = look_back(links, own_row - DIGITS + digit);
        publish(links, own_row + digit, (start + count) | RUNNING_COUNT);
        start
    };
    // SAFETY: The chains count these keys, and `alternate` gives outputs of their length.
    unsafe { scatter_tile::<K, V, ITEMS, TILE>(pairs, number, shift, sorted, announce, locate) }
}

/// Uses `get` so that it cannot fault: see [`chain`](crate::primitives::chain).
#[device]
fn publish(links: &[Atomic<u32>], place: usize, word: u32) {
    if let Some(link) = links.get(place) {
        link.store(word);
    }
}

/// Adds up a digit's links, from `place` back to the first that holds a running count.
#[device]
fn look_back(links: &[Atomic<u32>], mut place: usize) -> u32 {
    let mut sum = 0;
    loop {
        let window: [u32; LINKS_AT_ONCE] = std::array::from_fn(|k| {
            links.get(place.wrapping_sub(k * DIGITS)).map_or(RUNNING_COUNT, |link| link.load())
        });
        for link in window {
            if link == 0 {
                break;
            }
            sum += link & COUNT;
            if link & RUNNING_COUNT != 0 {
                return sum;
            }
            place -= DIGITS;
        }
    }
}

pub fn kernels() -> Vec<Kernel> {
    with_tile!(roomy_sort, size_of::<u32>(), {
        vec![
            count_digits::kernel::<u32, ITEMS>(),
            scatter_counted::kernel::<u32, NoValue, ITEMS, TILE>(),
            count_bytes::kernel::<u32>(),
            start_chains::kernel(),
            scatter_chained::kernel::<u32, NoValue, ITEMS, TILE>(),
        ]
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::chain::test_devices;

    #[test]
    fn chains_sort() -> Result<()> {
        let mut random = Philox::new(1, 0);
        let (keys, values): (Vec<i16>, Vec<u32>) = (0..4500).map(|i| (random.next_u32() as i16, i)).unzip();
        let mut expected = values.clone();
        expected.sort_by_key(|&i| keys[i as usize]);
        for device in test_devices().into_iter().filter(|device| device.info().warp_size.is_power_of_two()) {
            let (mut keys, mut values) = (device.upload(&keys)?, device.upload(&values)?);
            sort(Carry::Chained, device.stream(), Pairs { keys: &mut keys, values: &mut values }, 2)?;
            assert!(keys.to_vec()?.is_sorted() && values.to_vec()? == expected, "{device}");
        }
        Ok(())
    }

    #[test]
    fn huge_tiles_sort() -> Result<()> {
        let mut random = Philox::new(2, 0);
        let (keys, values): (Vec<u32>, Vec<u32>) = (0..9000).map(|i| (random.next_u32() % 256, i)).unzip();
        let mut expected = values.clone();
        expected.sort_by_key(|&i| keys[i as usize]);
        let device = Device::open("cpu")?;
        let (mut keys, mut values) = (device.upload(&keys)?, device.upload(&values)?);
        let pairs = Pairs { keys: &mut keys, values: &mut values };
        sort_in_chains::<_, _, HUGE_ITEMS, HUGE_TILE>(device.stream(), THREADS, pairs, 1)?;
        assert!(keys.to_vec()?.is_sorted() && values.to_vec()? == expected);
        Ok(())
    }
}
