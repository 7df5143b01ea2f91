//! A pass in which each thread sorts a long run of keys alone, for `cpu`, and for warps whose size is no
//! power of two.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::key::{DIGIT_BITS, DIGITS};
use super::{Key, NoValue, Pairs};
use crate::primitives::{Sum, exclusive_scan};

const RUN: usize = 8192;

pub fn pass<K: Key, V: DeviceType>(
    stream: &Stream,
    byte: usize,
    from: &Pairs<'_, K, V>,
    to: &mut Pairs<'_, K, V>,
) -> Result<()> {
    let (runs, shift) = (from.keys.len().div_ceil(RUN), byte as u32 * DIGIT_BITS);
    let (grid, mut counts, mut starts) =
        (Grid::new(runs, 1), stream.uninit(DIGITS * runs)?, stream.uninit(DIGITS * runs)?);
    count_runs::launch(stream, grid, from.keys, shift, &mut counts)?;
    exclusive_scan(stream, &counts, &mut starts, Sum)?;
    scatter_runs::launch(stream, grid, from.keys, from.values, shift, &starts, to.keys, to.values)
}

/// `counts` has a row for each digit, and a column for each run.
#[kernel]
fn count_runs<K: Key>(keys: &[K], shift: u32, counts: &mut Global<u32>) {
    let (run, runs) = (get_global_id(0), get_global_size(0));
    let mut own = [0_u32; DIGITS];
    for key in &keys[run * RUN..keys.len().min((run + 1) * RUN)] {
        own[key.digit(shift) as usize] += 1;
    }
    for digit in 0..DIGITS {
        counts[digit * runs + run] = own[digit];
    }
}

#[kernel]
fn scatter_runs<K: Key, V: DeviceType>(
    keys: &[K],
    values: &[V],
    shift: u32,
    starts: &[u32],
    sorted_keys: &mut Global<K>,
    sorted_values: &mut Global<V>,
) {
    let (run, runs) = (get_global_id(0), get_global_size(0));
    let mut next: [u32; DIGITS] = std::array::from_fn(|digit| starts[digit * runs + run]);
    for i in run * RUN..keys.len().min((run + 1) * RUN) {
        let (key, digit) = (keys[i], keys[i].digit(shift) as usize);
        sorted_keys[next[digit] as usize] = key;
        sorted_values[next[digit] as usize] = values[i];
        next[digit] += 1;
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![count_runs::kernel::<u32>(), scatter_runs::kernel::<u32, NoValue>()]
}
