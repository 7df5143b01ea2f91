//! `ln |Γ(x)|`: polynomials around its zeros at 1 and 2, `Γ(x + 1) = x Γ(x)` to get there, and Stirling's series far out.

use super::Real;
use super::bits::{INFINITY, is_below, is_nan, is_tiny, magnitude, sign};
use super::coefficients::{HALF_PI, STIRLING_CONSTANT, ln_gamma_near_1, ln_gamma_near_2, stirling_tail};
use super::fused::Fused;
use super::{ln, sin};
use crate::device;

const STIRLING_FROM: Real = 8.0;
/// The reflection subtracts two large logarithms, which cancel beside the nearer poles.
const REFLECTED_FROM: Real = 24.0;

#[device]
pub fn ln_gamma(x: Real) -> Real {
    let a = Real::from_bits(magnitude(x));
    if is_nan(x) || magnitude(x) == INFINITY {
        return a;
    } else if is_tiny(x) {
        return -ln(a);
    }
    let nearest = x.round_ties_even();
    let z = x - nearest;
    if sign(x) != 0 && magnitude(z) == 0 {
        Real::from_bits(INFINITY)
    } else if is_below(x, if sign(x) == 0 { STIRLING_FROM } else { REFLECTED_FROM }) {
        by_recurrence(nearest as i32, z)
    } else if sign(x) == 0 {
        stirling(x)
    } else {
        const PI: Real = 2.0 * HALF_PI;
        ln(PI / (a * sin(PI * z.abs()))) - stirling(a)
    }
}

/// Of `n + z`, where `|z|` is at most a half.
#[device(inline)]
fn by_recurrence(n: i32, z: Real) -> Real {
    let mut product: Real = 1.0;
    for i in if n < 2 { n..1 } else { 2..n } {
        product *= z + i as Real;
    }
    let steps = ln(product.abs());
    // A driver may lose the sign of a zero.
    if n == 1 && magnitude(z) == 0 {
        0.0
    } else if n < 2 {
        z.fused(ln_gamma_near_1(z), -steps)
    } else {
        z.fused(ln_gamma_near_2(z), steps)
    }
}

#[device(inline)]
fn stirling(x: Real) -> Real {
    let inverse = 1.0 / x;
    (x - 0.5).fused(ln(x) - 1.0, inverse.fused(stirling_tail(inverse * inverse), STIRLING_CONSTANT))
}
