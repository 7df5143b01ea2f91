//! Stable radix sort: one counting sort for each byte of the key, from the lowest. A comparison takes a merge sort.

mod by_key;
mod key;
mod long_keys;
mod merge;
mod permute;
mod scatter;
mod segmented;
mod serial;
mod tiled;

pub use by_key::{SortKey, sort_by_key};
use isokern::prelude::*;
use isokern::{Backend, Kernel, Result};
pub use key::Key;
pub use merge::{Comparison, sort_by};
pub use segmented::{segmented_sort, segmented_sort_pairs};

use super::arguments::{check_countable, check_length};
use super::chain::Carry;

/// Stands for the values of a sort that has none. A buffer of it takes no memory.
type NoValue = [u32; 0];

/// Larger values are not moved in each pass. Their indices are sorted instead, and they are moved once, at
/// the end.
const LARGEST_CARRIED_VALUE: usize = 8;

/// Sorts `keys` in ascending order. It takes as much scratch memory again.
///
/// # Errors
/// `InvalidArgument` for 2³² elements or more.
pub fn sort<K: Key>(queue: &impl Queue, keys: &mut DeviceSlice<K>) -> Result<()> {
    check_countable("sort", keys.len())?;
    let stream = queue.stream();
    sort_by_bytes(stream, keys, &mut stream.uninit::<NoValue>(keys.len())?, size_of::<K>())
}

/// Sorts `keys` in ascending order, and moves `values` with them. Equal keys keep their order.
///
/// # Errors
/// `InvalidArgument` unless there is one value for each key, and for 2³² elements or more.
pub fn sort_pairs<K: Key, V: DeviceType>(
    queue: &impl Queue,
    keys: &mut DeviceSlice<K>,
    values: &mut DeviceSlice<V>,
) -> Result<()> {
    check_length("sort_pairs", "values", values.len(), keys.len())?;
    check_countable("sort_pairs", keys.len())?;
    let stream = queue.stream();
    if const { size_of::<V>() <= LARGEST_CARRIED_VALUE } {
        sort_by_bytes(stream, keys, values, size_of::<K>())
    } else {
        let mut order = permute::identity(stream, keys.len())?;
        sort_by_bytes(stream, keys, &mut order, size_of::<K>())?;
        permute::apply(stream, &order, values)
    }
}

/// Keys, and a value for each.
struct Pairs<'a, K, V> {
    keys: &'a mut DeviceSlice<K>,
    values: &'a mut DeviceSlice<V>,
}

/// Sorts by the lowest `bytes` of each key.
fn sort_by_bytes<K: Key, V: DeviceType>(
    stream: &Stream,
    keys: &mut DeviceSlice<K>,
    values: &mut DeviceSlice<V>,
    bytes: usize,
) -> Result<()> {
    let (device, pairs) = (stream.device(), Pairs { keys, values });
    let device = device.info();
    // The tiled sort needs a block of whole warps whose size divides the number of digits.
    let has_tiles = device.warp_size.is_power_of_two();
    if pairs.keys.len() < 2 || bytes == 0 {
        Ok(())
    } else if const { size_of::<K>() > long_keys::WORD_BYTES } {
        long_keys::sort(stream, pairs.keys, pairs.values, bytes)
    } else if device.backend == Backend::Cpu || !has_tiles {
        alternate(stream, pairs, bytes, |byte, from, to| serial::pass(stream, byte, from, to))
    } else {
        tiled::sort(Carry::best_for(device), stream, pairs, bytes)
    }
}

/// Runs `pass(byte, from, to)` for each byte, back and forth between `pairs` and scratch memory.
fn alternate<K: Key, V: DeviceType>(
    stream: &Stream,
    pairs: Pairs<'_, K, V>,
    bytes: usize,
    mut pass: impl FnMut(usize, &Pairs<'_, K, V>, &mut Pairs<'_, K, V>) -> Result<()>,
) -> Result<()> {
    let (mut keys, mut values) = (stream.uninit(pairs.keys.len())?, stream.uninit(pairs.values.len())?);
    let (mut from, mut to) = (pairs, Pairs { keys: &mut keys, values: &mut values });
    for byte in 0..bytes {
        pass(byte, &from, &mut to)?;
        (from, to) = (to, from);
    }
    if bytes % 2 == 1 {
        stream.copy(from.keys, to.keys)?;
        stream.copy(from.values, to.values)?;
    }
    Ok(())
}

pub fn kernels() -> Vec<Kernel> {
    [tiled::kernels(), serial::kernels(), segmented::kernels(), permute::kernels(), long_keys::kernels()]
        .concat()
}
