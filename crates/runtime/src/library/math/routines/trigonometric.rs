//! `sin`, `cos` and `tan`: a count of quarter turns, and polynomials in the angle that is left.

use super::bits::{
    BIAS, FRACTION, FRACTION_BITS, INFINITY, NAN, ROUNDER, SIGN, UNIT, WIDTH, flip, is_below, is_tiny,
    magnitude, scale_normal, sign,
};
use super::coefficients::{
    HALF_PI, HALF_PI_LOW, HALF_PI_LOWEST, QUARTER_PI_FIXED, TWO_OVER_PI, TWO_OVER_PI_FIXED, cos_tail,
    sin_tail,
};
use super::fused::Fused;
use super::{Bits, Real, wide};
use crate::device;

/// Below this, a rounded product counts quarter turns well enough, and three floats hold enough of π.
const HUGE: Real = (UNIT >> 6) as Real;

/// `x` as `quarters * π / 2 + angle`, with `|angle|` up to about π / 4. Only the two lowest bits of
/// `quarters` count.
#[device(inline)]
fn reduce(x: Real) -> (u32, Real) {
    if is_below(x, HUGE) {
        let sum = x.fused(TWO_OVER_PI, ROUNDER);
        let n = sum - ROUNDER;
        let angle = n.fused(-HALF_PI_LOWEST, n.fused(-HALF_PI_LOW, n.fused(-HALF_PI, x)));
        (sum.to_bits() as u32, angle)
    } else if magnitude(x) < INFINITY {
        let (quarters, angle) = reduce_huge(magnitude(x));
        (if sign(x) == 0 { quarters } else { quarters.wrapping_neg() }, flip(angle, sign(x)))
    } else {
        (0, Real::from_bits(NAN))
    }
}

/// Payne and Hanek's reduction. Of the bits of 2 / π, the early ones only add whole turns and the
/// late ones are too small, so three words from the middle are enough for any magnitude.
#[device(inline)]
fn reduce_huge(bits: Bits) -> (u32, Real) {
    const OFFSET: u32 = BIAS as u32 + FRACTION_BITS + 2 - WIDTH;
    // The clamp changes nothing, but shows the compiler that the table is not overrun.
    let start = ((bits >> FRACTION_BITS) as u32).clamp(OFFSET, 2 * BIAS as u32) - OFFSET;
    let significand = (bits & FRACTION) | UNIT;
    let first = significand.wrapping_mul(word_of_two_over_pi(start));
    let second = wide::product(significand, word_of_two_over_pi(start + WIDTH));
    let third = wide::words(wide::product(significand, word_of_two_over_pi(start + 2 * WIDTH))).0;

    // Quarter turns, with two bits before the point. Without those, the fraction reads as signed.
    let (high, low) = wide::words(wide::wrapping_add(second, wide::join(first, third)));
    let quarters = (high.wrapping_add(SIGN >> 2) >> (WIDTH - 2)) as u32;
    let fraction = wide::join((high << 2) | (low >> (WIDTH - 2)), low << 2);
    let negative = (high << 2) & SIGN;
    let (fraction, shift) =
        wide::normalise(if negative != 0 { wide::wrapping_neg(fraction) } else { fraction });

    let angle = wide::words(wide::product(wide::words(fraction).0, QUARTER_PI_FIXED)).0 as Real;
    (quarters, flip(scale_normal(angle, 1 - (WIDTH + shift) as i32), negative))
}

/// A word of the table that begins at any bit.
#[device(inline)]
fn word_of_two_over_pi(start: u32) -> Bits {
    let (index, shift) = ((start / WIDTH) as usize, start % WIDTH);
    (TWO_OVER_PI_FIXED[index] << shift) | (TWO_OVER_PI_FIXED[index + 1] >> 1 >> (WIDTH - 1 - shift))
}

/// The sine and cosine of a reduced angle.
#[device(inline)]
fn reduced_sin_cos(angle: Real) -> (Real, Real) {
    let square = angle * angle;
    ((square * sin_tail(square)).fused(angle, angle), cos_tail(square).fused(square, 1.0))
}

/// The sine of an angle `quarters` of a turn beyond the one with this sine and cosine.
#[device(inline)]
fn turned_sine(sine: Real, cosine: Real, quarters: u32) -> Real {
    flip(if quarters & 1 == 0 { sine } else { cosine }, ((quarters >> 1) as Bits) << (WIDTH - 1))
}

#[device]
pub fn sin_cos(x: Real) -> (Real, Real) {
    let (quarters, angle) = reduce(x);
    let (sine, cosine) = reduced_sin_cos(angle);
    let sin_x = if is_tiny(x) { x } else { turned_sine(sine, cosine, quarters) };
    (sin_x, turned_sine(sine, cosine, quarters.wrapping_add(1)))
}

#[device]
pub fn sin(x: Real) -> Real {
    sin_cos(x).0
}

#[device]
pub fn cos(x: Real) -> Real {
    sin_cos(x).1
}

#[device]
pub fn tan(x: Real) -> Real {
    let (quarters, angle) = reduce(x);
    let (sine, cosine) = reduced_sin_cos(angle);
    let (dividend, divisor) = if quarters & 1 == 0 { (sine, cosine) } else { (-cosine, sine) };
    if is_tiny(x) { x } else { dividend / divisor }
}
