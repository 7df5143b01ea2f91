use isokern::prelude::*;
use isokern::{DeviceOptions, Result};

use super::{any_map, bits, compose, devices, devices_with, name, seeded, strict_devices};

#[kernel]
fn collectives(values: &[i32], maps: &[[u32; 2]], output: &mut Global<[i64; 12]>) {
    let (value, map) = (values[get_global_id(0)], maps[get_global_id(0)]);
    output[get_global_id(0)] = [
        block::sum(value) as i64,
        block::sum(-value) as i64,
        block::min(value) as i64,
        block::max(value as f32) as i64,
        block::inclusive_sum(value) as i64,
        block::exclusive_sum(value as i64),
        block::broadcast(value, block::size() / 2) as i64,
        block::any(value > 990) as i64,
        block::all(value > -990) as i64,
        block::count(value > 0) as i64,
        block::reduce(map, |a, b| compose(a, b))[1] as i64,
        block::inclusive_scan(map, |a, b| compose(a, b))[1] as i64,
    ];
}

#[test]
fn reductions_and_scans_match_std_at_any_block_size() -> Result<()> {
    let devices = devices_with(DeviceOptions::default(), [1, 3, 6, 7, 8, 24, 48, 63, 64]);
    for (device, threads) in devices.iter().flat_map(|device| [1, 77, 300, 1024].map(|it| (device, it))) {
        let threads = threads.min(device.info().limits.threads_per_block as usize);
        let blocks = if threads < 100 { 3 } else { 1 };
        let values = seeded(1, blocks * threads, |random| (random.next_u32() % 2000) as i32 - 1000);
        let (maps, mut output) = (seeded(2, values.len(), any_map), device.uninit(values.len())?);
        let grid = Grid::new(blocks, threads);
        collectives::launch(device, grid, &device.upload(&values)?, &device.upload(&maps)?, &mut output)?;
        let output = output.to_vec()?;
        for ((values, maps), output) in
            values.chunks(threads).zip(maps.chunks(threads)).zip(output.chunks(threads))
        {
            let values: Vec<i64> = values.iter().map(|&value| value.into()).collect();
            let mut expected = [
                values.iter().sum(),
                -values.iter().sum::<i64>(),
                *values.iter().min().unwrap(),
                *values.iter().max().unwrap(),
                0,
                0,
                values[threads / 2],
                values.iter().any(|&value| value > 990).into(),
                values.iter().all(|&value| value > -990).into(),
                values.iter().filter(|&&value| value > 0).count() as i64,
                maps.iter().copied().reduce(compose).unwrap()[1].into(),
                0,
            ];
            let mut map = [1, 0];
            for rank in 0..threads {
                map = compose(map, maps[rank]);
                (expected[4], expected[5], expected[11]) =
                    (expected[4] + values[rank], expected[4], map[1].into());
                assert_eq!(output[rank], expected, "thread {rank} of {threads} on {}", name(device));
            }
        }
    }
    Ok(())
}

#[test]
fn strict_float_sums_have_the_same_bits_everywhere() -> Result<()> {
    #[kernel]
    fn sums(values: &[f32], output: &mut Global<[f32; 3]>) {
        let value = values[block::rank()];
        output[block::rank()] = [block::sum(value), block::inclusive_sum(value), block::exclusive_sum(value)];
    }
    let (values, mut first) = (seeded(3, 233, Philox::normal), None);
    for device in strict_devices() {
        let mut output = device.uninit(values.len())?;
        sums::launch(&device, Grid::new(1, values.len()), &device.upload(&values)?, &mut output)?;
        let found = bits(output.to_vec()?.as_flattened());
        assert!(*first.get_or_insert(found.clone()) == found, "{}", name(&device));
    }
    Ok(())
}

#[test]
fn a_broadcast_from_no_thread_faults() -> Result<()> {
    #[kernel]
    fn from(source: usize, output: &mut Global<u32>) {
        output[block::rank()] = block::broadcast(1, source);
    }
    for device in devices() {
        let launched = from::launch(&device, Grid::new(1, 8), 8, &mut device.zeros(8)?);
        let error = launched.and_then(|()| device.sync()).unwrap_err();
        assert!(error.message().contains("from thread 8 in a block of 8"), "{error}");
    }
    Ok(())
}

#[test]
fn sort_orders_any_length_by_key() -> Result<()> {
    #[kernel(block = 48)]
    fn sort_by_x(points: &mut Global<float2>) {
        let mut tile = shared!([float2; 300]);
        for i in (block::rank()..points.len()).step_by(block::size()) {
            tile[i] = points[i];
        }
        block::sort(&mut tile[..points.len()], |point| point.x);
        for i in (block::rank()..points.len()).step_by(block::size()) {
            points[i] = tile[i];
        }
    }
    for (device, len) in devices().iter().flat_map(|device| [0, 1, 2, 47, 128, 300].map(|len| (device, len)))
    {
        let mut points = seeded(4, len, |random| {
            let x = random.normal();
            float2(if x > 1.5 { f32::NAN } else { x }, if x > 1.5 { 0.0 } else { -x })
        });
        let mut buffer = device.upload(&points)?;
        sort_by_x::launch(device, Grid::new(1, 48), &mut buffer)?;
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        assert_eq!(format!("{:?}", buffer.to_vec()?), format!("{points:?}"), "{}", name(device));
    }
    Ok(())
}
