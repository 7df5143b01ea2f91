//! Barriers that a thread skips without having returned, and loops that do not end.

use isokern::prelude::*;

cases! {
    helper_returns_before_its_barrier(1, 64) => "goes on without it";
    barrier_in_each_branch(1, 64) => "waits at the barrier";
    barrier_in_an_uneven_loop(1, 64) => "only some threads of the block";
    continue_skips_a_barrier(1, 64) => "another iteration";
    warp_barrier_in_a_branch(1, 64) => "reach this warp barrier";
    block_sum_of_some_threads(1, 64) => "only some threads reach this call of `sum`";
    shuffle_from_a_lane_that_left(1, 64) => "from lane 3, which has returned";
    walk_that_steps_over_its_goal(1, 4, Endless) => "step limit";
    waiting_for_a_flag_that_nobody_sets(1, 1, Endless) => "step limit";
}

#[kernel]
fn helper_returns_before_its_barrier(
    planted: bool,
    input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let i = get_global_id(0);
    let wait = || {
        if planted && i >= 50 {
            return;
        }
        barrier!(); // <-
    };
    wait();
    out[i] = input[i];
}

#[kernel]
fn barrier_in_each_branch(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    if i < 32 || !planted {
        out[i] = input[i];
        barrier!(); // <-
    } else {
        barrier!(); // <-
        out[i] = 7;
    }
}

#[kernel]
fn barrier_in_an_uneven_loop(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let end = if planted { 100 } else { 128 };
    for k in (i..end).step_by(64) {
        out[k] = input[k];
        barrier!(); // <-
    }
    out[i] += 1;
}

#[kernel]
fn continue_skips_a_barrier(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    for round in 0..2 {
        if planted && input[i] % 2 == round {
            continue;
        }
        barrier!(); // <-
        out[i] += round;
    }
}

#[kernel]
fn warp_barrier_in_a_branch(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    if warp::lane() < 3 || !planted {
        warp_barrier!(); // <-
    }
    out[i] = input[i];
}

#[kernel]
fn block_sum_of_some_threads(planted: bool, input: &[u32], out: &mut Global<u32>, _counters: &[Atomic<u32>]) {
    let i = get_global_id(0);
    let (is_chosen, mut sum) = (input[i] % 3 == 1, 0);
    if is_chosen || !planted {
        sum = block::sum(u32::from(is_chosen)); // <-
    }
    out[i] = sum;
}

#[kernel]
fn shuffle_from_a_lane_that_left(
    planted: bool,
    input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let i = get_global_id(0);
    if planted && i >= 3 {
        return;
    }
    out[i] = warp::shuffle_down(input[i], 1); // <-
}

#[kernel]
fn walk_that_steps_over_its_goal(
    planted: bool,
    _input: &[u32],
    out: &mut Global<u32>,
    _counters: &[Atomic<u32>],
) {
    let i = get_global_id(0);
    let step = if planted { 2 } else { 1 };
    let mut place = i as u32;
    // ->
    while place != 9 {
        place = (place + step) % 16;
        out[i] += 1;
    }
}

#[kernel]
fn waiting_for_a_flag_that_nobody_sets(
    planted: bool,
    _input: &[u32],
    out: &mut Global<u32>,
    counters: &[Atomic<u32>],
) {
    counters[usize::from(planted)].store(1);
    while counters[0].load() == 0 {} // <-
    out[0] = 1;
}
