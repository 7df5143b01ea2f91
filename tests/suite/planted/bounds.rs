//! Indices out of bounds.

use isokern::prelude::*;

cases! {
    guard_off_by_one(3, 64) => "index 128 is out of bounds for `out`, whose length is 128";
    past_the_shared_tile(1, 64) => "index 64 is out of bounds for `tile`, whose length is 64";
    past_a_local_array(1, 64) => "index 4 is out of bounds for `weights`";
    unchecked_read_past_the_end(2, 64) => "index 128 is out of bounds for `input`, whose length is 128";
    range_past_the_end(2, 64) => "range 125..129 is out of bounds for `input`";
}

#[kernel]
fn guard_off_by_one(planted: bool, _input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    if i < out.len() + usize::from(planted) {
        out[i] = 1; // <-
    }
}

#[kernel]
fn past_the_shared_tile(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    tile[t] = input[t];
    barrier!();
    let next = if planted { t + 1 } else { (t + 1) % 64 };
    out[t] = tile[next]; // <-
}

#[kernel]
fn past_a_local_array(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let weights = [input[i], 2, 3, 4];
    let count = if planted { 5 } else { 4 };
    out[i] = weights[i % count]; // <-
}

#[kernel]
fn unchecked_read_past_the_end(
    planted: bool,
    input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let i = get_global_id(0);
    let next = if planted { i + 1 } else { i };
    // SAFETY: none, when planted.
    out[i] = unsafe { *input.get_unchecked(next) }; // <-
}

#[kernel]
fn range_past_the_end(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let end = if planted { i + 4 } else { (i + 4).min(input.len()) };
    let window = &input[i..end]; // <-
    out[i] = window[window.len() - 1];
}
