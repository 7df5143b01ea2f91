//! `cbrt` and `hypot`.

use super::Real;
use super::bits::{
    BIAS, FRACTION_BITS, INFINITY, IS_DOUBLE, NAN, are_moderate, flip, is_positive_finite, magnitude,
    mantissa, scale, scale_normal, sign, unpack,
};
use super::coefficients::{CBRT_HALF, CBRT_QUARTER, inverse_cbrt};
use super::fused::Fused;
use crate::device;

#[device]
pub fn cbrt(x: Real) -> Real {
    const THIRD: Real = 1.0 / 3.0;
    let (significand, exponent) = unpack(magnitude(x));
    let raised = (exponent + 3 * BIAS) as u32;
    let (thirds, excess) = ((raised / 3) as i32 - BIAS, (raised % 3) as i32);
    let m = mantissa(significand);
    let cube = scale_normal(m, excess);

    let factor = if excess == 0 {
        1.0
    } else if excess == 1 {
        CBRT_HALF
    } else {
        CBRT_QUARTER
    };
    let mut inverse = inverse_cbrt(m) * factor;
    if IS_DOUBLE {
        let error = (cube * inverse).fused(-inverse * inverse, 1.0);
        inverse = (inverse * THIRD).fused(error, inverse);
    }

    // One Newton step on the root itself, from an exact remainder.
    let slope = inverse * inverse;
    let root = cube * slope;
    let square = root * root;
    let remainder = root.fused(root.fused(-root, square), square.fused(-root, cube));
    let root = (slope * THIRD).fused(remainder, root);
    if is_positive_finite(magnitude(x)) { flip(scale_normal(root, thirds), sign(x)) } else { x }
}

#[device]
pub fn hypot(x: Real, y: Real) -> Real {
    let (small, large) = (magnitude(x).min(magnitude(y)), magnitude(x).max(magnitude(y)));
    let is_moderate = are_moderate(small, large);
    let (a, b, exponent) = if is_moderate {
        (Real::from_bits(large), Real::from_bits(small), 0)
    } else {
        let (a, a_exponent) = unpack(large);
        let (b, b_exponent) = unpack(small);
        let gap = (b_exponent - a_exponent).max(-(FRACTION_BITS as i32));
        (mantissa(a), scale_normal(mantissa(b), gap), a_exponent)
    };
    let root = a.fused(a, b * b).sqrt();
    if is_moderate {
        root
    } else if large >= INFINITY {
        Real::from_bits(if large == INFINITY || small == INFINITY { INFINITY } else { NAN })
    } else if small == 0 {
        Real::from_bits(large)
    } else {
        scale(root, exponent)
    }
}
