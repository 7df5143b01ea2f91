//! `erf` and `erfc`: an odd polynomial near zero, and elsewhere `exp(-x²)` times a slowly varying factor.

use super::Real;
use super::bits::{flip, is_below, is_nan, is_tiny, magnitude, mantissa, scale, sign, unpack};
use super::coefficients::{ERFC_LIMIT, ERFC_PIVOT, TWO_OVER_SQRT_PI, erf_tail, erfc_factor, exp_tail};
use super::exponential::reduce;
use super::fused::Fused;
use crate::device;

/// For `|x|` up to a half.
#[device(inline)]
fn erf_near_zero(x: Real) -> Real {
    erf_tail(x * x).fused(x, x)
}

/// `erfc(|x|)`, for `|x|` from a half. Shepherd and Laframboise's change of variable lets one polynomial serve.
#[device(inline)]
fn erfc_far_out(x: Real) -> Real {
    let a = Real::from_bits(magnitude(x).min(ERFC_LIMIT.to_bits()));
    let factor = erfc_factor((a - ERFC_PIVOT) / (a + ERFC_PIVOT)) / (1.0 + 2.0 * a);
    // The exponential would magnify the rounding of the square, so that is added back.
    let square = a * a;
    let (k, high, low) = reduce(-square);
    let r = high + (low - a.fused(a, -square));
    scale((exp_tail(r).fused(r, 1.0) * r).fused(factor, factor), k)
}

#[device]
pub fn erf(x: Real) -> Real {
    if is_nan(x) || magnitude(x) == 0 {
        x
    } else if is_tiny(x) {
        let (significand, exponent) = unpack(magnitude(x));
        flip(scale(mantissa(significand) * TWO_OVER_SQRT_PI, exponent), sign(x))
    } else if is_below(x, 0.5) {
        erf_near_zero(x)
    } else {
        flip(1.0 - erfc_far_out(x), sign(x))
    }
}

#[device]
pub fn erfc(x: Real) -> Real {
    if is_nan(x) {
        x
    } else if is_below(x, 0.5) {
        1.0 - erf_near_zero(x)
    } else {
        let tail = erfc_far_out(x);
        if sign(x) == 0 { tail } else { 2.0 - tail }
    }
}
