//! The hyperbolic functions and their inverses.

use super::Real;
use super::bits::{
    BIAS, FRACTION_BITS, INFINITY, NAN, ONE, UNIT, flip, is_below, is_nan, is_tiny, magnitude, power_of_two,
    sign,
};
use super::coefficients::{LN_2, cosh_tail, sinh_tail};
use super::exponential::{exp_m1_in_range, reduce};
use super::fused::Fused;
use super::logarithm::ln_1p_in_range;
use crate::device;

/// From here on, adding 1 changes nothing.
const LARGE: Real = (4 * UNIT) as Real;

/// `sinh |x|` and `cosh x`, by the addition formulas for `k ln 2 + r`, which need no division.
#[device(inline)]
fn sinh_cosh(x: Real) -> (Real, Real) {
    const OVERFLOWED: Real = (BIAS as Real + 2.25) * LN_2;
    let (k, high, low) = reduce(Real::from_bits(magnitude(x).min(OVERFLOWED.to_bits())));
    let r = high + low;
    let square = r * r;
    let sinh_r = high + (r * square).fused(sinh_tail(square), low);
    let cosh_r_m1 = square * cosh_tail(square);

    // Halves of the sinh and cosh of `k ln 2`, which are finite wherever the result is.
    let (rising, falling) = (power_of_two(k - 2), power_of_two((-k).max(-2 * FRACTION_BITS as i32) - 2));
    let (sinh_k, cosh_k) = (rising - falling, rising + falling);
    (
        2.0 * sinh_k.fused(cosh_r_m1, cosh_k.fused(sinh_r, sinh_k)),
        2.0 * (cosh_k + sinh_k.fused(sinh_r, cosh_k * cosh_r_m1)),
    )
}

#[device]
pub fn sinh(x: Real) -> Real {
    if is_tiny(x) || is_nan(x) { x } else { flip(sinh_cosh(x).0, sign(x)) }
}

#[device]
pub fn cosh(x: Real) -> Real {
    if is_nan(x) { x } else { sinh_cosh(x).1 }
}

#[device]
pub fn tanh(x: Real) -> Real {
    const SATURATED: Real = FRACTION_BITS as Real;
    if is_tiny(x) || is_nan(x) {
        return x;
    }
    let growth = exp_m1_in_range(2.0 * Real::from_bits(magnitude(x).min(SATURATED.to_bits())));
    flip(growth / (growth + 2.0), sign(x))
}

#[device]
pub fn asinh(x: Real) -> Real {
    if is_tiny(x) || magnitude(x) >= INFINITY {
        return x;
    }
    let a = Real::from_bits(magnitude(x));
    let (excess, doublings) =
        if is_below(x, LARGE) { (a.fused(a / (1.0 + a.fused(a, 1.0).sqrt()), a), 0) } else { (a, 1) };
    flip(ln_1p_in_range(excess, doublings), sign(x))
}

#[device]
pub fn acosh(x: Real) -> Real {
    let bits = x.to_bits();
    if bits.wrapping_sub(ONE) >= INFINITY - ONE {
        return Real::from_bits(if bits == INFINITY { INFINITY } else { NAN });
    }
    let (excess, doublings) =
        if is_below(x, LARGE) { ((x - 1.0) + x.fused(x, -1.0).sqrt(), 0) } else { (x, 1) };
    ln_1p_in_range(excess, doublings)
}

#[device]
pub fn atanh(x: Real) -> Real {
    let a = Real::from_bits(magnitude(x));
    let result = if is_tiny(x) {
        a
    } else if magnitude(x) < ONE {
        0.5 * ln_1p_in_range(2.0 * a / (1.0 - a), 0)
    } else {
        Real::from_bits(if magnitude(x) == ONE { INFINITY } else { NAN })
    };
    flip(result, sign(x))
}
