//! Elementary functions in [`Extended`] precision, from Taylor series and Newton's method.

use std::sync::LazyLock;

use super::extended::Extended;
use super::turns::quarter_turns;
use crate::selftest::exact;

const ONE: Extended = Extended::ONE;

static INVERSE_FACTORIALS: LazyLock<Vec<Extended>> =
    LazyLock::new(|| (0..26).map(|n| ONE / Extended::new(false, (1..=n).product(), 0)).collect());

pub static LN_2: LazyLock<Extended> = LazyLock::new(|| small_ln_1p(0.5.into()) - small_ln_1p((-0.25).into()));

/// The sum of `x^i / (first + i * step)!`.
pub fn taylor(x: Extended, first: usize, step: usize) -> Extended {
    INVERSE_FACTORIALS[first..].iter().step_by(step).rev().fold(0.0.into(), |sum, &term| sum * x + term)
}

pub fn exp(x: Extended) -> Extended {
    // Far past where any float overflows or vanishes.
    let x = if x.exponent() > 12 { Extended::from(8192.0).negated_if(x.is_negative) } else { x };
    let doublings = exact::round(x.to_f64() / std::f64::consts::LN_2);
    taylor(x - *LN_2 * doublings.into(), 0, 1).times_power_of_two(doublings as i32)
}

pub fn exp_m1(x: Extended) -> Extended {
    if x.exponent() < -1 { x * taylor(x, 1, 1) } else { exp(x) - ONE }
}

/// For `|x|` up to a half.
fn small_ln_1p(x: Extended) -> Extended {
    let guess = Extended::from(libm::log1p(x.to_f64()));
    let reached = guess * taylor(guess, 1, 1);
    guess + (x - reached) / (ONE + reached)
}

pub fn ln(x: Extended) -> Extended {
    let doublings = (x * (4.0 / 3.0).into()).exponent();
    *LN_2 * f64::from(doublings).into() + small_ln_1p(x.times_power_of_two(-doublings) - ONE)
}

pub fn ln_1p(x: Extended) -> Extended {
    if x.exponent() < -2 { small_ln_1p(x) } else { ln(ONE + x) }
}

pub fn sin_cos(x: f64) -> (Extended, Extended) {
    let (quarters, angle) = quarter_turns(x);
    let square = -angle * angle;
    let start = (angle * taylor(square, 1, 2), taylor(square, 0, 2));
    let (sine, cosine) = (0..quarters).fold(start, |(sine, cosine), _| (cosine, -sine));
    (sine.negated_if(x < 0.0), cosine)
}

pub fn atan2(y: Extended, x: Extended) -> Extended {
    let guess = libm::atan2(y.to_f64(), x.to_f64());
    let (sine, cosine) = sin_cos(guess);
    Extended::from(guess) + (y * cosine - x * sine) / (x * cosine + y * sine)
}
