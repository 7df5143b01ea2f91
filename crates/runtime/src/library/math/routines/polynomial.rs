//! The step from which the generated polynomials are built.

use super::Real;
use super::fused::Fused;
use crate::device;
use crate::library::hardware;

/// `sum * x + coefficient`. Rounding twice costs little accuracy here, so only `strict` pays for
/// fusing on hardware that cannot.
#[device(inline)]
pub fn horner(sum: Real, x: Real, coefficient: Real) -> Real {
    if hardware::fuses() || hardware::is_strict() { sum.fused(x, coefficient) } else { sum * x + coefficient }
}
