//! The error function and the logarithm of Γ, in [`Extended`] precision.

use std::sync::LazyLock;

use super::extended::{Extended, power_of_two};
use super::series::{atan2, exp, ln, taylor};
use crate::selftest::exact;

const ONE: Extended = Extended::ONE;

static PI: LazyLock<Extended> = LazyLock::new(|| atan2(ONE, ONE).times_power_of_two(2));

/// `erf(x)` and `erfc(x)`.
pub fn error_functions(x: f64) -> (Extended, Extended) {
    let a = Extended::from(x.abs());
    let bell = exp(-a * a) / PI.sqrt();
    let (inside, outside) = if x.abs() < 3.0 {
        // The series of `exp(x²) erf(x)`, whose terms are all positive.
        let (mut sum, mut term, mut odd) = (a, a, 1.0);
        while term.exponent() > sum.exponent() - 110 {
            odd += 2.0;
            term = (term * a * a).times_power_of_two(1) / odd.into();
            sum = sum + term;
        }
        let inside = (bell * sum).times_power_of_two(1);
        (inside, ONE - inside)
    } else {
        // Laplace's continued fraction, from its far end, as one quotient.
        let step = |(above, below), n| (a * above + below * Extended::from(f64::from(n) / 2.0), above);
        let (above, below) = (1..=(16.0 + 800.0 / (x * x)) as u32).rev().fold((a, ONE), step);
        let outside = bell * below / above;
        (ONE - outside, outside)
    };
    (inside.negated_if(x < 0.0), if x < 0.0 { ONE + inside } else { outside })
}

/// `None` at its poles and at 1 and 2.
pub fn ln_gamma(x: f64) -> Option<Extended> {
    let nearest = exact::round(x);
    let (z, is_by_a_zero) = (x - nearest, nearest == 1.0 || nearest == 2.0);
    if z == 0.0 && (x < 0.0 || is_by_a_zero) {
        return None;
    }
    let h = power_of_two(-31);
    Some(if x < 0.0 {
        let angle = *PI * z.into();
        let sine = angle * taylor(-angle * angle, 1, 2);
        ln(*PI / (sine * x.into()).abs()) - of_positive(-x)
    } else if is_by_a_zero && z.abs() < h {
        // Here too much cancels, so the slope is interpolated from both sides.
        let side = |h: f64| of_positive(nearest + h) * (h + z).into() / (2.0 * h * h).into();
        (side(h) + side(-h)) * z.into()
    } else {
        of_positive(x)
    })
}

/// Stirling's series, at an argument that has been raised until eight terms are enough.
fn of_positive(x: f64) -> Extended {
    const BERNOULLI: [(f64, f64); 8] = [
        (1.0, 6.0),
        (-1.0, 30.0),
        (1.0, 42.0),
        (-1.0, 30.0),
        (5.0, 66.0),
        (-691.0, 2730.0),
        (7.0, 6.0),
        (-3617.0, 510.0),
    ];
    let (mut x, mut product) = (Extended::from(x), ONE);
    while x.exponent() < 6 {
        (x, product) = (x + ONE, product * x);
    }
    let (mut sum, mut power) = ((x - 0.5.into()) * ln(x) - x + ln((*PI + *PI).sqrt() / product), x);
    for ((numerator, denominator), n) in BERNOULLI.into_iter().zip((2..).step_by(2)) {
        sum = sum + Extended::from(numerator) / (power * (denominator * f64::from(n * (n - 1))).into());
        power = power * x * x;
    }
    sum
}
