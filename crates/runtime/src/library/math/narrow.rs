//! Conversions between widths of floats. Those to and from the bits of `f16` and `bf16` have the results of the `half` crate.

use crate::device;

/// `value / 2^count` for a count from 1 to 31, rounded to nearest with ties to even.
#[device(inline)]
fn round_off(value: u32, count: u32) -> u32 {
    (value + (1 << (count - 1)) - 1 + ((value >> count) & 1)) >> count
}

/// Rounds a float without its sign to a narrower format, given the fraction bits and the exponent
/// bias of each. A NaN stays one, and becomes quiet.
#[device(inline)]
fn narrow(magnitude: u32, is_nan: bool, from: (u32, u32), to: (u32, u32)) -> u32 {
    let dropped = from.0 - to.0;
    let infinity = (2 * to.1 + 1) << to.0;
    if is_nan {
        return infinity | (1 << (to.0 - 1)) | ((magnitude >> dropped) & ((1 << to.0) - 1));
    }
    // What the result's subnormals lack in exponent, they are shifted by.
    let exponent = magnitude >> from.0;
    let least_normal = from.1 - to.1 + 1;
    let lowered = exponent.min(least_normal).max(1);
    let shift = (dropped + least_normal - lowered).min(31);
    round_off(magnitude - ((lowered - 1) << from.0), shift).min(infinity)
}

#[device(inline)]
pub fn half_to_f32(bits: u16) -> f32 {
    let magnitude = bits as u32 & 0x7fff;
    let widened = if magnitude < 0x400 {
        (magnitude as f32 * (1.0 / 16_777_216.0)).to_bits()
    } else if magnitude < 0x7c00 {
        (magnitude << 13) + ((127 - 15) << 23)
    } else {
        (magnitude << 13) | if magnitude == 0x7c00 { 0x7f80_0000 } else { 0x7fc0_0000 }
    };
    f32::from_bits(widened | ((bits as u32 & 0x8000) << 16))
}

#[device(inline)]
pub fn f32_to_half(x: f32) -> u16 {
    let magnitude = x.to_bits() & 0x7fff_ffff;
    let narrowed = narrow(magnitude, magnitude > 0x7f80_0000, (23, 127), (10, 15));
    (narrowed | ((x.to_bits() >> 16) & 0x8000)) as u16
}

/// Rounds twice, as `half` does on x86-64.
#[device(inline)]
pub fn f64_to_half(x: f64) -> u16 {
    f32_to_half(x as f32)
}

#[device(inline)]
pub fn bf16_to_f32(bits: u16) -> f32 {
    let quiet = if bits & 0x7fff > 0x7f80 { 0x40 } else { 0 };
    f32::from_bits((bits as u32 | quiet) << 16)
}

#[device(inline)]
pub fn f32_to_bf16(x: f32) -> u16 {
    let bits = x.to_bits();
    (if bits & 0x7fff_ffff > 0x7f80_0000 { (bits >> 16) | 0x40 } else { round_off(bits, 16) }) as u16
}

/// Ignores the low 32 bits of a number, as `half` does.
#[device(inline)]
pub fn f64_to_bf16(x: f64) -> u16 {
    let high = (x.to_bits() >> 32) as u32;
    let is_nan = x.to_bits() << 1 > f64::INFINITY.to_bits() << 1;
    let narrowed = narrow(high & 0x7fff_ffff, is_nan, (20, 1023), (7, 127));
    (narrowed | ((high >> 16) & 0x8000)) as u16
}

/// The least subnormal `f32`.
const LEAST_SINGLE: f64 = f32::from_bits(1) as f64;

/// `x as f64`, for a driver that flushes subnormals.
#[device(inline = never)]
pub fn f32_to_f64(x: f32) -> f64 {
    let magnitude = x.to_bits() & 0x7fff_ffff;
    let widened =
        if magnitude < f32::MIN_POSITIVE.to_bits() { magnitude as f64 * LEAST_SINGLE } else { x as f64 };
    f64::from_bits(widened.to_bits() | ((x.to_bits() >> 31) as u64) << 63)
}

/// `x as f32`, likewise.
#[device(inline = never)]
pub fn f64_to_f32(x: f64) -> f32 {
    /// A sum with this is rounded to a multiple of `LEAST_SINGLE`, which it holds in its low bits.
    const ROUNDER: f64 = LEAST_SINGLE / f64::EPSILON;
    let magnitude = x.to_bits() << 1 >> 1;
    let subnormal =
        (f64::from_bits(magnitude) + ROUNDER).to_bits() as u32 | ((x.to_bits() >> 63) as u32) << 31;
    if magnitude < (f32::MIN_POSITIVE as f64).to_bits() { f32::from_bits(subnormal) } else { x as f32 }
}
