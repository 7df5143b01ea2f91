//! Reference results for the operations that are exact or correctly rounded, computed with integers and exact
//! steps.
//!
//! std would call the host's C library, which may be wrong. Nor does this share code with any device.

use super::accuracy::extended::{integer_and_scale, power_of_two};
use super::accuracy::function::Precision;

pub fn trunc(x: f64) -> f64 {
    if x.abs() < power_of_two(52) { (x as i64 as f64).copysign(x) } else { x }
}

/// Truncates `x`, or rounds it away from zero if `moves` returns true for its signed fraction.
fn rounded(x: f64, moves: impl Fn(f64) -> bool) -> f64 {
    let whole = trunc(x);
    if moves(x - whole) { whole + 1_f64.copysign(x) } else { whole }
}

pub fn floor(x: f64) -> f64 {
    rounded(x, |fraction| fraction < 0.0)
}

pub fn ceil(x: f64) -> f64 {
    rounded(x, |fraction| fraction > 0.0)
}

pub fn round(x: f64) -> f64 {
    rounded(x, |fraction| fraction.abs() >= 0.5)
}

pub fn round_ties_even(x: f64) -> f64 {
    rounded(x, |fraction| fraction.abs() > 0.5 || (fraction.abs() == 0.5 && x as i64 % 2 != 0))
}

/// `x % y`, by long division. Each subtraction is exact, since its operands are within a factor of two.
pub fn remainder(x: f64, y: f64) -> f64 {
    if !x.is_finite() || y.is_nan() || y == 0.0 {
        return f64::NAN;
    }
    let (mut rest, mut multiple) = (x.abs(), y.abs());
    while 2.0 * multiple <= rest {
        multiple *= 2.0;
    }
    while rest >= y.abs() {
        if rest >= multiple {
            rest -= multiple;
        }
        multiple /= 2.0;
    }
    rest.copysign(x)
}

/// `x * y + z`, rounded once to `precision`.
pub fn mul_add(x: f64, y: f64, z: f64, precision: Precision) -> f64 {
    if x == 0.0 || y == 0.0 || !x.is_finite() || !y.is_finite() {
        return x * y + z;
    }
    if !z.is_finite() {
        return z;
    }
    let [x, y, z] = [x, y, z].map(Term::of);
    let product = Term { digits: x.digits * y.digits, scale: x.scale + y.scale };
    let sum = if z.digits == 0 {
        product
    } else {
        // Scale the larger term to fill an `i128`, leaving room for the sign and a carry.
        let scale = product.top().max(z.top()) - 125;
        Term { digits: product.digits_at(scale) + z.digits_at(scale), scale }
    };
    sum.rounded(precision)
}

/// `digits * 2^scale`
#[derive(Clone, Copy)]
struct Term {
    digits: i128,
    scale: i32,
}

impl Term {
    fn of(x: f64) -> Self {
        let (integer, scale) = integer_and_scale(x);
        Self { digits: if x < 0.0 { -i128::from(integer) } else { integer.into() }, scale }
    }

    /// The binary exponent, `floor(log2(|x|))`. The term must not be zero.
    fn top(self) -> i32 {
        self.scale + self.digits.unsigned_abs().ilog2() as i32
    }

    /// The digits at another scale. Dropped bits set a sticky bit, so that a later rounding sees no false
    /// tie.
    fn digits_at(self, scale: i32) -> i128 {
        let Ok(dropped) = u32::try_from(scale - self.scale) else {
            return self.digits << (self.scale - scale);
        };
        let kept = self.digits.unbounded_shr(dropped);
        kept | i128::from(kept.unbounded_shl(dropped) != self.digits)
    }

    fn rounded(self, precision: Precision) -> f64 {
        if self.digits == 0 {
            return 0.0;
        }
        let last_place = self.top().max(1 - precision.bias()) - precision.fraction_bits();
        let quarters = Self { digits: self.digits.abs(), ..self }.digits_at(last_place - 2);
        let (whole, rest) = (quarters / 4, quarters % 4);
        let nearest = whole + i128::from(rest > 2 || (rest == 2 && whole % 2 == 1));
        let half = last_place.min(1100) / 2;
        let magnitude = nearest as f64 * power_of_two(half) * power_of_two(last_place.min(1100) - half);
        precision.round(if self.digits < 0 { -magnitude } else { magnitude })
    }
}
