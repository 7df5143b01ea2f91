//! Races in shared memory.

use isokern::prelude::*;

cases! {
    read_before_the_barrier(1, 64) => "data race on shared `tile[";
    shift_in_place(1, 64) => "data race on shared `tile[";
    tile_refilled_too_early(1, 64) => "data race on shared `tile[";
    reduction_trusts_lockstep(1, 64) => "data race on shared `tile[";
    warp_barrier_between_warps(1, 64) => "data race on shared `tile[";
    shuffle_is_no_barrier(1, 64) => "data race on shared `tile[";
    all_threads_write_one_cell(1, 64) => "data race on shared `tile";
    rows_overlap(1, 64) => "data race on shared `tile[";
    bytes_overlap(1, 64) => "data race on shared `bytes[";
}

#[kernel]
fn read_before_the_barrier(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    tile[t] = input[t]; // <-
    if !planted {
        barrier!();
    }
    out[t] = tile[63 - t]; // <-
}

#[kernel]
fn shift_in_place(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    tile[t] = input[t];
    barrier!();
    let next = tile[(t + 1) % 64]; // <-
    if !planted {
        barrier!();
    }
    tile[t] = next; // <-
    out[t] = tile[t];
}

#[kernel]
fn tile_refilled_too_early(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    let mut sum = 0;
    for part in 0..2 {
        tile[t] = input[64 * part + t]; // <-
        barrier!();
        for k in 0..64 {
            sum += tile[k]; // <-
        }
        if !planted {
            barrier!();
        }
    }
    out[t] = sum;
}

#[kernel]
fn reduction_trusts_lockstep(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    tile[t] = input[t];
    barrier!();
    let mut half = 32;
    while half > 0 {
        if t < half {
            tile[t] += tile[t + half]; // <-
        }
        if half > 4 || !planted {
            barrier!();
        }
        half /= 2;
    }
    if t == 0 {
        out[0] = tile[0];
    }
}

#[kernel]
fn warp_barrier_between_warps(
    planted: bool,
    input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    tile[t] = input[t]; // <-
    if planted {
        warp_barrier!();
    } else {
        barrier!();
    }
    out[t] = tile[t ^ 32]; // <-
}

#[kernel]
fn shuffle_is_no_barrier(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    tile[t] = input[t]; // <-
    let first = warp::shuffle(input[t], 0);
    if !planted {
        warp_barrier!();
    }
    out[t] = first + tile[t ^ 1]; // <-
}

#[kernel]
fn all_threads_write_one_cell(
    planted: bool,
    input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    if planted || t == 0 {
        tile[0] = input[t]; // <-
    }
    barrier!();
    out[t] = tile[0];
}

#[kernel]
fn rows_overlap(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    let width = if planted { 7 } else { 8 };
    tile[t / 8 * width + t % 8] = input[t]; // <-
    barrier!();
    out[t] = tile[t % 56];
}

#[kernel]
fn bytes_overlap(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut bytes = shared!([u8; 64]);
    let t = get_local_id(0);
    let at = if planted { t & !1 } else { t };
    bytes[at] = input[t] as u8; // <-
    barrier!();
    out[t] = bytes[t & !1] as u32;
}
