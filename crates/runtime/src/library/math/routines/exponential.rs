//! `exp`, `exp2` and `exp_m1`: a power of two, times a polynomial in what is left.

use super::Real;
use super::bits::{
    BIAS, FRACTION_BITS, INFINITY, ROUNDER, is_below, is_nan, is_tiny, magnitude, power_of_two,
    rounded_integer, scale, scale_normal, sign,
};
use super::coefficients::{LN_2, LOG2_E, SHORT_LN_2, SHORT_LN_2_LOW, exp_tail, exp2_tail};
use super::fused::Fused;
use crate::device;

/// Within this exponent of two, a result is normal.
const NORMAL_RANGE: Real = (BIAS - 2) as Real;
/// Past this exponent of two, a result is zero or infinite.
const FULL_RANGE: Real = (BIAS + FRACTION_BITS as i32 + 2) as Real;

/// `x` as `k ln 2 + high + low`, where `high` is exact and `|high + low| ≤ ln 2 / 2`.
#[device(inline)]
pub fn reduce(x: Real) -> (i32, Real, Real) {
    let sum = x.fused(LOG2_E, ROUNDER);
    let k = sum - ROUNDER;
    (rounded_integer(sum) as i32, k.fused(-SHORT_LN_2, x), k * -SHORT_LN_2_LOW)
}

/// `value * 2^k`, which is the exponential of `x` in the base whose power `doubling` is 2.
#[device(inline)]
pub fn assemble(value: Real, k: i32, x: Real, doubling: Real) -> Real {
    if is_below(x, NORMAL_RANGE * doubling) {
        scale_normal(value, k)
    } else if is_below(x, FULL_RANGE * doubling) {
        scale(value, k)
    } else if is_nan(x) {
        x
    } else {
        Real::from_bits(if sign(x) == 0 { INFINITY } else { 0 })
    }
}

#[device]
pub fn exp(x: Real) -> Real {
    let (k, high, low) = reduce(x);
    let r = high + low;
    assemble(exp_tail(r).fused(r, 1.0).fused(r, 1.0), k, x, LN_2)
}

#[device]
pub fn exp2(x: Real) -> Real {
    let sum = x + ROUNDER;
    let r = x - (sum - ROUNDER);
    assemble(exp2_tail(r).fused(r, 1.0), rounded_integer(sum) as i32, x, 1.0)
}

#[device]
pub fn exp_m1(x: Real) -> Real {
    // Beyond these, the result has overflowed or has rounded to -1.
    const HIGHEST: Real = (BIAS as Real + 1.25) * LN_2;
    const LOWEST: Real = (FRACTION_BITS + 4) as Real * LN_2;
    let limit = if sign(x) == 0 { HIGHEST } else { LOWEST };
    let result = exp_m1_in_range(Real::from_bits(magnitude(x).min(limit.to_bits()) | sign(x)));
    if is_tiny(x) || is_nan(x) { x } else { result }
}

/// `exp(x) - 1`, for an `x` that is not tiny, and for which `exp(x) / 2` is normal.
#[device(inline)]
pub fn exp_m1_in_range(x: Real) -> Real {
    let (k, high, low) = reduce(x);
    let r = high + low;
    let excess = high + (r * r).fused(exp_tail(r), low);
    // Half the power is finite even where the power is not.
    let half_power = power_of_two(k - 1);
    2.0 * half_power.fused(excess, half_power - 0.5)
}
