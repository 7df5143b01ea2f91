//! `asin`, `acos`, `atan` and `atan2`.

use super::Real;
use super::bits::{
    INFINITY, NAN, ONE, are_moderate, flip, is_below, is_nan, is_tiny, magnitude, mantissa, scale, sign,
    unpack,
};
use super::coefficients::{HALF_PI, HALF_PI_LOW, asin_tail, atan_tail};
use super::fused::Fused;
use crate::device;

/// `quarters * π / 2 + angle`.
#[device(inline)]
fn turn(quarters: Real, angle: Real) -> Real {
    quarters * HALF_PI + (quarters * HALF_PI_LOW + angle)
}

/// `asin |x|` where `|x|` is under a half, and else `acos |x| / 2`. NaN outside the domain.
#[device(inline)]
fn reduced_asin(x: Real) -> Real {
    let a = Real::from_bits(magnitude(x).min(ONE));
    let (sine, square) = if is_below(x, 0.5) {
        (a, a * a)
    } else {
        let square = 0.5 - 0.5 * a;
        (square.sqrt(), square)
    };
    if magnitude(x) > ONE { Real::from_bits(NAN) } else { (square * asin_tail(square)).fused(sine, sine) }
}

#[device]
pub fn asin(x: Real) -> Real {
    let angle = reduced_asin(x);
    let angle = if is_below(x, 0.5) { angle } else { (HALF_PI - 2.0 * angle) + HALF_PI_LOW };
    if is_tiny(x) { x } else { flip(angle, sign(x)) }
}

#[device]
pub fn acos(x: Real) -> Real {
    let angle = flip(reduced_asin(x), sign(x));
    if is_below(x, 0.5) {
        turn(1.0, -angle)
    } else if sign(x) == 0 {
        2.0 * angle
    } else {
        turn(2.0, 2.0 * angle)
    }
}

/// `atan t`, for `t` from 0 to 1.
#[device(inline)]
fn reduced_atan(t: Real) -> Real {
    let square = t * t;
    if is_tiny(t) { t } else { (square * atan_tail(square)).fused(t, t) }
}

#[device]
pub fn atan(x: Real) -> Real {
    // Past this the result has rounded to π / 2, and a reciprocal could be subnormal.
    const SATURATED: Real = 1e30;
    let a = Real::from_bits(magnitude(x).min(SATURATED.to_bits()));
    let is_steep = magnitude(x) > ONE;
    let angle = reduced_atan(if is_steep { 1.0 / a } else { a });
    if is_nan(x) { x } else { flip(if is_steep { turn(1.0, -angle) } else { angle }, sign(x)) }
}

#[device]
pub fn atan2(y: Real, x: Real) -> Real {
    let (small, large) = (magnitude(x).min(magnitude(y)), magnitude(x).max(magnitude(y)));
    let is_moderate = are_moderate(small, large);
    let (dividend, divisor, exponent) = if is_moderate {
        (Real::from_bits(small), Real::from_bits(large), 0)
    } else {
        let (a, a_exponent) = unpack(small);
        let (b, b_exponent) = unpack(large);
        (mantissa(a), mantissa(b), a_exponent - b_exponent)
    };
    let quotient = dividend / divisor;
    let ratio = if is_moderate {
        quotient
    } else if large > INFINITY {
        Real::from_bits(NAN)
    } else if small == 0 || (large == INFINITY && small != INFINITY) {
        0.0
    } else {
        scale(quotient, exponent)
    };

    let angle = reduced_atan(ratio);
    let angle = if magnitude(y) > magnitude(x) {
        turn(1.0, flip(-angle, sign(x)))
    } else if sign(x) != 0 {
        turn(2.0, -angle)
    } else {
        angle
    };
    flip(angle, sign(y))
}
