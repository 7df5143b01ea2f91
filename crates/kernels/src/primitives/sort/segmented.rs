//! Sorts all keys together, and then stably by segment. That takes the same time however uneven
//! the segments are.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::{Key, permute, sort_by_bytes};
use crate::primitives::arguments::{check_countable, check_length};
use crate::primitives::reduce::segment;

/// Sorts each `keys[offsets[i]..offsets[i + 1]]`. Keys outside every segment stay where they are.
///
/// An offset that is less than the one before it, or past the end of `keys`, is a fault.
///
/// # Errors
/// `InvalidArgument` for 2³² elements or more.
pub fn segmented_sort<K: Key>(
    queue: &impl Queue,
    keys: &mut DeviceSlice<K>,
    offsets: &DeviceSlice<u32>,
) -> Result<()> {
    check_countable("segmented_sort", keys.len().max(offsets.len()))?;
    let stream = queue.stream();
    permute::apply(stream, &sorting_order(stream, keys, offsets)?, keys)
}

/// Like [`segmented_sort`], and moves `values` with their keys. Equal keys keep their order.
///
/// # Errors
/// `InvalidArgument` unless there is one value for each key, and for 2³² elements or more.
pub fn segmented_sort_pairs<K: Key, V: DeviceType>(
    queue: &impl Queue,
    keys: &mut DeviceSlice<K>,
    values: &mut DeviceSlice<V>,
    offsets: &DeviceSlice<u32>,
) -> Result<()> {
    check_length("segmented_sort_pairs", "values", values.len(), keys.len())?;
    check_countable("segmented_sort_pairs", keys.len().max(offsets.len()))?;
    let stream = queue.stream();
    let order = sorting_order(stream, keys, offsets)?;
    permute::apply(stream, &order, keys)?;
    permute::apply(stream, &order, values)
}

fn sorting_order<K: Key>(
    stream: &Stream,
    keys: &DeviceSlice<K>,
    offsets: &DeviceSlice<u32>,
) -> Result<Buffer<u32>> {
    let (len, grid) = (keys.len(), Grid::covering(keys.len()));
    check_segments::launch(stream, Grid::covering(offsets.len()), offsets, len)?;

    let (mut order, mut sorted) = (permute::identity(stream, len)?, stream.uninit(len)?);
    level_outsiders::launch(stream, grid, keys, offsets, &mut sorted)?;
    sort_by_bytes(stream, &mut sorted, &mut order, size_of::<K>())?;
    drop(sorted);

    let mut segments = stream.uninit(len)?;
    find_segments::launch(stream, grid, &order, offsets, &mut segments)?;
    let bits = usize::BITS - offsets.len().leading_zeros();
    sort_by_bytes(stream, &mut segments, &mut order, bits.div_ceil(u8::BITS) as usize)?;
    Ok(order)
}

#[kernel]
fn check_segments(offsets: &[u32], len: usize) {
    if get_global_id(0) + 1 < offsets.len() {
        segment(offsets, get_global_id(0), len);
    }
}

/// Copies the keys, but makes those outside every segment equal, so that they keep their order.
#[kernel]
fn level_outsiders<K: Key>(keys: &[K], offsets: &[u32], levelled: &mut Global<K>) {
    let i = get_global_id(0);
    if i < keys.len() {
        let is_inside = !offsets.is_empty() && (offsets[0]..offsets[offsets.len() - 1]).contains(&(i as u32));
        levelled[i] = if is_inside { keys[i] } else { K::LAST };
    }
}

/// Numbers the segments from 1, so that 0 is what lies before the first.
#[kernel]
fn find_segments(order: &[u32], offsets: &[u32], segments: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < order.len() {
        let origin = order[i];
        segments[i] = offsets.partition_point(|offset| *offset <= origin) as u32;
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![check_segments::kernel(), level_outsiders::kernel::<u32>(), find_segments::kernel()]
}
