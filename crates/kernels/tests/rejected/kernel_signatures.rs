use isokern::prelude::*;

#[kernel]
fn writes_a_slice(_values: &mut [f32]) {}

#[kernel]
fn returns() -> u32 {
    1
}

#[kernel(threads = 64)]
fn has_an_unknown_option() {}

#[kernel]
fn fine() {}

fn calls_a_kernel() {
    fine();
}

fn main() {}
