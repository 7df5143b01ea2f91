//! Permutations. Applying an `order` sets `output[i]` to `input[order[i]]`.

use isokern::prelude::*;
use isokern::{Kernel, Result};

/// The identity permutation.
pub fn identity(stream: &Stream, len: usize) -> Result<Buffer<u32>> {
    let mut order = stream.uninit(len)?;
    number_places::launch(stream, Grid::covering(len), &mut order)?;
    Ok(order)
}

pub fn apply<T: DeviceType>(
    stream: &Stream,
    order: &DeviceSlice<u32>,
    items: &mut DeviceSlice<T>,
) -> Result<()> {
    let mut unordered = stream.uninit(items.len())?;
    stream.copy(items, &mut unordered)?;
    gather::launch(stream, Grid::covering(items.len()), order, &unordered, items)
}

#[kernel]
fn number_places(order: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < order.len() {
        order[i] = i as u32;
    }
}

#[kernel]
fn gather<T: DeviceType>(order: &[u32], input: &[T], output: &mut Global<T>) {
    let i = get_global_id(0);
    if i < output.len() {
        output[i] = input[order[i] as usize];
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![number_places::kernel(), gather::kernel::<u32>()]
}
