//! A thread that faults holds up no warp or block operation, wherever that stands.

use isokern::prelude::*;
use isokern::{FaultKind, Result};

const THREADS: usize = 96;
const STRAY: usize = 5;

/// One lane of the first block reads out of bounds.
#[device]
fn look_up(table: &[u32], indices: &[u32]) -> u32 {
    table[indices[get_global_id(0)] as usize]
}

#[kernel]
fn before_a_warp_sum(table: &[u32], indices: &[u32], out: &mut Global<u32>) {
    out[get_global_id(0)] = warp::sum(look_up(table, indices)) / warp::lanes() as u32;
}

#[kernel]
fn before_a_block_sum(table: &[u32], indices: &[u32], out: &mut Global<u32>) {
    out[get_global_id(0)] = block::sum(look_up(table, indices)) / THREADS as u32;
}

#[kernel]
fn after_the_last_barrier(table: &[u32], indices: &[u32], out: &mut Global<u32>) {
    barrier!();
    out[get_global_id(0)] = warp::max(look_up(table, indices));
}

#[kernel]
fn before_a_warp_barrier(table: &[u32], indices: &[u32], out: &mut Global<u32>) {
    let value = look_up(table, indices);
    warp_barrier!();
    barrier!();
    out[get_global_id(0)] = value;
}

#[kernel]
fn in_the_first_warp_alone(table: &[u32], indices: &[u32], out: &mut Global<u32>) {
    let mut value = 1;
    if warp::index() <= STRAY / warp::size() {
        value = warp::max(look_up(table, indices));
    }
    barrier!();
    out[get_global_id(0)] = value;
}

#[kernel]
fn in_loops_that_differ_between_warps(table: &[u32], indices: &[u32], out: &mut Global<u32>) {
    let mut left = 2 + warp::index() as u32 % 3;
    while warp::any(left > 1) {
        left -= look_up(table, indices);
    }
    for _ in 0..table.len() {
        left = warp::max(left);
    }
    out[get_global_id(0)] = left;
}

#[isokern::test]
fn the_fault_is_reported_and_other_blocks_finish(device: &Device) -> Result<()> {
    let mut indices = [0; 2 * THREADS];
    indices[STRAY] = 1000;
    let (table, indices) = (device.upload(&[1; 300])?, device.upload(&indices)?);
    for launch in [
        before_a_warp_sum::launch,
        before_a_block_sum::launch,
        after_the_last_barrier::launch,
        before_a_warp_barrier::launch,
        in_the_first_warp_alone::launch,
        in_loops_that_differ_between_warps::launch,
    ] {
        let mut out = device.zeros(2 * THREADS)?;
        launch(device, Grid::new(2, THREADS), &table, &indices, &mut out)?;
        let error = device.sync().unwrap_err();
        let fault = error.fault().unwrap();
        let place = (fault.kind, fault.block[0], fault.thread[0] as usize);
        assert_eq!(place, (FaultKind::OutOfBounds, 0, STRAY), "{error}");
        let out = out.to_vec()?;
        assert_eq!((out[STRAY], &out[THREADS..]), (0, &[1; THREADS][..]), "{}", fault.kernel);
    }
    Ok(())
}

#[isokern::test]
fn a_warp_that_waits_for_a_faulted_lane_ends(device: &Device) -> Result<()> {
    #[kernel]
    fn take_rows(rows: &[u32], taken: &[Atomic<u32>], out: &mut Global<u32>) {
        loop {
            let row = warp::broadcast(if warp::lane() == 0 { taken[0].fetch_add(1) } else { 0 }, 0);
            if row as usize >= rows.len() {
                break;
            }
            if warp::lane() == 0 {
                out[rows[row as usize] as usize] = 1;
            }
        }
    }

    let (rows, mut taken) = (device.upload(&[999, 1, 2, 3])?, device.zeros(1)?);
    take_rows::launch(device, Grid::new(1, 4), &rows, &mut taken, &mut device.zeros(4)?)?;
    let error = device.sync().unwrap_err();
    assert!(error.message().contains("index 999 is out of bounds"), "{error}");
    Ok(())
}

#[test]
fn a_loop_of_warp_operations_brings_no_barrier() {
    #[kernel]
    fn count_positive(x: &[i32], rounds: usize, out: &mut Global<u32>) {
        barrier!();
        for round in 0..rounds {
            out[get_local_id(0)] += warp::ballot(x[round * warp::size() + warp::lane()] > 0).count_ones();
        }
    }

    // Another warp may be spinning until this one has finished.
    match count_positive::kernel().emit(isokern::Target::Cuda) {
        Ok(source) => assert_eq!(source.matches("__syncthreads").count(), 1, "{source}"),
        Err(error) => crate::support::skip("the cuda feature", error.message()),
    }
}
