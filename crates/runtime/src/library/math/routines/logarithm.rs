//! Logarithms: a multiple of `ln 2`, plus a polynomial in what is left. None of them divides.

use super::bits::{
    FRACTION, FRACTION_BITS, INFINITY, NAN, ONE, SIGN, UNIT, is_positive_finite, is_tiny, magnitude,
    power_of_two, scale_normal,
};
use super::coefficients::{
    LN_2, LOG2_E, LOG10_2, LOG10_2_LOW, LOG10_E, SHORT_LN_2, SHORT_LN_2_LOW, SQRT_HALF, ln_tail,
};
use super::fused::Fused;
use super::{Bits, Real, SignedBits};
use crate::device;

/// A normal magnitude as `m * 2^k`, with `m` from `1 / √2` to `√2`.
#[device(inline)]
fn reduce_normal(bits: Bits) -> (Real, i32) {
    let offset = bits.wrapping_sub(SQRT_HALF.to_bits());
    let m = Real::from_bits((offset & FRACTION) + SQRT_HALF.to_bits());
    (m, (offset as SignedBits >> FRACTION_BITS) as i32)
}

/// As [`reduce_normal`], for subnormals too.
#[device(inline)]
pub fn reduce(bits: Bits) -> (Real, i32) {
    const LEAST_EXPONENT: i32 = Real::MIN_EXP - Real::MANTISSA_DIGITS as i32;
    // The bits of a subnormal count multiples of the least one, and convert exactly.
    let (normal, offset) = if bits < UNIT { ((bits as Real).to_bits(), LEAST_EXPONENT) } else { (bits, 0) };
    let (m, k) = reduce_normal(normal);
    (m, k + offset)
}

/// `k` and `rest` such that `ln x = k ln 2 + rest`. Outside the domain, `rest` is the result.
#[device(inline)]
fn split(x: Real) -> (Real, Real) {
    let bits = x.to_bits();
    let (m, k) = if bits.wrapping_sub(UNIT) < INFINITY - UNIT {
        reduce_normal(bits)
    } else if is_positive_finite(bits) {
        reduce(bits)
    } else if magnitude(x) == 0 {
        return (0.0, Real::from_bits(INFINITY | SIGN));
    } else {
        return (0.0, Real::from_bits(if bits == INFINITY { INFINITY } else { NAN }));
    };
    let f = m - 1.0;
    (k as Real, (f * ln_tail(f)).fused(f, f))
}

#[device]
pub fn ln(x: Real) -> Real {
    let (k, rest) = split(x);
    k.fused(LN_2, rest)
}

#[device]
pub fn log2(x: Real) -> Real {
    let (k, rest) = split(x);
    rest.fused(LOG2_E, k)
}

#[device]
pub fn log10(x: Real) -> Real {
    let (k, rest) = split(x);
    k.fused(LOG10_2, rest.fused(LOG10_E, k * LOG10_2_LOW))
}

#[device]
pub fn ln_1p(x: Real) -> Real {
    let bits = x.to_bits();
    if is_tiny(x) || bits == INFINITY {
        x
    } else if bits < INFINITY || magnitude(x) < ONE {
        ln_1p_in_range(x, 0)
    } else {
        Real::from_bits(if bits == ONE | SIGN { INFINITY | SIGN } else { NAN })
    }
}

/// `ln((1 + x) * 2^doublings)`, for a finite `x` above -1 that is not subnormal.
#[device(inline)]
pub fn ln_1p_in_range(x: Real, doublings: i32) -> Real {
    let (_, k) = reduce_normal((1.0 + x).to_bits());
    // `(1 + x) / 2^k - 1`, without rounding `1 + x`.
    let f = scale_normal(x, -k) + (power_of_two((-k).max(-2 * FRACTION_BITS as i32)) - 1.0);
    let k = (k + doublings) as Real;
    k.fused(SHORT_LN_2, f + (f * ln_tail(f)).fused(f, k * SHORT_LN_2_LOW))
}
