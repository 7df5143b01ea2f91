//! Takes floats apart and puts them together with integer operations, which never flush a subnormal.

use super::{Bits, Real};
use crate::device;

pub const WIDTH: u32 = Bits::BITS;
pub const FRACTION_BITS: u32 = Real::MANTISSA_DIGITS - 1;
pub const EXPONENT_BITS: u32 = WIDTH - 1 - FRACTION_BITS;
pub const BIAS: i32 = Real::MAX_EXP - 1;
pub const IS_DOUBLE: bool = WIDTH == 64;

pub const SIGN: Bits = 1 << (WIDTH - 1);
/// The leading bit of a significand, and the bits of the least normal float.
pub const UNIT: Bits = 1 << FRACTION_BITS;
pub const FRACTION: Bits = UNIT - 1;
pub const ONE: Bits = (BIAS as Bits) << FRACTION_BITS;
pub const INFINITY: Bits = Real::INFINITY.to_bits();
pub const NAN: Bits = INFINITY | (UNIT >> 1);

/// Adding this to a small float rounds it to an integer, which is left in the low bits of the sum.
/// GPUs convert between floats and integers at a fraction of the rate at which they add.
pub const ROUNDER: Real = (UNIT + UNIT / 2) as Real;

/// The bits of `|x|`, which are in the same order as the values, with NaN last.
#[device(inline)]
pub fn magnitude(x: Real) -> Bits {
    x.to_bits() & !SIGN
}

#[device(inline)]
pub fn sign(x: Real) -> Bits {
    x.to_bits() & SIGN
}

/// `x`, negated if `sign` is [`SIGN`].
#[device(inline)]
pub fn flip(x: Real, sign: Bits) -> Real {
    Real::from_bits(x.to_bits() ^ sign)
}

/// Whether `|x| < limit`. False for a NaN.
#[device(inline)]
pub fn is_below(x: Real, limit: Real) -> bool {
    magnitude(x) < limit.to_bits()
}

/// Whether `x` is so small that a function `x + O(x²)` rounds to it.
#[device(inline)]
pub fn is_tiny(x: Real) -> bool {
    is_below(x, Real::EPSILON * 0.25)
}

#[device(inline)]
pub fn is_nan(x: Real) -> bool {
    magnitude(x) > INFINITY
}

/// Whether `bits` are those of a positive, finite float.
#[device(inline)]
pub fn is_positive_finite(bits: Bits) -> bool {
    bits.wrapping_sub(1) < INFINITY - 1
}

/// `2^exponent`, which must be normal.
#[device(inline)]
pub fn power_of_two(exponent: i32) -> Real {
    scale_normal(1.0, exponent)
}

/// `x * 2^exponent`, where `x` and the result are normal.
#[device(inline)]
pub fn scale_normal(x: Real, exponent: i32) -> Real {
    Real::from_bits(x.to_bits().wrapping_add((exponent as Bits) << FRACTION_BITS))
}

/// `x * 2^exponent` for a positive, normal `x`. The result may be subnormal or overflow.
#[device(inline)]
pub fn scale(x: Real, exponent: i32) -> Real {
    let own_exponent = (x.to_bits() >> FRACTION_BITS) as i32 - BIAS;
    let significand = (x.to_bits() & FRACTION) | UNIT;
    Real::from_bits(pack(significand << (EXPONENT_BITS - 1), own_exponent + exponent))
}

/// The significand, with its leading bit at [`UNIT`], and the exponent of a magnitude. Zero reads as
/// a quarter of the least subnormal, and infinity as the power of two after the largest float.
#[device(inline)]
pub fn unpack(magnitude: Bits) -> (Bits, i32) {
    let shift = magnitude.leading_zeros().max(EXPONENT_BITS) - EXPONENT_BITS;
    let normal = magnitude << shift;
    ((normal & FRACTION) | UNIT, (normal >> FRACTION_BITS) as i32 - shift as i32 - BIAS)
}

/// The float from 1 to 2 that has this significand.
#[device(inline)]
pub fn mantissa(significand: Bits) -> Real {
    Real::from_bits(significand | ONE)
}

/// The bits of the float nearest to `digits * 2^exponent`, where `digits` has its leading bit, worth
/// 1, just under the top, and its lowest bit set if anything was cut off.
#[device(inline)]
pub fn pack(digits: Bits, exponent: i32) -> Bits {
    const SPARE: u32 = EXPONENT_BITS - 1;
    let field = exponent.min(BIAS + 1) + (BIAS - 1);
    let shift = ((-field).max(0) as u32).min(WIDTH - 1);
    let kept = digits >> shift;
    let kept = kept | (kept << shift != digits) as Bits;
    let rounded = (kept + ((1 << (SPARE - 1)) - 1) + ((kept >> SPARE) & 1)) >> SPARE;
    // The leading bit adds the missing 1 to the exponent field, and so does a carry out of rounding.
    (((field.max(0) as Bits) << FRACTION_BITS) + rounded).min(INFINITY)
}

/// The integer that was rounded into `sum` by adding [`ROUNDER`], in two's complement.
#[device(inline)]
pub fn rounded_integer(sum: Real) -> Bits {
    sum.to_bits().wrapping_sub(ROUNDER.to_bits())
}

/// Whether two magnitudes are so far from the ends of the range that their squares and their
/// quotient are normal.
#[device(inline)]
pub fn are_moderate(small: Bits, large: Bits) -> bool {
    small >= power_of_two(-BIAS / 3).to_bits() && large <= power_of_two(BIAS / 3).to_bits()
}
