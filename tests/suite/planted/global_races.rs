//! Races in device memory, within a block and between blocks.

use isokern::prelude::*;

cases! {
    sum_without_an_atomic(2, 64) => "data race on `out[0]`";
    local_id_for_global_id(2, 64) => "data race on `out[";
    stride_of_one_block(2, 32) => "data race on `out[";
    stencil_in_place(1, 64) => "data race on `out[";
    barrier_between_blocks(2, 32) => "data race on `out[";
    slot_claimed_in_two_steps(2, 64) => "data race on `out[";
    publishing_without_a_fence(4, 1, Fence) => "data race on `out[";
    consuming_without_a_fence(4, 1, Fence) => "data race on `out[";
    unlocking_too_early(4, 1, Fence) => "data race on `out[0]`";
}

#[kernel]
fn sum_without_an_atomic(planted: bool, input: &[u32], out: &mut Global<u32>, counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    if planted {
        out[0] += input[i]; // <-
    } else {
        counters[0].fetch_add(input[i]);
    }
}

#[kernel]
fn local_id_for_global_id(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = if planted { get_local_id(0) } else { get_global_id(0) };
    out[i] = input[get_global_id(0)]; // <-
}

#[kernel]
fn stride_of_one_block(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let stride = if planted { get_local_size(0) } else { get_global_size(0) };
    for i in (get_global_id(0)..out.len()).step_by(stride) {
        out[i] = input[i]; // <-
    }
}

#[kernel]
fn stencil_in_place(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let left = out[i.saturating_sub(1)]; // <-
    if !planted {
        barrier!();
    }
    out[i] = left + input[i]; // <-
}

#[kernel]
fn barrier_between_blocks(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    out[i] = input[i]; // <-
    barrier!();
    let partner = if planted { i ^ 32 } else { i ^ 16 };
    let value = out[partner]; // <-
    out[64 + i] = value;
}

#[kernel]
fn slot_claimed_in_two_steps(planted: bool, _input: &[u32], out: &mut Global<u32>, counters: &[Atomic<u32>]) {
    let slot = if planted {
        let slot = counters[0].load();
        counters[0].store(slot + 1);
        slot
    } else {
        counters[0].fetch_add(1)
    };
    out[slot as usize] = 1; // <-
}

#[kernel]
fn publishing_without_a_fence(planted: bool, input: &[u32], out: &mut Global<u32>, counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    out[i] = input[i]; // <-
    if !planted {
        fence!();
    }
    if counters[0].fetch_add(1) == 3 {
        fence!();
        let sum = out[0] + out[1] + out[2] + out[3]; // <-
        out[4] = sum;
    }
}

#[kernel]
fn consuming_without_a_fence(planted: bool, input: &[u32], out: &mut Global<u32>, counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    out[i] = input[i]; // <-
    fence!();
    if counters[0].fetch_add(1) == 3 {
        if !planted {
            fence!();
        }
        let sum = out[0] + out[1] + out[2] + out[3]; // <-
        out[4] = sum;
    }
}

#[kernel]
fn unlocking_too_early(planted: bool, input: &[u32], out: &mut Global<u32>, counters: &[Atomic<u32>]) {
    while counters[0].swap(1) != 0 {}
    fence!();
    if planted {
        counters[0].store(0);
    }
    out[0] += input[get_global_id(0)]; // <-
    fence!();
    if !planted {
        counters[0].store(0);
    }
}
