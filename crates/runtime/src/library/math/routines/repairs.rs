//! Correctly rounded `/` and `sqrt`, for hardware that lacks them.
//!
//! The hardware's result serves only as a guess, which may be off by 16 ulp of an `f32`. In the usual range, a fused
//! operation gives the remainder of the guess, and that gives a correction. If the correction rounds alike when it is
//! taken a little smaller and a little larger, the result is right.
//!
//! Otherwise, wrapping integer arithmetic finds the exact remainder, which is small, and that decides the last bits.

use super::bits::{
    EXPONENT_BITS, FRACTION, FRACTION_BITS, INFINITY, IS_DOUBLE, NAN, ONE, ROUNDER, SIGN, UNIT, WIDTH,
    is_positive_finite, magnitude, mantissa, pack, power_of_two, rounded_integer, scale_normal, sign, unpack,
};
use super::fused::Fused;
use super::{Bits, Real, SignedBits};
use crate::device;
use crate::library::float::InverseSqrt;
use crate::library::hardware;

/// The share by which a correction may be wrong. About twice that share of all operands is left to integers.
const MARGIN: Real = 1.0 / 65_536.0;
/// From here up, a remainder that underflows is too small to change the result.
const LEAST: Real = Real::MIN_POSITIVE * (8 * UNIT) as Real;

/// Guesses are made in `f32`. For `f64`, NVIDIA's Vulkan driver calls a subroutine, and can lose values
/// across the call.
#[device(inline)]
pub fn guess_reciprocal(x: Real) -> Real {
    hardware::divide(1.0, x as f32) as Real
}

/// Makes a guess at `1 / x` that is as good as an `f32` about as good as a `Real`.
#[device(inline)]
pub fn refine_reciprocal(x: Real, guess: Real) -> Real {
    if !IS_DOUBLE {
        return guess;
    }
    let error = 1.0 - x * guess;
    guess + guess * (error + error * error)
}

/// The integer nearest to `remainder * factor`, where both integers are in two's complement.
#[device(inline)]
pub fn nearest_multiple(remainder: Bits, factor: Real) -> Bits {
    rounded_integer(remainder as SignedBits as Real * factor + ROUNDER)
}

/// A float near the range from 1 to 2, in units of the last place of that range.
#[device(inline)]
fn fixed_point(x: Real) -> Bits {
    (x.to_bits().clamp(ONE, ONE | FRACTION) & FRACTION) | UNIT
}

/// `|x|`, scaled by a power of two to lie between 1 and 2.
#[device(inline)]
pub fn mantissa_of(x: Real) -> Real {
    mantissa(unpack(magnitude(x)).0)
}

/// A guess at `1 / x`. A driver's own division would spend more on the subnormals, which do not matter here.
#[device(inline)]
fn quick_reciprocal(x: Real) -> Real {
    let root = hardware::call::<InverseSqrt, _>((x as f32).abs(), 0.0);
    // Where `fma` would read it as zero, it must be zero.
    hardware::fma(root.copysign(x as f32), root, -0.0) as Real
}

/// `guess + remainder * factor * scale`, and whether the factor's error cannot change it. That is false for a NaN.
#[device(inline)]
fn corrected(guess: Real, remainder: Real, factor: Real, scale: Real) -> (Real, bool) {
    let low = remainder.fused(factor * (scale - scale * MARGIN), guess);
    (low, low == remainder.fused(factor * (scale + scale * MARGIN), guess))
}

#[device(inline = never)]
pub fn divide(a: Real, b: Real) -> Real {
    let (quotient, is_right) = usual_quotient(a, b, quick_reciprocal(b));
    if hardware::fuses() && is_right {
        quotient
    } else {
        divide_from_guess(a, b, guess_reciprocal(mantissa_of(b)))
    }
}

/// `a / b` and whether that is correctly rounded, given a guess at `1 / b`.
#[device(inline)]
pub fn usual_quotient(a: Real, b: Real, guess: Real) -> (Real, bool) {
    let reciprocal = refine_reciprocal(b, guess);
    let rough = a * reciprocal;
    let (quotient, is_certain) = corrected(rough, rough.fused(-b, a), reciprocal, 1.0);
    // Zero is too common to be left out, and its correction may have changed its sign.
    (
        quotient.copysign(rough),
        is_certain & ((a.abs() >= LEAST) & (rough.abs() >= LEAST) | (magnitude(a) == 0)),
    )
}

/// `a / b`, given a guess at the reciprocal of the mantissa of `b`.
#[device(inline)]
pub fn divide_from_guess(a: Real, b: Real, guess: Real) -> Real {
    let (a_bits, b_bits) = (magnitude(a), magnitude(b));
    let (dividend, a_exponent) = unpack(a_bits);
    let (divisor, b_exponent) = unpack(b_bits);
    let reciprocal = refine_reciprocal(mantissa(divisor), guess);

    // Doubling the smaller dividend puts the quotient between 1 and 2.
    let doubled = (dividend < divisor) as i32;
    let quotient = fixed_point(scale_normal(mantissa(dividend), doubled) * reciprocal);
    let remainder =
        (dividend << (FRACTION_BITS + doubled as u32)).wrapping_sub(quotient.wrapping_mul(divisor));

    // One more bit of the quotient, and a remainder of less than the divisor.
    let step = nearest_multiple(remainder, reciprocal * power_of_two(1 - FRACTION_BITS as i32));
    let remainder = (remainder << 1).wrapping_sub(step.wrapping_mul(divisor));
    let quotient = (quotient << 1).wrapping_add(step).wrapping_sub(remainder >> (WIDTH - 1));
    let digits = (quotient << (EXPONENT_BITS - 2)) | (remainder != 0) as Bits;

    let bits = if is_positive_finite(a_bits) && is_positive_finite(b_bits) {
        pack(digits, a_exponent - b_exponent - doubled)
    } else if a_bits == b_bits || a_bits.max(b_bits) > INFINITY {
        NAN
    } else if a_bits > b_bits {
        INFINITY
    } else {
        0
    };
    Real::from_bits(bits | (sign(a) ^ sign(b)))
}

/// `|x|`, scaled by a power of four to lie between 1 and 4.
#[device(inline)]
pub fn radicand(x: Real) -> Real {
    let (significand, exponent) = unpack(magnitude(x));
    scale_normal(mantissa(significand), exponent & 1)
}

#[device(inline = never)]
pub fn sqrt(x: Real) -> Real {
    let (root, is_right) = usual_root(x, hardware::call::<InverseSqrt, _>(x as f32, 0.0) as Real);
    if hardware::fuses() && is_right {
        root
    } else if magnitude(x) == 0 {
        x
    } else {
        let guess = hardware::sqrt(radicand(x) as f32) as Real;
        sqrt_from_guess(x, guess, guess_reciprocal(guess))
    }
}

/// `sqrt(x)` and whether that is correctly rounded, given a guess at its reciprocal.
#[device(inline)]
pub fn usual_root(x: Real, guess: Real) -> (Real, bool) {
    let error = 1.0 - x * guess * guess;
    let reciprocal = if IS_DOUBLE { guess + guess * error * (0.5 + 0.375 * error) } else { guess };
    let rough = x * reciprocal;
    let (root, is_certain) = corrected(rough, rough.fused(-rough, x), reciprocal, 0.5);
    // An `f64` beyond the range of `f32` gets a guess of zero.
    (root, is_certain & (x >= LEAST) & (!IS_DOUBLE || rough > 0.0))
}

/// `sqrt(x)`, given guesses at the root of its [`radicand`] and at the reciprocal of that root.
#[device(inline)]
pub fn sqrt_from_guess(x: Real, guess: Real, reciprocal: Real) -> Real {
    let (significand, exponent) = unpack(magnitude(x));
    let mut root = guess;
    if IS_DOUBLE {
        root += (radicand(x) - root * root) * (0.5 * reciprocal);
        root += (radicand(x) - root * root) * (0.5 * reciprocal);
    }
    let root = fixed_point(root);
    let square = significand << (FRACTION_BITS + (exponent & 1) as u32);
    let remainder = square.wrapping_sub(root.wrapping_mul(root));

    // One more bit of the root, rounded down. It decides alone, since no root lies on a tie.
    let step = nearest_multiple(remainder, reciprocal * power_of_two(-(FRACTION_BITS as i32)));
    let root = (root << 1).wrapping_add(step);
    let remainder = (square << 2).wrapping_sub(root.wrapping_mul(root));
    let rounded = (root + 1 - (remainder >> (WIDTH - 1))) >> 1;

    if is_positive_finite(x.to_bits()) {
        scale_normal(Real::from_bits(rounded + (ONE - UNIT)), exponent >> 1)
    } else if x.to_bits() > SIGN {
        Real::from_bits(NAN)
    } else {
        x
    }
}
