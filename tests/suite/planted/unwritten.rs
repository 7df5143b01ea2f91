//! Reads of memory that nothing wrote.

use isokern::prelude::*;

cases! {
    halo_not_loaded(1, 64) => "shared `tile[64]`, which nothing has written";
    last_tile_partly_filled(2, 64) => "which nothing has written";
    shared_memory_of_another_block(2, 64) => "which nothing has written";
    histogram_not_cleared(1, 64) => "which nothing has written";
    histogram_cleared_too_late(1, 64) => "which nothing has written";
    output_not_cleared(2, 64, Unwritten) => "which nothing has written";
    odd_elements_not_written(1, 64, Unwritten) => "which nothing has written";
}

#[kernel]
fn halo_not_loaded(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 65]);
    let t = get_local_id(0);
    tile[t] = input[t];
    if t == 0 && !planted {
        tile[64] = input[64];
    }
    barrier!();
    out[t] = tile[t] + tile[t + 1]; // <-
}

#[kernel]
fn last_tile_partly_filled(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    let i = get_global_id(0);
    if i < 100 {
        tile[t] = input[i];
    } else if !planted {
        tile[t] = 0;
    }
    barrier!();
    out[i] = tile[63 - t]; // <-
}

#[kernel]
fn shared_memory_of_another_block(
    planted: bool,
    input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let mut tile = shared!([u32; 64]);
    let t = get_local_id(0);
    if get_group_id(0) == 0 || !planted {
        tile[t] = input[t];
    }
    barrier!();
    out[get_global_id(0)] = tile[t]; // <-
}

#[kernel]
fn histogram_not_cleared(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let bins = shared!([Atomic<u32>; 8]);
    let t = get_local_id(0);
    if t < 8 && !planted {
        bins[t].store(0);
    }
    barrier!();
    bins[input[t] as usize % 8].fetch_add(1); // <-
    barrier!();
    out[t] = bins[t % 8].load();
}

#[kernel]
fn histogram_cleared_too_late(
    planted: bool,
    input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let bins = shared!([Atomic<u32>; 8]);
    let t = get_local_id(0);
    if t < 8 {
        bins[t].store(0);
    }
    if !planted {
        barrier!();
    }
    bins[input[t] as usize % 8].fetch_add(1); // <-
    barrier!();
    out[t] = bins[t % 8].load();
}

#[kernel]
fn output_not_cleared(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    if !planted {
        out[i] = 0;
    }
    out[i] += input[i]; // <-
}

#[kernel]
fn odd_elements_not_written(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    out[2 * i] = input[i];
    let odd = if planted { 0 } else { 1 };
    out[2 * i + odd] = 1;
    out[2 * i] += out[2 * i + 1]; // <-
}
