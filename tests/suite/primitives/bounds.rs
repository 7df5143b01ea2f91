//! Generic code over the library needs only promised names.

use std::ops::Add;

use isokern::prelude::*;
use isokern::{Real, Result, Value};
use isokern_kernels::primitives::{self, Key, Number, Sum};

#[device]
fn twice_the_total<T: Value + Add<Output = T>>(value: T) -> T {
    block::sum(value) + block::broadcast(block::inclusive_sum(value), block::size() - 1)
}

#[kernel]
fn totals<T: DeviceType + Add<Output = T>>(values: &mut Global<T>) {
    let thread = get_local_id(0);
    assert!(twice_the_total(thread) == 6);
    values[thread] = twice_the_total(values[thread]);
}

fn total_and_scan<T: Key + Number + Add<Output = T>>(device: &Device, values: &[T]) -> Result<Vec<T>> {
    let (mut values, mut scanned) = (device.upload(values)?, device.zeros(values.len())?);
    totals::launch(device, Grid::new(1, 3), &mut values)?;
    primitives::inclusive_scan(device, &values, &mut scanned, Sum)?;
    scanned.to_vec()
}

#[isokern::test]
fn promised_traits_imply_the_hidden_ones(device: &Device) -> Result<()> {
    assert_eq!(total_and_scan(device, &[1_u32, 2, 3])?, [12, 24, 36]);
    Ok(())
}

#[device]
fn methods_of<T: Real>(x: T, y: T) -> [T; 5] {
    [(x * x + y * y).sqrt(), x.abs(), x.min(y), T::max(x, y), x.mul_add(y, T::ONE)]
}

#[isokern::test]
fn reals_have_the_common_methods(device: &Device) -> Result<()> {
    #[kernel]
    fn apply<T: Real>(x: T, y: T, out: &mut Global<[T; 5]>) {
        out[0] = methods_of(x, y);
    }

    let (expected, mut out) = ([5.0_f32, 3.0, -3.0, 4.0, -11.0], device.zeros(1)?);
    apply::launch(device, Grid::new(1, 1), -3.0_f32, 4.0, &mut out)?;
    assert_eq!(out.to_vec()?, [expected]);
    assert_eq!(methods_of(-3.0, 4.0), expected.map(f64::from));
    Ok(())
}

#[device]
fn functions_of<T: Real>(mut x: T) -> [T; 6] {
    x *= T::from_f64(0.25);
    x += x;
    let (sin, cos) = x.sin_cos();
    [sin / cos - x.tan(), x.exp().ln(), x.powi(3), x.atan2(T::ONE), x.clamp(T::ZERO, T::ONE), x.ceil()]
}

#[isokern::test]
fn reals_have_constants_and_transcendental_functions(device: &Device) -> Result<()> {
    #[kernel]
    fn apply<T: Real>(x: T, out: &mut Global<[T; 6]>) {
        out[0] = functions_of(x);
    }

    let mut out = device.zeros(1)?;
    apply::launch(device, Grid::new(1, 1), 1.0_f32, &mut out)?;
    let expected = [0.0, 0.5, 0.125, 0.5_f32.atan(), 0.5, 1.0];
    let found = out.to_vec()?[0];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6), "{found:?}");
    Ok(())
}

#[isokern::test]
fn reals_add_up_and_convert(device: &Device) -> Result<()> {
    #[kernel]
    fn summarise<T: Real>(x: &[T], out: &mut Global<f32>) {
        let mean = x.iter().sum::<T>() / T::from_usize(x.len());
        let squares: T = x.iter().map(|&x| x * x).sum();
        let summary = [mean, squares % T::from_f64(4.0), x.iter().product(), T::PI.signum()];
        out.copy_from_slice(&summary.map(T::to_f32));
        out[3] += out.first().unwrap() - out.last().unwrap();
    }

    let mut out = device.zeros(4)?;
    summarise::launch(device, Grid::new(1, 1), &device.upload(&[1.0_f32, -2.0, 10.0])?, &mut out)?;
    assert_eq!(out.to_vec()?, [3.0, 1.0, -20.0, 3.0]);
    Ok(())
}

#[device]
fn by_reference<T: Real>(values: &[T; 2]) -> [T; 10] {
    let (mut x, y) = (values[0], &values[1]);
    let plain = [x - y, x / y, x % y, x.rem_euclid(*y), x.fract(), x.round_ties_even()];
    x -= y;
    x *= y;
    let limits = [T::MAX.min(T::NAN), T::MIN.max(T::NEG_INFINITY)];
    [
        plain[0],
        plain[1],
        plain[2],
        plain[3],
        plain[4],
        plain[5],
        x,
        limits[0],
        limits[1],
        x.fract().exp_m1().atanh(),
    ]
}

#[isokern::test]
fn reals_have_limits_and_take_references(device: &Device) -> Result<()> {
    #[kernel]
    fn apply<T: Real>(values: &[T; 2], out: &mut Global<[T; 10]>) {
        out[0] = by_reference(values);
    }

    let mut out = device.zeros(1)?;
    apply::launch(device, Grid::new(1, 1), &[-2.5_f32, 2.0], &mut out)?;
    assert_eq!(out.to_vec()?, [[-4.5, -1.25, -0.5, 1.5, -0.5, -2.0, -9.0, f32::MAX, f32::MIN, 0.0]]);
    Ok(())
}
