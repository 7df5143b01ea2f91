//! Arithmetic for a driver that flushes subnormals. The hardware's result stands unless flushing may have changed it.
//! Then the operands are lifted into the normal range, and the result is lowered again on its bits.

use super::bits::{FRACTION_BITS, INFINITY, SIGN, UNIT, WIDTH, flip, magnitude, scale_normal, sign};
use super::fused::soft_fma;
use super::{Bits, Real};
use crate::device;
use crate::library::hardware;

/// By how many doublings operands are lifted.
const LIFT: i32 = WIDTH as i32;
/// The least normal float, lifted. The floats from here to twice as far are spaced like lifted subnormals.
const LIFTED_LEAST: Real = Real::from_bits((1 + WIDTH as Bits) << FRACTION_BITS);

/// `|x|`, lifted.
#[device(inline)]
fn lifted(x: Real) -> Real {
    let raised = scale_normal(Real::from_bits(magnitude(x)), LIFT);
    let of_subnormal = (raised - 0.5 * LIFTED_LEAST) * 2.0;
    if magnitude(x) < UNIT { of_subnormal } else { raised }
}

/// Undoes the lifting of `|x|`. If the result is subnormal, its digits are taken from `beside_least`, which is `|x| + LIFTED_LEAST`.
#[device(inline)]
fn lowered(x: Real, beside_least: Real) -> Real {
    let normal = Real::from_bits(magnitude(x)) * (Real::MIN_POSITIVE / LIFTED_LEAST);
    let subnormal = Real::from_bits(beside_least.to_bits().wrapping_sub(LIFTED_LEAST.to_bits()));
    if magnitude(x) < LIFTED_LEAST.to_bits() { subnormal } else { normal }
}

#[device(inline = never)]
pub fn add(a: Real, b: Real) -> Real {
    // Beside a larger term a subnormal is lost in rounding, and what is left of a cancellation is normal.
    if (a.to_bits() | b.to_bits()) & !SIGN >= (WIDTH as Bits) << FRACTION_BITS {
        return a + b;
    }
    let sum = flip(lifted(a), sign(a)) + flip(lifted(b), sign(b));
    flip(lowered(sum, Real::from_bits(magnitude(sum)) + LIFTED_LEAST), sign(sum))
}

#[device(inline = never)]
pub fn multiply(a: Real, b: Real) -> Real {
    let product = a * b;
    // Flushing gives zero, or with an infinite factor NaN.
    if magnitude(product).wrapping_sub(UNIT) <= INFINITY - UNIT {
        return product;
    }
    if !hardware::fuses() {
        return soft_fma(a, b, -0.0);
    }
    let (small, large) = (magnitude(a).min(magnitude(b)), magnitude(a).max(magnitude(b)));
    let (small, large) = (lifted(Real::from_bits(small)), Real::from_bits(large));
    flip(lowered(small * large, hardware::fma(small, large, LIFTED_LEAST)), sign(a) ^ sign(b))
}

/// `x`, or for a subnormal a normal float that rounds to the same integer.
#[device(inline)]
fn unflushable(x: Real) -> Real {
    Real::from_bits(x.to_bits() | if magnitude(x).wrapping_sub(1) < UNIT { UNIT } else { 0 })
}

#[device(inline = never)]
pub fn floor(x: Real) -> Real {
    hardware::floor(unflushable(x))
}

#[device(inline = never)]
pub fn ceil(x: Real) -> Real {
    hardware::ceil(unflushable(x))
}
