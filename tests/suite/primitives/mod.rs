//! The warp, block and device-wide primitives, against std on seeded inputs.

#![allow(clippy::redundant_closure, reason = "a kernel passes a function as a closure")]

mod absent;
mod atomics;
mod block;
mod bounds;
mod faults;
mod matrix;
mod ordering;
mod random;
mod selecting;
mod sorting;
mod totals;
mod warp;

use isokern::{Backend, Device, DeviceOptions, MathMode, Philox, Result};

use crate::support;

/// Every backend, and `check` at more warp widths.
fn devices_with(options: DeviceOptions, widths: impl IntoIterator<Item = u32>) -> Vec<Device> {
    let check = |width| Device::open_with("check", &options.clone().warp_size(width).seed(width.into()));
    support::devices_with(&options)
        .into_iter()
        .chain(widths.into_iter().map(|it| check(it).unwrap()))
        .collect()
}

fn devices() -> Vec<Device> {
    devices_with(DeviceOptions::default(), [8, 24, 63, 64])
}

fn devices_at_every_width() -> Vec<Device> {
    devices_with(DeviceOptions::default(), 1..=64)
}

fn strict_devices() -> Vec<Device> {
    devices_with(DeviceOptions::default().math(MathMode::Strict), [1, 3, 8, 24, 64])
}

/// Names a device in a failure.
fn name(device: &Device) -> String {
    format!("{device} with warps of {}", device.info().warp_size)
}

fn seeded<T>(seed: usize, len: usize, mut draw: impl FnMut(&mut Philox) -> T) -> Vec<T> {
    let mut random = Philox::new(seed as u64, len as u64);
    (0..len).map(|_| draw(&mut random)).collect()
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// Composes two maps `x ↦ a * x + b`: associative, but not commutative.
#[isokern::device]
fn compose(first: [u32; 2], then: [u32; 2]) -> [u32; 2] {
    [first[0].wrapping_mul(then[0]), first[1].wrapping_mul(then[0]).wrapping_add(then[1])]
}

fn any_map(random: &mut Philox) -> [u32; 2] {
    [random.next_u32() | 1, random.next_u32()]
}

/// Each device with lengths around the ends of its tiles. The interpreter gets the shorter ones.
fn devices_and_lengths(tile: usize) -> Vec<(Device, usize)> {
    let with_lengths = |device: Device| {
        let long = match device.info().backend {
            _ if device.info().is_hardware_gpu => vec![64 * tile, 3_000_017],
            Backend::Check => vec![],
            _ => vec![20_011],
        };
        [0, 1, 257, tile, 2 * tile + 1].into_iter().chain(long).map(move |len| (device.clone(), len))
    };
    devices().into_iter().flat_map(with_lengths).collect()
}

/// Offsets of empty, short and long segments, which leave out both ends of `0..len`.
fn segment_offsets(len: usize) -> Vec<u32> {
    let mut random = Philox::new(9, len as u64);
    let next =
        |&offset: &u32| Some(offset + (random.uniform().powi(40) * 1500.0 + 2.0 * random.uniform()) as u32);
    std::iter::successors(Some(len.min(3) as u32), next)
        .take_while(|&offset| offset as usize <= len)
        .collect()
}

fn assert_refused(outcome: Result<()>, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains(words), "{error}");
}
