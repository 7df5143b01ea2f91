//! `num_complex::Complex`, against the crate's own results.

use isokern::prelude::*;
use isokern::{DeviceOptions, MathMode, Result};
use num_complex::{Complex, Complex32};

use crate::support::{devices, devices_with, has_f64};

/// Every pair of these is a number that the functions are tried on.
const PARTS: [f64; 9] = [0.0, -0.0, 1.0, -1.0, 0.3, -0.7, 2.5, -4.0, 9.0];

/// Makes a test that computes each expression on every device, and on the host with the crate.
macro_rules! agreement {
    ($test:ident, $real:ident, $parts:expr, within $ulp:literal, |$z:ident, $w:ident| [$($value:expr),* $(,)?]) => {
        #[test]
        fn $test() -> Result<()> {
            const TEXTS: &[&str] = &[$(stringify!($value)),*];
            type Results = [Complex<$real>; TEXTS.len()];

            #[device]
            #[allow(clippy::op_ref, unused_variables)]
            fn all($z: Complex<$real>, $w: Complex<$real>) -> Results {
                [$($value),*]
            }

            #[kernel]
            fn apply(numbers: &[Complex<$real>], other: Complex<$real>, results: &mut Global<Results>) {
                let i = get_global_id(0);
                results[i] = all(numbers[i], other);
            }

            let numbers = $parts.map(|re| $parts.map(|im| Complex::new(re as $real, im as $real))).concat();
            let other = Complex::new(0.6, -1.1);
            let math = if $ulp == 0.0 { MathMode::Strict } else { MathMode::Precise };
            let devices = devices_with(&DeviceOptions::default().math(math));
            for device in devices.iter().filter(|it| size_of::<$real>() == 4 || has_f64(it)) {
                let mut results = device.uninit(numbers.len())?;
                apply::launch(device, Grid::new(numbers.len(), 1), &device.upload(&numbers)?, other, &mut results)?;
                for (&z, results) in numbers.iter().zip(results.to_vec()?) {
                    for ((text, found), wanted) in TEXTS.iter().zip(results).zip(all(z, other)) {
                        let size = if wanted.is_finite() { wanted.norm().max(1.0) } else { 1.0 };
                        let agree = |a: $real, b: $real| {
                            a.to_bits() == b.to_bits()
                                || (a.is_nan() && b.is_nan())
                                || (a - b).abs() < $ulp * <$real>::EPSILON * size
                        };
                        let agrees = agree(found.re, wanted.re) && agree(found.im, wanted.im);
                        assert!(agrees, "{device}: {text} at {z:?} is {found:?}, not {wanted:?}");
                    }
                }
            }
            Ok(())
        }
    };
}

macro_rules! in_precision {
    ($($module:ident: $real:ident),*) => {$(
        mod $module {
            use super::*;

            agreement!(arithmetic_has_the_same_bits, $real, PARTS, within 0.0, |z, w| [
                z + w, z - w, z * w, z / w, w / z, -z, &z * &w, -&w,
                z + 2.0, z - w.re, z * 0.3, z / w.im, w.re + z, w.re - z, w.im * z, w.im / z,
                { let mut a = z; a += w; a *= w; a -= z; a /= w; a },
                { let mut a = z; a += 1.5; a *= w.re; a -= 0.1; a /= w.im; a },
                z.conj(), z.inv(), z.scale(0.3), z.unscale(0.3), z.powu(0), z.powu(11), z.powi(-6),
                Complex::new(z.norm_sqr(), z.l1_norm()), Complex::from(z.im), z.re.into(),
                Complex::i(), Complex::<$real>::I * z, Complex::default(),
                [z, w, z].iter().sum(), [z, w, w].into_iter().product(),
                if z == Complex::new(1.0, -1.0) || z.is_normal() { z } else { w },
            ]);

            agreement!(functions_agree, $real, PARTS, within 24.0, |z, w| [
                Complex::new(z.norm(), z.arg()), Complex::from_polar(z.to_polar().0, w.re), Complex::cis(z.re),
                z.finv(), z.fdiv(w), z.exp(), z.exp2(), z.expf(3.0), z.ln(), z.log(3.0), z.log2(), z.log10(),
                z.sqrt(), z.cbrt(), z.powf(1.7), z.powf(0.0), z.powc(w), z.sin(), z.cos(), z.tan(), z.sinh(),
                z.cosh(), z.tanh(),
            ]);

            // Their formulas cancel, which magnifies the last bit of a square root.
            agreement!(inverse_functions_agree, $real, PARTS, within 1000.0, |z, w| [
                z.asin(), z.acos(), z.atan(), z.asinh(), z.acosh(), z.atanh(),
            ]);

            agreement!(infinities_agree, $real, [0.0, -2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN], within 4.0, |z, w| [
                z.exp(), z.powu(1),
                Complex::new(z.is_nan() as u8 as $real, (2 * z.is_finite() as u8 + z.is_infinite() as u8) as $real),
            ]);
        }
    )*};
}

in_precision!(single: f32, double: f64);

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Sample {
    gain: Complex32,
    raw: Complex<i16>,
}

#[kernel(block = 32)]
fn demodulate(samples: &[Sample], amplitudes: &mut Global<Complex32>) {
    let Sample { gain, raw: Complex { re, im } } = samples[get_global_id(0)];
    let total = block::sum(gain * Complex32::new(re as f32, im as f32));
    amplitudes[get_global_id(0)] += total;
}

#[test]
fn they_lie_in_structs_and_a_block_sums_them() -> Result<()> {
    let samples = Vec::from_iter((0..32).map(|i| Sample { gain: Complex::I, raw: Complex::new(i, 2) }));
    for device in devices() {
        let mut amplitudes = device.upload(&[Complex32::ONE; 32])?;
        demodulate::launch(&device, Grid::new(1, 32), &device.upload(&samples)?, &mut amplitudes)?;
        assert_eq!(amplitudes.to_vec()?, [Complex::new(-63.0, 496.0); 32], "{device}");
    }
    Ok(())
}

refusals! {
    of Complex<i32>;
    arithmetic_on_integer_parts_is_refused: "`Complex` runs on the host only", |values| {
        values[0] = values[0] * values[1];
    }
}
