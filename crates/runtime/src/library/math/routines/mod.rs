//! The routines, for the float type `Real` of the parent module.

mod bits;
mod error_function;
mod exponential;
pub(in crate::library::math) mod fused;
mod gamma;
mod hyperbolic;
mod inverse_trigonometric;
mod logarithm;
pub(super) mod polynomial;
mod power;
pub(in crate::library::math) mod remainder;
pub(in crate::library::math) mod repairs;
mod roots;
pub mod subnormals;
mod trigonometric;

pub use error_function::{erf, erfc};
pub use exponential::{exp, exp_m1, exp2};
pub use fused::mul_add;
pub use gamma::ln_gamma;
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use inverse_trigonometric::{acos, asin, atan, atan2};
pub use logarithm::{ln, ln_1p, log2, log10};
pub use power::powf;
pub use remainder::fmod;
pub use repairs::{divide, sqrt};
pub use roots::{cbrt, hypot};
pub use trigonometric::{cos, sin, sin_cos, tan};

use super::{Bits, Real, SignedBits, coefficients, wide};
