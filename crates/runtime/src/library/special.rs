//! Float functions that stable Rust lacks. They are not methods, since std has reserved those names.

use crate::{Real, device};

/// The error function, within 3 ulp.
///
/// ```
/// assert!((isokern::erf(1.0_f64) - 0.842_700_792_949_715).abs() < 1e-15);
/// ```
#[device(__builtin)]
pub fn erf<T: Real>(x: T) -> T {
    T::__erf(x)
}

/// `1 - erf(x)`, within 5 ulp even where that is tiny.
#[device(__builtin)]
pub fn erfc<T: Real>(x: T) -> T {
    T::__erfc(x)
}

/// `ln |Γ(x)|`, within 8 ulp. It is infinite at 0 and at the negative integers.
///
/// For a negative `x` with a result between -1 and 1, the ulp are those of 1.
#[doc(alias = "lgamma")]
#[device(__builtin)]
pub fn ln_gamma<T: Real>(x: T) -> T {
    T::__ln_gamma(x)
}
