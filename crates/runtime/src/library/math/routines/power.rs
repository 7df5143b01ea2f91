//! `powf`, as `exp(y ln x)`. The exponential magnifies the error of its argument, so the logarithm
//! is carried in pairs of floats.

use super::bits::{
    BIAS, EXPONENT_BITS, FRACTION_BITS, INFINITY, NAN, ONE, SIGN, UNIT, flip, is_positive_finite, magnitude,
    sign,
};
use super::coefficients::{
    LN_2, SHORT_LN_2, SHORT_LN_2_LOW, TWO_THIRDS, TWO_THIRDS_LOW, atanh_tail, exp_tail,
};
use super::fused::Fused;
use super::{Bits, Real, exponential, logarithm};
use crate::device;

/// A float and a much smaller correction to it.
type Pair = (Real, Real);

/// `a * b + c`, where `c` is zero or within a factor of two of the result.
#[device(inline)]
fn multiply_add(a: Pair, b: Pair, c: Pair) -> Pair {
    let high = a.0.fused(b.0, c.0);
    let error = a.0.fused(b.0, c.0 - high);
    (high, a.0.fused(b.1, a.1.fused(b.0, error + c.1)))
}

/// The logarithm of a finite magnitude, by `ln m = 2 atanh(s)` with `s = (m - 1) / (m + 1)`.
#[device(inline)]
fn ln_pair(bits: Bits) -> Pair {
    let (m, k) = logarithm::reduce(bits);
    let (f, k) = (m - 1.0, k as Real);
    let reciprocal = 1.0 / (m + 1.0);
    let s = f * reciprocal;
    let s_low = s.fused(-f, s.fused(-2.0, f)) * reciprocal;
    let square = s * s;
    let square_low = s.fused(2.0 * s_low, s.fused(s, -square));

    let tail = atanh_tail(square);
    let series = square.fused(tail, TWO_THIRDS);
    let series_low = square.fused(tail, TWO_THIRDS - series) + TWO_THIRDS_LOW;
    let series = multiply_add((square, square_low), (series, series_low), (2.0, 0.0));
    let (high, low) = multiply_add((s, s_low), series, (k * SHORT_LN_2, k * SHORT_LN_2_LOW));
    let sum = high + low;
    (sum, (high - sum) + low)
}

/// `|x|^y`, for a finite `x` that is not zero and a finite `y`.
#[device(inline)]
fn positive_power(x: Bits, y: Real) -> Real {
    let (ln_high, ln_low) = ln_pair(x);
    let exponent = y * ln_high;
    let exponent_low = y.fused(ln_low, y.fused(ln_high, -exponent));

    let (k, high, low) = exponential::reduce(exponent);
    let low = low + exponent_low;
    let r = high + low;
    // Only the last sum rounds by much, so that a power that is a float comes out exactly.
    let head = 1.0 + high;
    let rest = (r * r).fused(exp_tail(r), ((1.0 - head) + high) + low);
    exponential::assemble(head + rest, k, exponent, LN_2)
}

/// The bits of a magnitude from that of weight 1 down, moved to the top. So [`SIGN`] is an odd
/// integer, 0 an even one, and anything else no integer. Zero counts as no integer.
#[device(inline)]
fn units_and_fraction(bits: Bits) -> Bits {
    let exponent = (bits >> FRACTION_BITS) as i32 - BIAS;
    if exponent < 0 {
        1
    } else if exponent <= FRACTION_BITS as i32 {
        (bits | UNIT) << (EXPONENT_BITS + exponent as u32)
    } else {
        0
    }
}

#[device]
pub fn powf(x: Real, y: Real) -> Real {
    let (x_bits, y_bits) = (magnitude(x), magnitude(y));
    let parity = units_and_fraction(y_bits);
    let result = if is_positive_finite(x_bits) && is_positive_finite(y_bits) {
        if sign(x) != 0 && parity << 1 != 0 { Real::from_bits(NAN) } else { positive_power(x_bits, y) }
    } else if y_bits == 0 || x.to_bits() == ONE || (x_bits == ONE && y_bits == INFINITY) {
        1.0
    } else if x_bits.max(y_bits) > INFINITY {
        Real::from_bits(NAN)
    } else {
        Real::from_bits(if (x_bits > ONE) == (sign(y) == 0) { INFINITY } else { 0 })
    };
    flip(result, if parity == SIGN { sign(x) } else { 0 })
}
