//! The remainder of a float division, which is always exact.

use super::bits::{
    EXPONENT_BITS, FRACTION_BITS, INFINITY, NAN, SIGN, is_positive_finite, magnitude, mantissa, pack,
    power_of_two, sign, unpack,
};
use super::repairs::{guess_reciprocal, mantissa_of, nearest_multiple, refine_reciprocal};
use super::{Bits, Real};
use crate::device;

/// How many bits of the quotient an inexact reciprocal gives to within one.
const BITS_PER_STEP: i32 = FRACTION_BITS as i32 - 8;

/// Rust's `a % b`. It loops at most 19 times for `f32`, and 48 times for `f64`.
#[device]
pub fn fmod(a: Real, b: Real) -> Real {
    fmod_from_guess(a, b, guess_reciprocal(mantissa_of(b)))
}

/// `a % b`, given a guess at the reciprocal of the mantissa of `b`.
#[device(inline)]
pub fn fmod_from_guess(a: Real, b: Real, guess: Real) -> Real {
    let (a_bits, b_bits) = (magnitude(a), magnitude(b));
    if a_bits >= INFINITY || !is_positive_finite(b_bits) || a_bits < b_bits {
        let is_invalid = a_bits >= INFINITY || b_bits == 0 || b_bits > INFINITY;
        return if is_invalid { Real::from_bits(NAN) } else { a };
    }
    let (dividend, a_exponent) = unpack(a_bits);
    let (divisor, b_exponent) = unpack(b_bits);
    let reciprocal = refine_reciprocal(mantissa(divisor), guess);

    // Long division with signed remainders, each smaller than the divisor.
    let mut remainder = dividend.wrapping_sub(divisor);
    let mut gap = a_exponent - b_exponent;
    while gap > 0 {
        let shift = gap.min(BITS_PER_STEP);
        let quotient = nearest_multiple(remainder, reciprocal * power_of_two(shift - FRACTION_BITS as i32));
        remainder = (remainder << shift).wrapping_sub(quotient.wrapping_mul(divisor));
        gap -= shift;
    }
    let remainder: Bits = if remainder >= SIGN { remainder.wrapping_add(divisor) } else { remainder };

    let zeros = remainder.leading_zeros();
    let bits = pack(remainder << (zeros - 1), b_exponent + EXPONENT_BITS as i32 - zeros as i32);
    Real::from_bits(if remainder == 0 { 0 } else { bits } | sign(a))
}
