//! The warp, block and device-wide primitives, against std on seeded inputs.

mod atomics;
mod block;
mod matrix;
mod random;
mod warp;

use isokern::{Device, DeviceOptions, MathMode, Philox};

use crate::support;

/// Every backend, with `check` at three warp widths.
fn devices_with(options: DeviceOptions) -> Vec<Device> {
    let mut devices = support::devices_with(&options);
    for width in [8, 64] {
        devices
            .push(Device::open_with("check", &options.clone().warp_size(width).seed(width.into())).unwrap());
    }
    devices
}

fn devices() -> Vec<Device> {
    devices_with(DeviceOptions::default())
}

fn strict_devices() -> Vec<Device> {
    devices_with(DeviceOptions::default().math(MathMode::Strict))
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
