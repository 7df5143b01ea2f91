//! Collectives that some threads miss: they have returned, or took another branch.

use isokern::prelude::*;
use isokern::{FaultKind, Result, Target};

use super::{any_map, bits, compose, devices, name, seeded, strict_devices};
use crate::support;

/// Which of so many threads stay: all, a first part, one, scattered ones, and none of the first warps.
fn patterns(threads: usize) -> [Vec<bool>; 5] {
    let scattered = seeded(7, threads, |random| random.uniform() < 0.4);
    let tests: [&dyn Fn(usize) -> bool; 5] =
        [&|_| true, &|i| i < threads / 2 + 1, &|i| i == threads - 1, &|i| scattered[i], &|i| {
            i > 64 && scattered[i]
        }];
    tests.map(|stays| (0..threads).map(stays).collect())
}

#[kernel]
fn after_a_return(stays: &[bool], values: &[i32], maps: &[[u32; 2]], output: &mut Global<[[i64; 9]; 2]>) {
    let rank = block::rank();
    if !stays[rank] {
        return;
    }
    let (value, map) = (values[rank], maps[rank]);
    output[rank][0] = [
        warp::sum(value) as i64,
        warp::min(value) as i64,
        warp::exclusive_sum(value) as i64,
        warp::reduce(map, compose)[1] as i64,
        warp::inclusive_scan(map, compose)[1] as i64,
        warp::active().count_ones() as i64,
        warp::all(value > -900) as i64,
        (rank - warp::lane() + warp::leader()) as i64,
        warp::broadcast(value, warp::leader()) as i64,
    ];
    output[rank][1] = [
        block::sum(value) as i64,
        block::min(value) as i64,
        block::exclusive_sum(value) as i64,
        block::reduce(map, compose)[1] as i64,
        block::inclusive_scan(map, compose)[1] as i64,
        block::count(true) as i64,
        block::all(value > -900) as i64,
        block::leader() as i64,
        block::broadcast(value, block::leader()) as i64,
    ];
}

#[test]
fn threads_that_have_returned_are_left_out() -> Result<()> {
    for (device, threads) in devices().iter().flat_map(|device| [96, 301].map(|it| (device, it))) {
        let threads = threads.min(device.info().limits.threads_per_block as usize);
        let values = seeded(1, threads, |random| (random.next_u32() % 2000) as i32 - 1000);
        let (maps, width) = (seeded(2, threads, any_map), device.info().warp_size as usize);
        let (on_device, maps_on_device) = (device.upload(&values)?, device.upload(&maps)?);
        for stays in patterns(threads) {
            let (grid, mut output) = (Grid::new(1, threads), device.zeros(threads)?);
            after_a_return::launch(
                device,
                grid,
                &device.upload(&stays)?,
                &on_device,
                &maps_on_device,
                &mut output,
            )?;
            for (rank, found) in output.to_vec()?.into_iter().enumerate() {
                let among = |span: usize| {
                    let ranks =
                        Vec::from_iter((0..threads).filter(|&it| stays[it] && it / span == rank / span));
                    let value = |&it: &usize| i64::from(values[it]);
                    let composed =
                        |last| ranks.iter().filter(|&&it| it <= last).map(|&it| maps[it]).reduce(compose);
                    [
                        ranks.iter().map(value).sum(),
                        ranks.iter().map(value).min().unwrap(),
                        ranks.iter().filter(|&&it| it < rank).map(value).sum(),
                        composed(threads).unwrap()[1].into(),
                        composed(rank).unwrap()[1].into(),
                        ranks.len() as i64,
                        ranks.iter().all(|it| value(it) > -900).into(),
                        ranks[0] as i64,
                        value(&ranks[0]),
                    ]
                };
                let expected = if stays[rank] { [width, threads].map(among) } else { [[0; 9]; 2] };
                assert_eq!(found, expected, "thread {rank} of {threads} on {}", name(device));
            }
        }
    }
    Ok(())
}

#[test]
fn a_strict_sum_keeps_the_tree_of_the_whole_block() -> Result<()> {
    #[kernel]
    fn leaving(values: &[f32], output: &mut Global<f32>) {
        let value = values[block::rank()];
        if value != 0.0 {
            output[block::rank()] = block::inclusive_sum(value);
        }
    }
    #[kernel]
    fn adding_zeros(values: &[f32], output: &mut Global<f32>) {
        let value = values[block::rank()];
        let sum = block::inclusive_sum(value);
        output[block::rank()] = if value != 0.0 { sum } else { 0.0 };
    }
    let values = seeded(3, 233, |random| if random.uniform() < 0.5 { random.normal() } else { 0.0 });
    for device in strict_devices() {
        let (grid, input) = (Grid::new(1, values.len()), device.upload(&values)?);
        let (mut found, mut expected) = (device.zeros(values.len())?, device.zeros(values.len())?);
        leaving::launch(&device, grid, &input, &mut found)?;
        adding_zeros::launch(&device, grid, &input, &mut expected)?;
        assert!(bits(&found.to_vec()?) == bits(&expected.to_vec()?), "{}", name(&device));
    }
    Ok(())
}

#[isokern::test]
fn one_atomic_serves_a_warps_appends(device: &Device) -> Result<()> {
    #[kernel]
    fn append_multiples(x: &[u32], length: &[Atomic<u32>], kept: &mut Global<u32>) {
        for i in (get_global_id(0)..x.len()).step_by(get_global_size(0)) {
            if !x[i].is_multiple_of(3) {
                continue;
            }
            let (active, leader) = (warp::active(), warp::leader());
            let first = if warp::lane() == leader { length[0].fetch_add(active.count_ones()) } else { 0 };
            let before = (active & ((1 << warp::lane()) - 1)).count_ones();
            kept[(warp::broadcast(first, leader) + before) as usize] = x[i];
        }
    }
    let x = seeded(4, 1000, Philox::next_u32);
    let mut expected = Vec::from_iter(x.iter().copied().filter(|x| x % 3 == 0));
    let (mut length, mut kept) = (device.zeros(1)?, device.zeros(expected.len())?);
    append_multiples::launch(device, Grid::new(3, 80), &device.upload(&x)?, &mut length, &mut kept)?;
    let mut kept = kept.to_vec()?;
    kept.sort_unstable();
    expected.sort_unstable();
    assert_eq!((length.to_vec()?[0] as usize, kept), (expected.len(), expected));
    Ok(())
}

#[isokern::test]
fn lanes_meet_by_call_and_by_iteration(device: &Device) -> Result<()> {
    #[device]
    fn company() -> u32 {
        warp::sum(1)
    }
    #[kernel]
    fn meet(output: &mut Global<[u32; 3]>) {
        let rank = block::rank();
        output[rank][0] = if rank.is_multiple_of(4) { company() } else { company() + 100 };
        for round in 0..5 {
            if rank % 3 == round {
                output[rank][1] = company();
                break;
            }
        }
        output[rank][2] = company();
    }
    let (width, mut output) = (device.info().warp_size as usize, device.zeros(64)?);
    meet::launch(device, Grid::new(1, 64), &mut output)?;
    for (rank, found) in output.to_vec()?.into_iter().enumerate() {
        let alike = |key: fn(usize) -> usize| {
            (0..64).filter(|&other| other / width == rank / width && key(other) == key(rank)).count() as u32
        };
        let in_branch = alike(|it| (it % 4).min(1)) + 100 * u32::from(rank % 4 != 0);
        assert_eq!(found, [in_branch, alike(|it| it % 3), alike(|_| 0)], "thread {rank}");
    }
    Ok(())
}

#[isokern::test]
fn lanes_that_spin_do_not_hold_up_an_earlier_warp_operation(device: &Device) -> Result<()> {
    #[kernel]
    fn take_turns(turn: &[Atomic<u32>], output: &mut Global<u32>) {
        loop {
            if turn[0].load() == block::rank() as u32 {
                output[block::rank()] = warp::sum(1);
                turn[0].fetch_add(1);
                break;
            }
        }
    }
    if device.info().warp_size < 4 {
        support::skip("warps", format_args!("{device} has none"));
        return Ok(());
    }
    let mut output = device.zeros(4)?;
    take_turns::launch(device, Grid::new(1, 4), &mut device.zeros(1)?, &mut output)?;
    assert_eq!(output.to_vec()?, [1; 4]);
    Ok(())
}

#[isokern::test]
fn a_barrier_orders_what_a_thread_wrote_before_it_returned(device: &Device) -> Result<()> {
    #[kernel(block = 64)]
    fn pad(n: usize, output: &mut Global<u32>) {
        let (mut tile, rank) = (shared!([u32; 64]), block::rank());
        if rank < n {
            tile[rank] = 1;
            barrier!();
            output[rank] = tile.iter().sum();
        } else {
            tile[rank] = 100;
        }
    }
    let mut output = device.zeros(40)?;
    pad::launch(device, Grid::new(1, 64), 40, &mut output)?;
    assert_eq!(output.to_vec()?, [2440; 40]);
    Ok(())
}

#[test]
fn the_threads_that_remain_sort_everything() -> Result<()> {
    #[kernel]
    fn sort(stays: &[bool], keys: &mut Global<u32>) {
        if stays[block::rank()] {
            block::sort(&mut keys[..], |key| *key);
        }
    }
    let keys = seeded(5, 150, Philox::next_u32);
    let mut sorted = keys.clone();
    sorted.sort_unstable();
    for (device, stays) in devices().iter().flat_map(|device| patterns(80).map(|it| (device, it))) {
        let mut buffer = device.upload(&keys)?;
        sort::launch(device, Grid::new(1, 80), &device.upload(&stays)?, &mut buffer)?;
        assert_eq!(buffer.to_vec()?, sorted, "{}", name(device));
    }
    Ok(())
}

#[isokern::test]
fn a_value_from_an_absent_thread_is_a_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn shuffle_past_the_guard(output: &mut Global<u32>) {
        if block::rank() < 3 {
            output[block::rank()] = warp::shuffle_down(1, 1);
        }
    }
    #[kernel]
    fn broadcast_past_the_guard(output: &mut Global<u32>) {
        if block::rank() < 3 {
            output[block::rank()] = block::broadcast(1, 40);
        }
    }
    let (grid, mut output) = (Grid::new(1, 64), device.zeros(3)?);
    broadcast_past_the_guard::launch(device, grid, &mut output)?;
    assert!(device.sync().unwrap_err().message().contains("from thread 40, which has ended"));
    if device.info().warp_size >= 4 {
        shuffle_past_the_guard::launch(device, grid, &mut output)?;
        let error = device.sync().unwrap_err();
        assert!(error.message().contains("from lane 3, which has returned"), "{error}");
        assert_eq!(error.fault().map(|fault| fault.thread[0]), Some(2));
    }
    Ok(())
}

#[isokern::test]
fn a_shuffle_from_a_faulted_lane_does_not_hide_that_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn look_up(indices: &[u32], output: &mut Global<u32>) {
        if block::rank() < indices.len() {
            output[block::rank()] = warp::shuffle_xor(indices[indices[block::rank()] as usize], 1);
        }
    }
    look_up::launch(device, Grid::new(1, 32), &device.upload(&[0, 1, 2, 99])?, &mut device.zeros(4)?)?;
    let error = device.sync().unwrap_err();
    assert_eq!(error.fault().map(|fault| (fault.kind, fault.thread[0])), Some((FaultKind::OutOfBounds, 3)));
    Ok(())
}

#[test]
fn nobody_is_counted_where_nobody_can_be_absent() {
    #[kernel(block = 128)]
    fn whole_warps_leave(rows: usize) {
        if get_global_id(0) / 32 >= rows {
            return;
        }
        let mut left = get_local_id(0) as u32;
        while warp::max(left) > 0 {
            left /= 2;
        }
    }
    #[kernel(block = 128)]
    fn whole_blocks_go_on() {
        let mut left = get_local_id(0) as u32;
        while block::max(left) > 0 {
            left /= 2;
        }
    }
    #[kernel(block = 128)]
    fn lanes_leave(rows: usize, output: &mut Global<u32>) {
        if get_global_id(0) / 16 < rows {
            output[0] = warp::max(get_local_id(0) as u32);
        }
    }
    let kernels = [whole_warps_leave::kernel(), whole_blocks_go_on::kernel(), lanes_leave::kernel()];
    // Only the search for a lane that is present counts zeros.
    match kernels.map(|kernel| kernel.emit(Target::Cuda).map(|source| source.contains("__clz"))) {
        [Ok(a), Ok(b), Ok(c)] => assert_eq!([a, b, c], [false, false, true]),
        _ => support::skip("the cuda feature", "nothing can be emitted"),
    }
}
