//! What `check` finds in the library's functions and in graphs, and how it names places and calls.

use isokern::prelude::*;
use isokern::{DeviceOptions, Fault, FaultKind, MathMode, Result};
use isokern_kernels::primitives as all;

fn one_thread() -> Grid {
    Grid::new(1, 1)
}

fn open(options: DeviceOptions) -> Result<Device> {
    Device::open_with("check", &options.check_overflow(true).stop_at_nan(true))
}

fn fault(device: &Device) -> Option<Fault> {
    device.sync().err().map(|error| error.fault().unwrap_or_else(|| panic!("{error}")).clone())
}

/// A kind of fault, at a line of this file.
fn kind_and_line(device: &Device) -> Option<(FaultKind, u32)> {
    fault(device).inspect(|fault| assert_eq!(fault.file, file!())).map(|fault| (fault.kind, fault.line))
}

#[test]
fn a_nan_is_found_in_any_operation() -> Result<()> {
    const FIRST_LINE: u32 = line!() + 5;
    #[kernel]
    fn operate(way: u32, x: &[f32], out: &mut Global<u32>) {
        let (v, half) = (x[0], f16::from_f32(x[0]));
        let result = match way {
            0 => (float3(1.0, 1.0, v) / v).z,
            1 => (Vector::column([v, 1.0]) * 0.0)[0],
            2 => x.iter().map(|v| v / x[0]).fold(0.0, |_, last| last),
            3 => x.iter().map(|v| v * 0.0).fold(0.0, |_, last| last),
            4 => (half / half).to_f32(),
            5 => x.iter().sum(),
            6 => v.sin_cos().1,
            7 => block::sum(float2(v, v) * (1.0 - get_local_id(0) as f32 * 2.0)).x,
            // A NaN that was there before is not made here.
            _ => (float2(f32::NAN, v) * 2.0).x + (f16::NAN * half).to_f32() + warp::min(f32::NAN),
        };
        out[get_local_id(0)] = (result > 0.5) as u32;
    }

    for math in [MathMode::Precise, MathMode::Strict] {
        let device = open(DeviceOptions::default().math(math))?;
        for (way, v) in (0..9).flat_map(|way| [(way, 2.0), (way, f32::INFINITY)]) {
            operate::launch(&device, Grid::new(1, 2), way, &device.upload(&[v, -v])?, &mut device.zeros(2)?)?;
            let expected = (way < 8 && v.is_infinite()).then_some((FaultKind::Nan, FIRST_LINE + way));
            assert_eq!(kind_and_line(&device), expected, "way {way} of {v}");
        }
    }
    Ok(())
}

#[test]
fn the_primitives_make_no_nan_of_their_own() -> Result<()> {
    #[kernel(block = 40)]
    fn in_a_block(x: &mut Global<f32>) {
        block::sort(&mut x[..], |v| *v);
        let own = x[get_local_id(0)];
        x[get_local_id(0)] = block::min(own).max(block::max(own)).min(block::exclusive_sum(own.abs()));
    }

    let mut values = Vec::from_iter((0..300).map(|i| (i * 7 % 31) as f32 - 9.0));
    values[5] = f32::INFINITY;
    for warp_size in [1, 8, 32] {
        let device = open(DeviceOptions::default().warp_size(warp_size))?;
        let (mut x, offsets) = (device.upload(&values)?, device.upload(&[0, 3, 300])?);
        all::sort_pairs(&device, &mut x, &mut device.upload(&values)?)?;
        all::sort(&device, &mut device.upload(&[3.0_f64, 1.0, 2.0])?)?;
        all::segmented_sort(&device, &mut x, &offsets)?;
        all::reduce(&device, &x, &mut device.zeros(1)?, all::Min)?;
        all::segmented_reduce(&device, &x, &offsets, &mut device.zeros(2)?, all::Sum)?;
        all::exclusive_scan(&device, &x, &mut device.zeros(300)?, all::Max)?;
        all::histogram(&device, &x, &mut device.zeros(7)?, all::EvenBins::new(0.0, 9.0)?)?;
        in_a_block::launch(&device, Grid::new(1, 40), &mut x)?;
        assert_eq!(fault(&device), None);

        all::sort(&device, &mut device.upload(&[1.0, f32::from_bits(u32::MAX >> 1)])?)?;
        assert_eq!(fault(&device).map(|fault| fault.kind), Some(FaultKind::Nan));
    }
    Ok(())
}

#[test]
fn overflow_is_found_where_the_host_panics() -> Result<()> {
    const FIRST_LINE: u32 = line!() + 5;
    #[kernel]
    fn operate(way: u32, x: &[i32], out: &mut Global<i32>) {
        let (v, mut pair) = (x[0], int2(1, x[0]));
        out[0] = match way {
            0 => x.iter().sum(),
            1 => x.iter().product(),
            2 => v.pow(2),
            3 => v.pow(way),
            4 => v.abs(),
            5 => (pair + pair).y,
            6 => (2 * pair).y,
            7 => (-pair).y,
            8 => (pair -= 1, pair.y).1,
            9 => (v.unsigned_abs() + 1).next_power_of_two() as i32,
            10 => (v.unsigned_abs() + 1).next_multiple_of(1 << 31) as i32,
            _ => v.wrapping_pow(3) ^ v.wrapping_abs() ^ block::exclusive_sum(pair).y ^ warp::sum(pair).y,
        };
    }

    let device = open(DeviceOptions::default())?;
    // The cube of 1,290 just fits.
    for (way, v) in (0..12).flat_map(|way| [(way, -1290), (way, i32::MIN)]) {
        operate::launch(&device, one_thread(), way, &device.upload(&[v; 2])?, &mut device.zeros(1)?)?;
        let expected = (way < 11 && v == i32::MIN).then_some((FaultKind::Overflow, FIRST_LINE + way));
        assert_eq!(kind_and_line(&device), expected, "way {way} of {v}");
    }

    #[kernel]
    fn wraps(pair: int2) {
        assert!(block::sum(pair).x == -2);
    }
    wraps::launch(&device, Grid::new(1, 2), int2(i32::MAX, 0))?;
    device.sync()
}

#[test]
fn each_launch_of_a_graph_finds_its_scratch_memory_unwritten() -> Result<()> {
    #[kernel]
    fn pass_through(writes: &[bool], scratch: &mut Global<u32>) {
        if writes[0] {
            scratch[0] = 5;
        }
        assert!(scratch[0] == 5);
    }

    let device = open(DeviceOptions::default())?;
    let mut writes = device.zeros(1)?;
    let graph =
        device.capture(|queue| pass_through::launch(queue, one_thread(), &writes, &mut queue.uninit(1)?))?;
    for is_written in [true, false, true] {
        device.fill(&mut writes, is_written)?;
        graph.launch()?;
        assert_eq!(fault(&device).map(|it| it.kind), (!is_written).then_some(FaultKind::UnwrittenRead));
    }
    Ok(())
}

#[test]
fn a_race_names_its_element_and_says_what_to_do() -> Result<()> {
    #[kernel]
    fn racy(row: usize, column: usize) {
        let mut s = shared!([[f32; 16]; 16]);
        s[row][column] = get_local_id(0) as f32;
        barrier!();
        assert!(s[row][column] >= 0.0);
    }

    let device = open(DeviceOptions::default())?;
    racy::launch(&device, Grid::new(1, 2), 3, 5)?;
    let error = device.sync().unwrap_err();
    assert_eq!(error.fault().unwrap().kind.to_string(), "data race");
    assert!(error.message().contains("shared `s[3][5]`"), "{error}");
    let text = error.to_string();
    let (_, help) = text.split_once("help:").unwrap();
    assert!(help.contains("`barrier!()`") && help.contains("`Atomic`"), "{error}");
    Ok(())
}

#[test]
fn an_unwritten_read_names_its_field() -> Result<()> {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Hit {
        id: u8,
        ends: [half2; 2],
    }

    #[kernel]
    fn read(sets_id: bool, hits: &mut Global<Hit>) {
        if sets_id {
            hits[1].id = 3;
        }
        hits[1].ends[0] = half2(f16::ONE, f16::ONE);
        hits[1].ends[1].x = f16::ONE;
        hits[0] = hits[1];
    }

    let device = open(DeviceOptions::default())?;
    for (sets_id, place) in [(false, "hits[1].id"), (true, "hits[1].ends[1].y")] {
        read::launch(&device, one_thread(), sets_id, &mut device.uninit(2)?)?;
        assert_eq!(fault(&device).unwrap().message, format!("read of `{place}`, which nothing has written"));
    }
    Ok(())
}

#[test]
fn a_missed_call_of_the_library_goes_by_its_name() -> Result<()> {
    #[kernel]
    fn total(out: &mut Global<u32>) {
        if get_local_id(0) < out.len() {
            out[get_local_id(0)] = block::sum(1);
        }
        // A thread that only ended here would count as having returned.
        barrier!();
    }

    let device = open(DeviceOptions::default().warp_size(32))?;
    for len in [32, 40] {
        total::launch(&device, Grid::new(1, 64), &mut device.zeros(len)?)?;
        let message = fault(&device).unwrap().message;
        assert!(message.starts_with("only some threads reach this call of `sum`"), "{message}");
    }
    Ok(())
}
