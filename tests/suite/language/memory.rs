//! Global and shared memory, views of them, barriers and atomics.

use isokern::prelude::*;

use crate::support::devices;

#[device]
fn scale(value: &mut f32, factor: &f32) {
    *value *= *factor;
}

#[device]
fn ramp(values: &mut View<f32>, start: f32) {
    for (i, value) in values.iter_mut().enumerate() {
        *value = start + i as f32;
    }
}

#[test]
fn device_functions_take_any_address_space() {
    const FACTORS: [f32; 2] = [2.0, 3.0];

    #[kernel]
    fn mix(factor: &f32, input: &[f32], output: &mut Global<f32>) {
        let (mut tile, i) = (shared!([f32; 8]), get_local_id(0));
        ramp(&mut tile[2 * i..2 * i + 2], 10.0 * i as f32);
        ramp(&mut output[3 * i..][..3], 1.0);
        let mut local = input[i];
        scale(&mut local, &FACTORS[i % 2]);
        scale(&mut tile[2 * i], &local);
        barrier!();
        scale(&mut output[3 * i], &tile[(2 * i + 2) % 8]);
        scale(&mut output[3 * i + 1], factor);
        scale(&mut output[3 * i + 2], &input[i]);
    }

    for device in devices() {
        let input = device.upload(&[1.0, 2.0, 3.0, 4.0]).unwrap();
        let mut output = device.zeros(12).unwrap();
        mix::launch(&device, Grid::new(1, 4), &0.25, &input, &mut output).unwrap();
        assert_eq!(
            output.to_vec().unwrap(),
            [60.0, 0.5, 3.0, 120.0, 0.5, 6.0, 360.0, 0.5, 9.0, 0.0, 0.5, 12.0],
            "{device}"
        );
    }
    let mut on_host = [0.0; 3];
    ramp(Global::from_mut(&mut on_host), 4.0);
    assert_eq!(on_host, [4.0, 5.0, 6.0]);
}

#[device]
fn tree_sum(partial: &mut Shared<[u32; 1024]>) -> u32 {
    let (i, mut count) = (get_local_id(0), get_local_size(0));
    while count > 1 {
        barrier!();
        let half = count.div_ceil(2);
        if i + half < count {
            partial[i] += partial[i + half];
        }
        count = half;
    }
    barrier!();
    partial[0]
}

#[test]
fn barriers_work_at_any_block_size() {
    #[kernel]
    fn sums(totals: &mut Global<u32>) {
        let mut partial = shared!([u32; 1024]);
        partial[get_local_id(0)] = get_global_id(0) as u32;
        totals[get_global_id(0)] = tree_sum(&mut partial);
    }

    for device in devices() {
        for threads in [1, 3, 33, 100, device.info().limits.threads_per_block.min(1024)] {
            let mut totals = device.zeros(3 * threads as usize).unwrap();
            sums::launch(&device, Grid::new(3, threads as usize), &mut totals).unwrap();
            let expected =
                (0..3 * threads).map(|i| i / threads * threads).map(|first| (first..first + threads).sum());
            assert_eq!(
                totals.to_vec().unwrap(),
                expected.collect::<Vec<u32>>(),
                "{device}, {threads} threads"
            );
        }
    }
}

#[test]
fn both_barriers_order_global_memory() {
    #[kernel]
    fn pass_on(first: &mut Global<u32>, second: &mut Global<u32>) {
        let i = get_local_id(0);
        first[i] = i as u32;
        warp_barrier!();
        second[i] = first[i ^ 1];
        barrier!();
        first[i] = second[63 - i];
    }

    for device in devices() {
        let (mut first, mut second) = (device.zeros(64).unwrap(), device.zeros(64).unwrap());
        pass_on::launch(&device, Grid::new(1, 64), &mut first, &mut second).unwrap();
        assert_eq!(first.to_vec().unwrap(), (0..64).map(|i| (63 - i) ^ 1).collect::<Vec<_>>(), "{device}");
    }
}

#[test]
fn threads_write_neighbouring_bytes() {
    #[kernel]
    fn bytes(output: &mut Global<u8>) {
        let (mut tile, i) = (shared!([u8; 67]), get_local_id(0));
        tile[i] = get_global_id(0) as u8;
        barrier!();
        output[get_global_id(0)] += tile[66 - i];
    }

    for device in devices() {
        let mut output = device.upload(&[1; 201]).unwrap();
        bytes::launch(&device, Grid::new(3, 67), &mut output).unwrap();
        assert_eq!(
            output.to_vec().unwrap(),
            (0..201).map(|i| i / 67 * 67 + 67 - i % 67).collect::<Vec<u8>>(),
            "{device}"
        );
    }
}

#[test]
fn atomics_work_in_shared_and_global_memory() {
    #[kernel]
    fn histogram(bins: &[Atomic<u32>], least: &[Atomic<i32>], winners: &[Atomic<u32>]) {
        let (own, claim, i) = (shared!([Atomic<u32>; 5]), shared!(Atomic<u32>), get_local_id(0));
        if i < 5 {
            own[i].store(0);
            claim.store(0);
        }
        barrier!();
        own[get_global_id(0) % 5].fetch_add(1);
        least[0].fetch_min(10 - get_global_id(0) as i32);
        if claim.compare_exchange(0, i as u32 + 1).is_ok() {
            winners[0].fetch_add(1);
        }
        barrier!();
        if let Some(count) = own.get(i) {
            bins[i].fetch_add(count.load());
        }
    }

    for device in devices() {
        let (mut bins, mut least, mut winners) =
            (device.zeros(5).unwrap(), device.zeros(1).unwrap(), device.zeros(1).unwrap());
        histogram::launch(&device, Grid::new(6, 62), &mut bins, &mut least, &mut winners).unwrap();
        assert_eq!(bins.to_vec().unwrap(), [75, 75, 74, 74, 74], "{device}");
        assert_eq!((least.to_vec().unwrap()[0], winners.to_vec().unwrap()[0]), (-361, 6), "{device}");
    }
}

#[test]
fn a_fence_publishes_a_blocks_result_or_is_refused() {
    #[kernel]
    fn last_block_sums(partial: &mut Global<u32>, finished: &[Atomic<u32>]) {
        let blocks = get_num_groups(0);
        partial[get_group_id(0)] = get_group_id(0) as u32;
        fence!();
        if finished[0].fetch_add(1) as usize == blocks - 1 {
            fence!();
            partial[blocks] = (0..blocks).map(|block| partial[block]).sum();
        }
    }

    for device in devices() {
        let (mut partial, mut finished) = (device.zeros(51).unwrap(), device.zeros(1).unwrap());
        match last_block_sums::launch(&device, Grid::new(50, 1), &mut partial, &mut finished) {
            Ok(()) => assert_eq!(partial.to_vec().unwrap()[50], 1225, "{device}"),
            Err(error) => assert!(
                !device.info().features.fence && error.message().contains("fence"),
                "{device}: {error}"
            ),
        }
    }
}

/// Large enough for the CPU to try its unchecked loop.
#[test]
fn a_large_launch_keeps_its_checks_where_it_needs_them() {
    #[kernel]
    fn divide(divisors: &[u32], values: &mut Global<u32>) {
        let i = get_global_id(0);
        if i < values.len() {
            values[i] /= divisors[i];
        }
    }

    for device in devices() {
        let run = |divisors: &[u32]| {
            let mut values = device.upload(&[12; 5000]).unwrap();
            divide::launch(&device, Grid::covering(5000), &device.upload(divisors).unwrap(), &mut values)
                .unwrap();
            (
                device
                    .sync()
                    .err()
                    .and_then(|error| error.fault().map(|fault| fault.block[0] * 256 + fault.thread[0])),
                values.to_vec().unwrap(),
            )
        };
        assert_eq!(run(&[4; 5000]), (None, vec![3; 5000]), "{device}");
        assert_eq!(run(&[4; 4000]).0, Some(4000), "{device}");
        let divisors: Vec<u32> = (0..5000).map(|i| u32::from(i % 1000 != 777)).collect();
        assert_eq!(run(&divisors), (Some(777), vec![12; 5000]), "{device}");
    }
}

#[isokern::test]
fn a_shared_may_be_returned_and_swapped_and_reached_again_once_dropped(
    device: &Device,
) -> isokern::Result<()> {
    #[device]
    fn filled(value: u32) -> Shared<[u32; 4]> {
        let mut tile = shared!([u32; 4]);
        barrier!();
        tile[get_local_id(0)] = value;
        barrier!();
        tile
    }

    #[device]
    fn prefix_sum(value: u32, add: impl Fn(u32, u32) -> u32) -> u32 {
        let (mut from, mut to, t) = (filled(value), shared!([u32; 4]), get_local_id(0));
        for distance in [1, 2] {
            let mut scratch = shared!([u32; 4]);
            scratch[t] = if t >= distance { from[t - distance] } else { 0 };
            to[t] = add(from[t], scratch[t]);
            barrier!();
            std::mem::swap(&mut from, &mut to);
        }
        from[t]
    }

    #[kernel(block = 4)]
    fn sums(out: &mut Global<u32>) {
        let t = get_local_id(0);
        let mirrored = filled(t as u32)[3 - t];
        out[t] = mirrored + filled(0)[0];
        for _ in 0..2 {
            let tile = filled(1);
            out[t] += tile[0];
        }
        for _ in 0..2 {
            out[t] = prefix_sum(out[t], |a, b| a + b);
        }
        out[t] = prefix_sum(out[t], |a, _| a);
    }

    let mut out = device.zeros(4)?;
    sums::launch(device, Grid::new(1, 4), &mut out)?;
    assert_eq!(out.to_vec()?, [5, 14, 26, 40]);
    Ok(())
}

#[isokern::test]
fn the_sides_of_an_update_may_use_and_change_separate_memory(device: &Device) -> isokern::Result<()> {
    #[device]
    struct Walker<'a> {
        steps: &'a mut [float2; 4],
        count: &'a mut u32,
    }

    #[device]
    fn next(count: &mut u32) -> f32 {
        *count += 1;
        *count as f32
    }

    #[device]
    impl Walker<'_> {
        fn step(&mut self, t: usize) {
            self.steps[t] += float2(0.0, 3.0) * next(self.count);
        }
    }

    #[kernel(block = 4)]
    fn push(cells: &[u32], out: &mut Global<float2>) {
        let (mut order, t) = (shared!([u32; 4]), get_local_id(0));
        order[t] = cells[t];
        out[order[t] as usize] += float2(8.0, 0.0) / block::sum(1.0_f32);

        let (mut steps, mut count) = ([float2::default(); 4], 0);
        Walker { steps: &mut steps, count: &mut count }.step(t);
        out[cells[t] as usize] += steps[t];
    }

    let mut out = device.zeros(4)?;
    push::launch(device, Grid::new(1, 4), &device.upload(&[2, 0, 3, 1])?, &mut out)?;
    assert_eq!(out.to_vec()?, [float2(2.0, 3.0); 4]);
    Ok(())
}

#[isokern::test]
fn a_reference_may_be_taken_again_on_each_trip(device: &Device) -> isokern::Result<()> {
    #[kernel(block = 4)]
    fn sum(array: &mut Global<u32>) {
        use std::array;
        let (mut tile, t) = (shared!([u32; 4]), get_local_id(0));
        tile[t] = array[t];
        barrier!();
        let mut cell = &tile[0];
        let mut total = *cell;
        for k in array::from_fn::<_, 3, _>(|k| k + 1) {
            cell = &tile[k];
            total += *cell;
            barrier!();
        }
        array[t] = total;
    }

    let mut array = device.upload(&[1, 2, 3, 4])?;
    sum::launch(device, Grid::new(1, 4), &mut array)?;
    assert_eq!(array.to_vec()?, [10; 4]);
    Ok(())
}
