//! Sorts by keys that are too long to move in each pass: one stable sort of the indices for each word, from the lowest.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::key::DIGIT_BITS;
use super::{Key, permute, sort_by_bytes};

/// The longest key that the passes take.
pub const WORD_BYTES: usize = size_of::<u64>();

pub fn sort<K: Key, V: DeviceType>(
    stream: &Stream,
    keys: &mut DeviceSlice<K>,
    values: &mut DeviceSlice<V>,
    bytes: usize,
) -> Result<()> {
    let (mut order, mut words) = (permute::identity(stream, keys.len())?, stream.uninit(keys.len())?);
    for first in (0..bytes).step_by(WORD_BYTES) {
        let count = WORD_BYTES.min(bytes - first);
        gather_words::launch(
            stream,
            Grid::covering(keys.len()),
            keys,
            &order,
            first as u32,
            count as u32,
            &mut words,
        )?;
        sort_by_bytes(stream, &mut words, &mut order, count)?;
    }
    permute::apply(stream, &order, keys)?;
    permute::apply(stream, &order, values)
}

/// Joins `count` digits of each key, from the `first`.
#[kernel]
fn gather_words<K: Key>(keys: &[K], order: &[u32], first: u32, count: u32, words: &mut Global<u64>) {
    let i = get_global_id(0);
    if i < words.len() {
        let key = keys[order[i] as usize];
        let digits = (first..first + count).rev().map(|place| key.digit(place * DIGIT_BITS));
        words[i] = digits.fold(0, |word, digit| word << DIGIT_BITS | digit as u64);
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![gather_words::kernel::<[i32; 3]>()]
}
