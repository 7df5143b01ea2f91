//! The bound for code that works on `f32` and `f64` alike.

use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use super::math;
use crate::{DeviceType, device};

mod sealed {
    pub trait Sealed: std::iter::Sum + std::iter::Product {}
}

/// Declares the trait, and gives it to both types, with methods that call those of the same name.
macro_rules! real {
    ($(fn $name:ident(self $(, $parameter:ident: $ty:ty)*) -> $result:ty;)*) => {
        /// `f32` or `f64`: what a matrix holds, and a bound for kernels that work on both. It is sealed.
        ///
        /// ```
        /// use isokern::{Real, device};
        ///
        /// #[device]
        /// fn bell<T: Real>(x: T) -> T {
        ///     (T::from_f64(-0.5) * x * x).exp()
        /// }
        ///
        /// assert_eq!((bell(0.0_f32), bell(0.0_f64)), (1.0, 1.0));
        /// ```
        #[device(__builtin)]
        pub trait Real:
            DeviceType
            + Debug
            + Default
            + Display
            + PartialOrd
            + Add<Output = Self>
            + Sub<Output = Self>
            + Mul<Output = Self>
            + Div<Output = Self>
            + Rem<Output = Self>
            + Neg<Output = Self>
            + AddAssign
            + SubAssign
            + MulAssign
            + DivAssign
            + RemAssign
            + for<'a> Add<&'a Self, Output = Self>
            + for<'a> Sub<&'a Self, Output = Self>
            + for<'a> Mul<&'a Self, Output = Self>
            + for<'a> Div<&'a Self, Output = Self>
            + for<'a> Rem<&'a Self, Output = Self>
            + for<'a> AddAssign<&'a Self>
            + for<'a> SubAssign<&'a Self>
            + for<'a> MulAssign<&'a Self>
            + for<'a> DivAssign<&'a Self>
            + for<'a> RemAssign<&'a Self>
            + Sum
            + Product
            + for<'a> Sum<&'a Self>
            + for<'a> Product<&'a Self>
            + sealed::Sealed
        {
            /// 0
            const ZERO: Self;
            /// 1
            const ONE: Self;
            /// π
            const PI: Self;
            /// As [`f32::EPSILON`].
            const EPSILON: Self;
            /// ∞
            const INFINITY: Self;
            /// -∞
            const NEG_INFINITY: Self;
            /// As [`f32::NAN`].
            const NAN: Self;
            /// As [`f32::MIN`].
            const MIN: Self;
            /// As [`f32::MAX`].
            const MAX: Self;
            /// As [`f32::MIN_POSITIVE`].
            const MIN_POSITIVE: Self;

            /// `value as Self`. For a constant, the device needs no `f64`.
            fn from_f64(value: f64) -> Self;
            /// `value as Self`
            fn from_usize(value: usize) -> Self;
            /// `self as f32`
            fn to_f32(self) -> f32;
            /// `self as f64`
            fn to_f64(self) -> f64;

            #[doc(hidden)]
            fn __erf(x: Self) -> Self;
            #[doc(hidden)]
            fn __erfc(x: Self) -> Self;
            #[doc(hidden)]
            fn __ln_gamma(x: Self) -> Self;

            $(
                #[doc = concat!("As [`f32::", stringify!($name), "`].")]
                fn $name(self $(, $parameter: $ty)*) -> $result;
            )*
        }

        real!(@for f32 single { $(fn $name(self $(, $parameter: $ty)*) -> $result;)* });
        real!(@for f64 double { $(fn $name(self $(, $parameter: $ty)*) -> $result;)* });
    };
    (@for $real:ident $routines:ident { $(fn $name:ident(self $(, $parameter:ident: $ty:ty)*) -> $result:ty;)* }) => {
        impl sealed::Sealed for $real {}

        #[device(__builtin)]
        impl Real for $real {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const PI: Self = std::$real::consts::PI;
            const EPSILON: Self = $real::EPSILON;
            const INFINITY: Self = $real::INFINITY;
            const NEG_INFINITY: Self = $real::NEG_INFINITY;
            const NAN: Self = $real::NAN;
            const MIN: Self = $real::MIN;
            const MAX: Self = $real::MAX;
            const MIN_POSITIVE: Self = $real::MIN_POSITIVE;

            fn from_f64(value: f64) -> Self {
                value as $real
            }

            fn from_usize(value: usize) -> Self {
                value as $real
            }

            fn to_f32(self) -> f32 {
                self as f32
            }

            fn to_f64(self) -> f64 {
                self as f64
            }

            fn __erf(x: Self) -> Self {
                math::$routines::erf(x)
            }

            fn __erfc(x: Self) -> Self {
                math::$routines::erfc(x)
            }

            fn __ln_gamma(x: Self) -> Self {
                math::$routines::ln_gamma(x)
            }

            $(
                fn $name(self $(, $parameter: $ty)*) -> $result {
                    self.$name($($parameter),*)
                }
            )*
        }
    };
}

real! {
    fn abs(self) -> Self;
    fn signum(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn clamp(self, min: Self, max: Self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn round(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn trunc(self) -> Self;
    fn fract(self) -> Self;
    fn div_euclid(self, rhs: Self) -> Self;
    fn rem_euclid(self, rhs: Self) -> Self;
    fn midpoint(self, other: Self) -> Self;
    fn to_degrees(self) -> Self;
    fn to_radians(self) -> Self;
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
    fn is_infinite(self) -> bool;
    fn is_normal(self) -> bool;
    fn is_sign_negative(self) -> bool;
    fn is_sign_positive(self) -> bool;
    fn mul_add(self, a: Self, b: Self) -> Self;
    fn recip(self) -> Self;
    fn sqrt(self) -> Self;
    fn cbrt(self) -> Self;
    fn hypot(self, other: Self) -> Self;
    fn powi(self, n: i32) -> Self;
    fn powf(self, n: Self) -> Self;
    fn exp(self) -> Self;
    fn exp2(self) -> Self;
    fn exp_m1(self) -> Self;
    fn ln(self) -> Self;
    fn ln_1p(self) -> Self;
    fn log(self, base: Self) -> Self;
    fn log2(self) -> Self;
    fn log10(self) -> Self;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn sin_cos(self) -> (Self, Self);
    fn tan(self) -> Self;
    fn asin(self) -> Self;
    fn acos(self) -> Self;
    fn atan(self) -> Self;
    fn atan2(self, other: Self) -> Self;
    fn sinh(self) -> Self;
    fn cosh(self) -> Self;
    fn tanh(self) -> Self;
    fn asinh(self) -> Self;
    fn acosh(self) -> Self;
    fn atanh(self) -> Self;
}
