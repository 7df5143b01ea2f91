//! Atomics inside stored structs, and the library's containers.

mod append;
mod array_vec;
mod atomic_fields;
mod atomic_vec;
mod block_lists;
mod device_lists;

use std::fmt::Debug;

use isokern::{Reason, Result};

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, reason: Reason, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.reason() == reason && error.message().contains(words), "{error}");
}

fn sorted<'a, T: Copy + Ord + 'a>(items: impl IntoIterator<Item = &'a T>) -> Vec<T> {
    let mut items = Vec::from_iter(items.into_iter().copied());
    items.sort();
    items
}

/// Keys below `keys`, of which the low ones are common and some never come.
fn uneven_keys(len: usize, keys: usize) -> Vec<u32> {
    let mut random = isokern::Philox::new(len as u64, keys as u64);
    (0..len).map(|_| (random.uniform().powi(3) * keys as f32) as u32).collect()
}

/// For each key, the places at which it comes.
fn places(of_items: &[u32], keys: usize) -> Vec<Vec<u32>> {
    let mut lists = vec![Vec::new(); keys];
    (0..).zip(of_items).for_each(|(place, &key)| lists[key as usize].push(place));
    lists
}
