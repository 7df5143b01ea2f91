//! A prefix sum that needs no order between blocks: sum chunks, scan those sums, then scan each chunk.

use isokern::prelude::*;
use isokern::{Kernel, Result};

/// The values that one thread takes.
const CHUNK: usize = 16;

/// For each value, the sum of those before it.
pub(crate) fn exclusive_sum(stream: &Stream, values: &Buffer<u32>) -> Result<Buffer<u32>> {
    let chunks = values.len().div_ceil(CHUNK);
    let offsets = if chunks > 1 {
        let mut totals = stream.uninit(chunks)?;
        sum_chunks::launch(stream, Grid::covering(chunks), values, &mut totals)?;
        exclusive_sum(stream, &totals)?
    } else {
        stream.zeros(chunks)?
    };
    let mut sums = stream.uninit(values.len())?;
    scan_chunks::launch(stream, Grid::covering(chunks), values, &offsets, &mut sums)?;
    Ok(sums)
}

#[kernel]
fn sum_chunks(values: &[u32], totals: &mut Global<u32>) {
    let chunk = get_global_id(0);
    if chunk >= totals.len() {
        return;
    }
    let mut total = 0;
    for &value in &values[chunk * CHUNK..values.len().min((chunk + 1) * CHUNK)] {
        total += value;
    }
    totals[chunk] = total;
}

#[kernel]
fn scan_chunks(values: &[u32], offsets: &[u32], sums: &mut Global<u32>) {
    let chunk = get_global_id(0);
    if chunk >= offsets.len() {
        return;
    }
    let mut sum = offsets[chunk];
    for i in chunk * CHUNK..values.len().min((chunk + 1) * CHUNK) {
        sums[i] = sum;
        sum += values[i];
    }
}

pub(crate) fn kernels() -> Vec<Kernel> {
    vec![sum_chunks::kernel(), scan_chunks::kernel()]
}
