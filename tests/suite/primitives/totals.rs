//! Reduce, segmented reduce and scan.

use std::fmt::Debug;

use isokern::Result;
use isokern::prelude::*;
use isokern_kernels::primitives::*;

use super::{
    any_map, assert_refused, bits, compose, devices_and_lengths, name, seeded, segment_offsets,
    strict_devices,
};
use crate::support::devices;

const SCAN_TILE: usize = 3840;

#[derive(Clone, Copy, DeviceType)]
struct Compose;

#[device]
impl Operator<[u32; 2]> for Compose {
    fn identity(&self) -> [u32; 2] {
        [1, 0]
    }

    fn combine(&self, a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
        compose(a, b)
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Parities;

#[device]
impl Operator<[u32; 40]> for Parities {
    fn identity(&self) -> [u32; 40] {
        [0; 40]
    }

    fn combine(&self, a: [u32; 40], b: [u32; 40]) -> [u32; 40] {
        std::array::from_fn(|i| a[i] ^ b[i])
    }
}

/// `identity` and `combine` are std's version of the operator.
fn test_scans<T: DeviceType + PartialEq>(
    device: &Device,
    input: &[T],
    operator: impl Operator<T>,
    (identity, combine): (T, fn(T, T) -> T),
) -> Result<()> {
    let mut totals = vec![identity];
    input.iter().for_each(|&item| totals.push(combine(totals[totals.len() - 1], item)));
    let (len, input) = (input.len(), device.upload(input)?);
    let mut output = device.uninit(len)?;
    inclusive_scan(device, &input, &mut output, operator)?;
    assert!(output.to_vec()? == totals[1..], "inclusive scan of {len} on {}", name(device));
    exclusive_scan(device, &input, &mut output, operator)?;
    assert!(output.to_vec()? == totals[..len], "exclusive scan of {len} on {}", name(device));
    Ok(())
}

fn test_reduce<T: DeviceType + PartialEq + Debug>(
    device: &Device,
    input: &[T],
    operator: impl Operator<T>,
    (identity, combine): (T, fn(T, T) -> T),
) -> Result<()> {
    let mut output = device.uninit(1)?;
    reduce(device, &device.upload(input)?, &mut output, operator)?;
    let expected = input.iter().copied().fold(identity, combine);
    assert_eq!(output.to_vec()?, [expected], "{} on {}", input.len(), name(device));
    Ok(())
}

#[test]
fn sums_wrap_at_any_length() -> Result<()> {
    for (device, len) in devices_and_lengths(SCAN_TILE) {
        let input = seeded(1, len, Philox::next_u32);
        test_scans(&device, &input, Sum, (0, u32::wrapping_add))?;
        test_reduce(&device, &input, Sum, (0, u32::wrapping_add))?;
    }
    Ok(())
}

#[test]
fn other_types_and_operators_match_std() -> Result<()> {
    for device in devices() {
        let len = if device.info().is_hardware_gpu { 500_003 } else { 4200 };
        test_scans(&device, &seeded(2, len, any_map), Compose, ([1, 0], compose))?;
        test_scans(&device, &seeded(3, len, |it| it.next_u64() as i64), Sum, (0, i64::wrapping_add))?;
        test_scans(&device, &seeded(4, len, |it| it.next_u32() as i8), Max, (i8::MIN, i8::max))?;
        let floats = seeded(5, len, |it| if it.uniform() < 0.1 { f32::NAN } else { it.normal() });
        test_scans(&device, &floats, Min, (f32::INFINITY, f32::min))?;
        test_reduce(&device, &floats, Max, (f32::NEG_INFINITY, f32::max))?;
        test_reduce(&device, &[], Min, (u16::MAX, u16::min))?;
    }
    Ok(())
}

#[test]
fn elements_too_large_for_shared_memory_scan() -> Result<()> {
    let input = seeded(8, 100, |random| [0; 40].map(|_| random.next_u32()));
    let by_std = ([0; 40], (|a, b| Parities.combine(a, b)) as fn(_, _) -> _);
    devices().iter().try_for_each(|device| test_scans(device, &input, Parities, by_std))
}

#[test]
fn segments_of_any_length_reduce() -> Result<()> {
    for (device, len) in devices_and_lengths(1000) {
        let (input, offsets) = (seeded(6, len, Philox::next_u32), segment_offsets(len));
        let mut output = device.uninit(offsets.len() - 1)?;
        segmented_reduce(&device, &device.upload(&input)?, &device.upload(&offsets)?, &mut output, Sum)?;
        let total = |ends: &[u32]| {
            input[ends[0] as usize..ends[1] as usize].iter().copied().fold(0, u32::wrapping_add)
        };
        assert!(output.to_vec()?.into_iter().eq(offsets.windows(2).map(total)), "{len} on {}", name(&device));
    }
    Ok(())
}

#[test]
fn an_operator_need_not_be_commutative() -> Result<()> {
    for (device, len) in devices_and_lengths(4096) {
        let (input, offsets) = (seeded(9, len, any_map), [0, len / 200, len / 20, len].map(|it| it as u32));
        test_reduce(&device, &input, Compose, ([1, 0], compose))?;
        let mut output = device.uninit(3)?;
        segmented_reduce(&device, &device.upload(&input)?, &device.upload(&offsets)?, &mut output, Compose)?;
        let total =
            |ends: &[u32]| input[ends[0] as usize..ends[1] as usize].iter().copied().fold([1, 0], compose);
        assert!(output.to_vec()?.into_iter().eq(offsets.windows(2).map(total)), "{len} on {}", name(&device));
    }
    Ok(())
}

#[test]
fn strict_floats_have_the_same_bits_on_every_device() -> Result<()> {
    let (values, mut first) = (seeded(7, 9000, Philox::normal), None);
    for device in strict_devices() {
        let (input, offsets) = (device.upload(&values)?, device.upload(&[0, 50, 700, 9000])?);
        let (mut total, mut parts, mut running) =
            (device.uninit(1)?, device.uninit(3)?, device.uninit(9000)?);
        reduce(&device, &input, &mut total, Sum)?;
        segmented_reduce(&device, &input, &offsets, &mut parts, Sum)?;
        inclusive_scan(&device, &input, &mut running, Sum)?;
        let found = [total.to_vec()?, parts.to_vec()?, running.to_vec()?].concat();
        let exact: f64 = values.iter().map(|&value| f64::from(value)).sum();
        for sum in [found[0], found[1..4].iter().sum(), found[found.len() - 1]] {
            assert!((f64::from(sum) - exact).abs() < 1e-3, "{sum} is not {exact} on {}", name(&device));
        }
        assert!(*first.get_or_insert(bits(&found)) == bits(&found), "{}", name(&device));
    }
    Ok(())
}

#[test]
fn a_range_scans_on_a_stream_and_in_a_graph() -> Result<()> {
    for device in devices() {
        let (stream, ones) = (device.create_stream()?, device.upload(&[1_u32; 9000])?);
        let mut output = device.zeros(9000)?;
        let graph = stream.capture(|queue| {
            inclusive_scan(queue, &ones.slice(3..)?, &mut output.slice_mut(1..8998)?, Sum)
        })?;
        graph.launch()?;
        graph.launch()?;
        assert!(output.to_vec()?.into_iter().eq((0..8998).chain([0, 0])), "{device}");
    }
    Ok(())
}

#[test]
fn wrong_lengths_and_offsets_are_errors() -> Result<()> {
    for device in devices() {
        let (input, mut two) = (device.zeros::<u32>(5)?, device.zeros(2)?);
        assert_refused(reduce(&device, &input, &mut two, Sum), "`output` to have length 1, not 2");
        assert_refused(exclusive_scan(&device, &input, &mut two, Sum), "`output` to have length 5, not 2");
        let cases: [(&[u32], _); 3] =
            [(&[0, 5], "length 3, not 2"), (&[0, 4, 3], "segment 1 is 4..3"), (&[0, 1, 6], "1..6")];
        for (offsets, words) in cases {
            let queued = segmented_reduce(&device, &input, &device.upload(offsets)?, &mut two, Sum);
            assert_refused(queued.and_then(|()| device.sync()), words);
        }
    }
    Ok(())
}
