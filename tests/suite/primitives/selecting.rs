//! Compaction and histograms.

use isokern::Result;
use isokern::prelude::*;
use isokern_kernels::primitives::*;

use super::{assert_refused, devices_and_lengths, name, seeded};
use crate::support::devices;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Below(f32);

#[device]
impl Predicate<f32> for Below {
    fn keeps(&self, item: f32) -> bool {
        item < self.0
    }
}

#[device]
impl Predicate<float3> for Below {
    fn keeps(&self, item: float3) -> bool {
        item.y < self.0
    }
}

#[device]
impl Predicate<Matrix<f32, 8, 8>> for Below {
    fn keeps(&self, item: Matrix<f32, 8, 8>) -> bool {
        item[(7, 7)] < self.0
    }
}

fn test_compact<T: DeviceType + Default + PartialEq>(
    device: &Device,
    input: &[T],
    predicate: impl Predicate<T>,
) -> Result<()> {
    let (mut output, mut count) = (device.zeros(input.len())?, device.upload(&[99])?);
    compact(device, &device.upload(input)?, &mut output, &mut count, predicate)?;
    let mut expected: Vec<T> = input.iter().copied().filter(|&item| predicate.keeps(item)).collect();
    assert_eq!(count.to_vec()?, [expected.len() as u32], "{} on {}", input.len(), name(device));
    expected.resize(input.len(), T::default());
    assert!(output.to_vec()? == expected, "{} on {}", input.len(), name(device));
    Ok(())
}

#[test]
fn compaction_is_stable_at_any_length() -> Result<()> {
    for (device, len) in devices_and_lengths(3840) {
        test_compact(&device, &seeded(1, len, Philox::uniform), Below(0.4))?;
    }
    Ok(())
}

#[test]
fn compaction_keeps_none_some_or_all_of_a_struct() -> Result<()> {
    for (device, share) in devices().iter().flat_map(|device| [0.0, 0.5, 1.0].map(|share| (device, share))) {
        test_compact(device, &seeded(2, 2000, |it| float3(it.normal(), it.uniform(), 1.0)), Below(share))?;
    }
    Ok(())
}

#[test]
fn elements_too_large_for_shared_memory_compact() -> Result<()> {
    let input = seeded(5, 300, |random| Matrix::<f32, 8, 8>::identity() * random.uniform());
    devices().iter().try_for_each(|device| test_compact(device, &input, Below(0.5)))
}

fn test_histogram<T: DeviceType>(
    device: &Device,
    input: &[T],
    (bins, binning): (usize, impl Binning<T>),
    bin_of: impl Fn(T) -> f64,
) -> Result<()> {
    let (mut counts, mut expected) = (device.upload(&vec![99; bins])?, vec![0; bins]);
    histogram(device, &device.upload(input)?, &mut counts, binning)?;
    let inside = input.iter().map(|&item| bin_of(item)).filter(|bin| (0.0..bins as f64).contains(bin));
    inside.for_each(|bin| expected[bin as usize] += 1);
    assert!(counts.to_vec()? == expected, "{} in {bins} bins on {}", input.len(), name(device));
    Ok(())
}

#[test]
fn histograms_count_at_any_length() -> Result<()> {
    for (device, len) in devices_and_lengths(4096) {
        let input = seeded(3, len, |random| (random.next_u32() % 400) as i32 - 50);
        test_histogram(&device, &input, (300, ByValue), f64::from)?;
    }
    Ok(())
}

#[test]
fn even_bins_leave_out_what_is_outside() -> Result<()> {
    let mut input = seeded(4, 5000, |random| (random.normal() * 4096.0).round() / 4096.0);
    input.extend([-2.0, 2.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 2.0_f32.next_down()]);
    for (device, bins) in devices().iter().flat_map(|device| [0, 1, 4096, 8192].map(|bins| (device, bins))) {
        let bin_of = |item| (f64::from(item) + 2.0) / 4.0 * bins as f64;
        test_histogram(device, &input, (bins, EvenBins::new(-2.0, 2.0)?), bin_of)?;
    }
    for (low, high) in [(1.0, 1.0), (2.0, 1.0), (0.0, f32::INFINITY), (f32::NAN, 1.0), (-0.0, 0.0)] {
        assert_refused(EvenBins::new(low, high).map(drop), "finite range");
    }
    Ok(())
}

/// Puts a sample in the middle of each bin and at `low`, and others just outside.
macro_rules! test_range {
    ($device:expr, $real:ident, $range:expr) => {{
        let (low, high, bins): ($real, $real, usize) = $range;
        let middle = |bin: usize| {
            let share = (bin as f64 + 0.5) / bins as f64;
            (low as f64 * (1.0 - share) + high as f64 * share) as $real
        };
        let outside = [low.next_down(), high, high.next_up(), $real::NAN, -$real::NAN, $real::INFINITY];
        let input = Vec::from_iter((0..bins).map(middle).chain([low]).chain(outside));
        let mut counts = $device.zeros(bins)?;
        histogram($device, &$device.upload(&input)?, &mut counts, EvenBins::new(low, high)?)?;
        let wrong =
            counts.to_vec()?.into_iter().enumerate().find(|&(bin, count)| count != 1 + u32::from(bin == 0));
        assert_eq!(wrong, None, "{low:e}..{high:e} in {bins} bins on {}", name($device));
    }};
}

#[test]
fn even_bins_are_right_over_any_range() -> Result<()> {
    let least = f32::from_bits(1);
    for device in &devices() {
        for range in [
            (-1.5e9, 1.5e9, 100),
            (0.9, 1.1, 10),
            (0.0, 1.0, 7),
            (-1.0, 0.0, 7),
            (-0.5, 69_999.5, 70_000),
            (0.0, f32::MAX, 3),
            (f32::MIN, f32::MAX, 100),
            (f32::MIN, -3e38, 5000),
            (-1e-30, 1e30, 9),
            (0.0, 1e-36, 1000),
            (-200.0 * least, 200.0 * least, 100),
        ] {
            test_range!(device, f32, range);
        }
        if crate::support::has_f64(device) {
            for range in [
                (f64::MIN, f64::MAX, 100),
                (0.0, 1e-305, 1000),
                (-1e-320, 1e-320, 10),
                (1e300, 1.000001e300, 999),
            ] {
                test_range!(device, f64, range);
            }
        }
    }
    Ok(())
}

#[test]
fn even_bins_are_right_for_any_number_of_bins() -> Result<()> {
    #[kernel]
    fn bins_of(binning: EvenBins<f32>, count: u32, input: &[f32], bins: &mut Global<u32>) {
        let i = get_global_id(0);
        if i < bins.len() {
            bins[i] = binning.bin(input[i], count).unwrap();
        }
    }

    let (low, high) = (-3_000_001_i64, 13_000_000);
    let items = seeded(8, 2000, |random| low + i64::from(random.next_u32()) % (high - low));
    let input = Vec::from_iter(items.iter().map(|&item| item as f32));
    let binning = EvenBins::new(low as f32, high as f32)?;
    for count in [65_537, (high - low) as u32, (1 << 24) + 1, 3_000_000_019, u32::MAX] {
        let right =
            Vec::from_iter(items.iter().map(|item| ((item - low) * i64::from(count) / (high - low)) as u32));
        assert!(
            input.iter().map(|&item| binning.bin(item, count).unwrap()).eq(right.clone()),
            "{count} bins"
        );
        for device in devices() {
            let mut bins = device.zeros(input.len())?;
            bins_of::launch(
                &device,
                Grid::covering(input.len()),
                binning,
                count,
                &device.upload(&input)?,
                &mut bins,
            )?;
            assert!(bins.to_vec()? == right, "{count} bins on {}", name(&device));
        }
    }
    Ok(())
}

#[test]
fn an_edge_counts_in_the_upper_bin() -> Result<()> {
    #[kernel]
    fn own_bins(binning: EvenBins<f32>, input: &[f32], bins: &mut Global<u32>) {
        let i = get_global_id(0);
        bins[i] = binning.bin(input[i], bins.len() as u32).unwrap();
    }

    let input = Vec::from_iter((0..41).map(|i| i as f32));
    for device in devices() {
        let (binning, mut bins) = (EvenBins::new(0.0, 41.0)?, device.zeros(41)?);
        test_histogram(&device, &input, (41, binning), f64::from)?;
        own_bins::launch(&device, Grid::new(1, 41), binning, &device.upload(&input)?, &mut bins)?;
        assert!(bins.to_vec()?.into_iter().eq(0..41), "{device}");
    }
    for (bins, step) in (1..300).flat_map(|bins| [1, 3, 10, 49].map(|step| (bins, step))) {
        let edge = |k: u32| f64::from(k * step) - 70.0;
        let doubles = EvenBins::new(edge(0), edge(bins))?;
        let singles = EvenBins::new(edge(0) as f32, edge(bins) as f32)?;
        for k in 0..bins {
            assert_eq!([doubles.bin(edge(k), bins), singles.bin(edge(k) as f32, bins)], [Some(k); 2]);
        }
    }
    // Here the distance from the low end is rounded.
    for a in seeded(6, 2000, |random| random.uniform() + 0.01) {
        let binning = EvenBins::new(-a, a)?;
        assert_eq!([-a / 2.0, 0.0, a / 2.0].map(|edge| binning.bin(edge, 100)), [25, 50, 75].map(Some));
    }
    assert_eq!(EvenBins::new(0.0, 41.0)?.bin(5.0_f32.next_down(), 41), Some(4));
    Ok(())
}

#[test]
fn compaction_refuses_buffers_that_do_not_fit() -> Result<()> {
    for device in devices() {
        let (input, mut output) = (device.zeros::<f32>(5)?, device.zeros(4)?);
        assert_refused(compact(&device, &input, &mut output, &mut device.zeros(0)?, Below(1.0)), "`count`");
        let queued = compact(&device, &input, &mut output, &mut device.zeros(1)?, Below(1.0));
        assert_refused(queued.and_then(|()| device.sync()), "`output` has length 4");
    }
    Ok(())
}
