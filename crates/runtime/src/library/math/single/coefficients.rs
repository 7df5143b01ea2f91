//! Constants and polynomials for `f32`.
//!
//! Written by `scripts/derive_coefficients.py`. Do not edit.

#![allow(clippy::approx_constant)]

use super::routines::polynomial::horner;
use crate::device;

/// π / 2, as a sum.
pub const HALF_PI: f32 = 1.5707964;
pub const HALF_PI_LOW: f32 = -4.371139e-8;
pub const HALF_PI_LOWEST: f32 = -1.7151245e-15;

/// 2 / π.
pub const TWO_OVER_PI: f32 = 0.63661975;

/// ln 2.
pub const LN_2: f32 = 0.6931472;

/// ln 2, as a sum. The first part times any exponent is exact.
pub const SHORT_LN_2: f32 = 0.69314575;
pub const SHORT_LN_2_LOW: f32 = 1.4286068e-6;

/// 1 / ln 2.
pub const LOG2_E: f32 = 1.442695;

/// 1 / ln 10.
pub const LOG10_E: f32 = 0.4342945;

/// log₁₀ 2, as a sum.
pub const LOG10_2: f32 = 0.30103;
pub const LOG10_2_LOW: f32 = -1.4320989e-8;

/// 2 / 3, as a sum.
pub const TWO_THIRDS: f32 = 0.6666667;
pub const TWO_THIRDS_LOW: f32 = -1.9868216e-8;

/// 1 / √2.
pub const SQRT_HALF: f32 = 0.70710677;

/// 1 / ∛2.
pub const CBRT_HALF: f32 = 0.7937005;

/// 1 / ∛4.
pub const CBRT_QUARTER: f32 = 0.62996054;

/// 2 / √π.
pub const TWO_OVER_SQRT_PI: f32 = 1.1283792;

/// The argument that `erfc_factor` is centred on.
pub const ERFC_PIVOT: f32 = 3.0;

/// From here on, `erfc` rounds to zero.
pub const ERFC_LIMIT: f32 = 11.0;

/// ln √(2π) - 1 / 2.
pub const STIRLING_CONSTANT: f32 = 0.41893855;

/// π / 4, in fixed point.
pub const QUARTER_PI_FIXED: u32 = 0xc90f_daa2;

/// 2 / π, in fixed point. The first word is its integer part.
#[rustfmt::skip]
pub const TWO_OVER_PI_FIXED: [u32; 8] = [
    0x0000_0000, 0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1,
    0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab,
];

/// `(sin(x) - x) / x³`, of `x²`, on [0.0, 0.6418]. Adds a relative error of 2^-27.7.
#[device(inline)]
pub fn sin_tail(x: f32) -> f32 {
    let p = -1.9505147e-4;
    let p = horner(p, x, 8.332093e-3);
    horner(p, x, -0.16666654)
}

/// `(cos(x) - 1) / x²`, of `x²`, on [0.0, 0.6418]. Adds a relative error of 2^-32.6.
#[device(inline)]
pub fn cos_tail(x: f32) -> f32 {
    let p = 2.4413832e-5;
    let p = horner(p, x, -1.388714e-3);
    let p = horner(p, x, 0.04166664);
    horner(p, x, -0.5)
}

/// `(asin(x) - x) / x³`, of `x²`, on [0.0, 0.25]. Adds a relative error of 2^-27.6.
#[device(inline)]
pub fn asin_tail(x: f32) -> f32 {
    let p = 0.042157013;
    let p = horner(p, x, 0.024185503);
    let p = horner(p, x, 0.04546902);
    let p = horner(p, x, 0.0749531);
    horner(p, x, 0.16666752)
}

/// `(atan(x) - x) / x³`, of `x²`, on [0.0, 1.0]. Adds a relative error of 2^-25.8.
#[device(inline)]
pub fn atan_tail(x: f32) -> f32 {
    let p = 2.919844e-3;
    let p = horner(p, x, -0.016364552);
    let p = horner(p, x, 0.043206424);
    let p = horner(p, x, -0.07551761);
    let p = horner(p, x, 0.106657974);
    let p = horner(p, x, -0.14211005);
    let p = horner(p, x, 0.19993767);
    horner(p, x, -0.33333153)
}

/// `(sinh(x) - x) / x³`, of `x²`, on [0.0, 0.1204]. Adds a relative error of 2^-26.2.
#[device(inline)]
pub fn sinh_tail(x: f32) -> f32 {
    let p = 8.366552e-3;
    horner(p, x, 0.16666543)
}

/// `(cosh(x) - 1) / x²`, of `x²`, on [0.0, 0.1204]. Adds a relative error of 2^-33.2.
#[device(inline)]
pub fn cosh_tail(x: f32) -> f32 {
    let p = 1.3935775e-3;
    let p = horner(p, x, 0.041666456);
    horner(p, x, 0.5)
}

/// `(exp(x) - 1 - x) / x²`, on [-0.3469, 0.3469]. Adds a relative error of 2^-26.1.
#[device(inline)]
pub fn exp_tail(x: f32) -> f32 {
    let p = 1.3864265e-3;
    let p = horner(p, x, 8.366551e-3);
    let p = horner(p, x, 0.041667506);
    let p = horner(p, x, 0.16666543);
    horner(p, x, 0.49999997)
}

/// `(exp2(x) - 1) / x`, on [-0.5, 0.5]. Adds a relative error of 2^-27.9.
#[device(inline)]
pub fn exp2_tail(x: f32) -> f32 {
    let p = 1.5197098e-4;
    let p = horner(p, x, 1.3391305e-3);
    let p = horner(p, x, 9.619001e-3);
    let p = horner(p, x, 0.05550359);
    let p = horner(p, x, 0.24022643);
    horner(p, x, 0.6931472)
}

/// `(ln(1 + x) - x) / x²`, on [-0.2929, 0.4142]. Adds a relative error of 2^-27.8.
#[device(inline)]
pub fn ln_tail(x: f32) -> f32 {
    let p = -0.076222815;
    let p = horner(p, x, 0.12908195);
    let p = horner(p, x, -0.13244754);
    let p = horner(p, x, 0.14181262);
    let p = horner(p, x, -0.16608761);
    let p = horner(p, x, 0.20001999);
    let p = horner(p, x, -0.250016);
    let p = horner(p, x, 0.33333325);
    horner(p, x, -0.49999988)
}

/// `(2 atanh(x) - 2x - 2x³ / 3) / x⁵`, of `x²`, on [0.0, 0.02944]. Adds a relative error of 2^-36.8.
#[device(inline)]
pub fn atanh_tail(x: f32) -> f32 {
    let p = 0.23419277;
    let p = horner(p, x, 0.285471);
    horner(p, x, 0.40000153)
}

/// `1 / cbrt(x)`, on [1.0, 2.0]. Adds a relative error of 2^-17.4.
#[device(inline)]
pub fn inverse_cbrt(x: f32) -> f32 {
    let p = -0.017014543;
    let p = horner(p, x, 0.15603793);
    let p = horner(p, x, -0.59777343);
    let p = horner(p, x, 1.2436409);
    let p = horner(p, x, -1.565925);
    horner(p, x, 1.7810284)
}

/// `erf(x) / x - 1`, of `x²`, on [0.0, 0.25]. Adds a relative error of 2^-29.2.
#[device(inline)]
pub fn erf_tail(x: f32) -> f32 {
    let p = 4.7211717e-3;
    let p = horner(p, x, -0.026758973);
    let p = horner(p, x, 0.11282857);
    let p = horner(p, x, -0.3761261);
    horner(p, x, 0.12837917)
}

/// `(1 + 2x) exp(x²) erfc(x)`, of `(x - ERFC_PIVOT) / (x + ERFC_PIVOT)`, on [-0.7143, 0.5714]. Adds a relative error of 2^-24.6.
#[device(inline)]
pub fn erfc_factor(x: f32) -> f32 {
    let p = -6.664711e-4;
    let p = horner(p, x, 1.7099701e-3);
    let p = horner(p, x, 2.4796806e-3);
    let p = horner(p, x, -0.0236724);
    let p = horner(p, x, 0.06831953);
    let p = horner(p, x, -0.119295925);
    let p = horner(p, x, 0.12964398);
    let p = horner(p, x, -0.047560286);
    let p = horner(p, x, -0.13562107);
    horner(p, x, 1.253008)
}

/// `ln Γ(1 + x) / x`, on [-0.5, 0.5]. Adds a relative error of 2^-24.4.
#[device(inline)]
pub fn ln_gamma_near_1(x: f32) -> f32 {
    let p = 0.15604755;
    let p = horner(p, x, -0.1807648);
    let p = horner(p, x, 0.08156259);
    let p = horner(p, x, -0.08332317);
    let p = horner(p, x, 0.12704569);
    let p = horner(p, x, -0.14773062);
    let p = horner(p, x, 0.16957496);
    let p = horner(p, x, -0.2071829);
    let p = horner(p, x, 0.27057484);
    let p = horner(p, x, -0.400689);
    let p = horner(p, x, 0.82246715);
    horner(p, x, -0.5772157)
}

/// `ln Γ(2 + x) / x`, on [-0.5, 0.5]. Adds a relative error of 2^-24.7.
#[device(inline)]
pub fn ln_gamma_near_2(x: f32) -> f32 {
    let p = 6.17787e-4;
    let p = horner(p, x, -1.3033343e-3);
    let p = horner(p, x, 2.8581761e-3);
    let p = horner(p, x, -7.370377e-3);
    let p = horner(p, x, 0.020584188);
    let p = horner(p, x, -0.06735279);
    let p = horner(p, x, 0.32246694);
    horner(p, x, 0.42278433)
}

/// `x (ln Γ(x) - (x - 1/2) ln x + x - ln √(2π))`, of `1 / x²`, on [0.0, 0.01563]. Adds a relative error of 2^-33.5.
#[device(inline)]
pub fn stirling_tail(x: f32) -> f32 {
    let p = -2.759822e-3;
    horner(p, x, 0.08333324)
}
