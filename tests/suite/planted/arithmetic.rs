//! Overflow, division by zero and NaN.

use isokern::prelude::*;

cases! {
    neighbour_below_zero(1, 64) => "attempt to subtract with overflow";
    product_too_wide(1, 64) => "attempt to multiply with overflow";
    mask_of_all_lanes(1, 64) => "attempt to shift";
    mean_of_nothing(1, 64) => "attempt to divide by zero";
    root_of_a_negative_number(1, 64, Nan) => "NaN";
}

#[kernel]
fn neighbour_below_zero(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    if planted || input[i] > 0 {
        out[i] = input[i] - 1; // <-
    }
}

#[kernel]
fn product_too_wide(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let scale = if planted { 100_000_000 } else { 1000 };
    out[i] = input[i] * scale; // <-
}

#[kernel]
fn mask_of_all_lanes(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let bits = input[i] % (32 + u32::from(planted));
    out[i] = (1 << bits) - 1; // <-
}

#[kernel]
fn mean_of_nothing(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let count = if planted { input[i] } else { input[i].max(1) };
    out[i] = 1000 / count; // <-
}

#[kernel]
fn root_of_a_negative_number(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let square = 49.0 - input[i] as f32;
    let square = if planted { square } else { square.max(0.0) };
    let root = square.sqrt(); // <-
    out[i] = (root + 0.5) as u32;
}
