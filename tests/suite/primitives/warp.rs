use isokern::Result;
use isokern::prelude::*;

use super::{any_map, compose, devices_at_every_width, name, seeded};

/// Whole warps of a power of two, partial last warps, and less than one warp.
const BLOCKS: [usize; 3] = [128, 77, 3];

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u8)]
enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Mixed {
    wide: i64,
    real: f32,
    narrow: [i8; 2],
    flag: bool,
    side: Side,
}

#[kernel]
fn shuffles(input: &[Mixed], output: &mut Global<[Mixed; 5]>) {
    let own = input[block::rank()];
    output[block::rank()] = [
        warp::shuffle(own, warp::lane() * 3 + 1),
        warp::shuffle_up(own, 2),
        warp::shuffle_down(own, 3),
        warp::shuffle_xor(own, 5),
        warp::broadcast(own, 0),
    ];
}

#[test]
fn shuffles_move_any_type() -> Result<()> {
    for (device, threads) in
        devices_at_every_width().iter().flat_map(|device| BLOCKS.map(|threads| (device, threads)))
    {
        let input = seeded(1, threads, |random| Mixed {
            wide: random.next_u64() as i64,
            real: random.normal(),
            narrow: [random.next_u32() as i8, -1],
            flag: random.uniform() < 0.5,
            side: if random.uniform() < 0.5 { Side::Left } else { Side::Right },
        });
        let mut output = device.uninit(threads)?;
        shuffles::launch(device, Grid::new(1, threads), &device.upload(&input)?, &mut output)?;
        let width = device.info().warp_size as usize;
        let expected = input.chunks(width).flat_map(|warp| {
            (0..warp.len()).map(move |lane| {
                [(lane * 3 + 1) % width, lane.wrapping_sub(2), lane + 3, lane ^ 5, 0]
                    .map(|source| *warp.get(source).unwrap_or(&warp[lane]))
            })
        });
        assert_eq!(output.to_vec()?, expected.collect::<Vec<_>>(), "{threads} on {}", name(device));
    }
    Ok(())
}

#[kernel]
fn collectives(values: &[i32], maps: &[[u32; 2]], output: &mut Global<[i64; 14]>) {
    let (value, map) = (values[block::rank()], maps[block::rank()]);
    output[block::rank()] = [
        warp::size() as i64,
        warp::lane() as i64,
        warp::index() as i64,
        warp::sum(1),
        warp::ballot(value > 0) as i64,
        warp::any(value > 900) as i64,
        warp::all(value > -900) as i64,
        warp::sum(value) as i64,
        warp::min(value) as i64,
        warp::max(if value % 3 == 0 { f32::NAN } else { value as f32 }) as i64,
        warp::inclusive_sum(value) as i64,
        warp::exclusive_sum(value as i64),
        warp::reduce(map, |a, b| compose(a, b))[1] as i64,
        warp::inclusive_scan(map, |a, b| compose(a, b))[1] as i64,
    ];
}

#[test]
fn votes_reductions_and_scans_match_std() -> Result<()> {
    let shapes = [[128, 1, 1], [7, 11, 1], [1, 1, 3]];
    for (device, shape) in
        devices_at_every_width().iter().flat_map(|device| shapes.map(|shape| (device, shape)))
    {
        let (threads, width) = (shape.iter().product::<u32>() as usize, device.info().warp_size as usize);
        let values = seeded(2, threads, |random| (random.next_u32() % 2000) as i32 - 1000);
        let (maps, mut output) = (seeded(3, threads, any_map), device.uninit(threads)?);
        let grid = Grid::new_3d(dim3(1, 1, 1), shape.into());
        collectives::launch(device, grid, &device.upload(&values)?, &device.upload(&maps)?, &mut output)?;
        for (rank, found) in output.to_vec()?.into_iter().enumerate() {
            let (index, lane) = (rank / width, rank % width);
            let warp: Vec<i64> = values.chunks(width).nth(index).unwrap().iter().map(|&v| v.into()).collect();
            let maps = maps.chunks(width).nth(index).unwrap();
            let composed = |maps: &[[u32; 2]]| i64::from(maps.iter().copied().reduce(compose).unwrap()[1]);
            let expected = [
                width as i64,
                lane as i64,
                index as i64,
                warp.len() as i64,
                warp.iter().rev().fold(0, |votes, &value| votes << 1 | i64::from(value > 0)),
                warp.iter().any(|&value| value > 900).into(),
                warp.iter().all(|&value| value > -900).into(),
                warp.iter().sum(),
                *warp.iter().min().unwrap(),
                *warp.iter().filter(|&value| value % 3 != 0).max().unwrap_or(&0),
                warp[..=lane].iter().sum(),
                warp[..lane].iter().sum(),
                composed(maps),
                composed(&maps[..=lane]),
            ];
            assert_eq!(found, expected, "thread {rank} of {threads} on {}", name(device));
        }
    }
    Ok(())
}

#[test]
fn the_host_is_a_warp_of_one_lane() {
    assert_eq!((warp::lanes(), warp::sum(5), warp::exclusive_sum(5), warp::ballot(true)), (1, 5, 0, 1));
    assert_eq!((block::sum(5), block::count(true), block::broadcast(2.5, 0)), (5, 1, 2.5));
}
