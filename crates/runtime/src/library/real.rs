//! The bound for code that works on `f32` and `f64` alike.

use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

use crate::{DeviceType, device};

mod sealed {
    use std::ops::{Add, Mul};

    use crate::library::iterator::Number;

    /// With what `sum` and `product` need in a kernel.
    pub trait Sealed:
        Number + for<'a> Add<&'a Self, Output = Self> + for<'a> Mul<&'a Self, Output = Self>
    {
    }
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

            /// `value as Self`. For a constant, the device needs no `f64`.
            fn from_f64(value: f64) -> Self;
            /// `value as Self`
            fn from_usize(value: usize) -> Self;
            /// `self as f32`
            fn to_f32(self) -> f32;
            /// `self as f64`
            fn to_f64(self) -> f64;

            $(
                #[doc = concat!("As [`f32::", stringify!($name), "`].")]
                fn $name(self $(, $parameter: $ty)*) -> $result;
            )*
        }

        real!(@for f32 { $(fn $name(self $(, $parameter: $ty)*) -> $result;)* });
        real!(@for f64 { $(fn $name(self $(, $parameter: $ty)*) -> $result;)* });
    };
    (@for $real:ident { $(fn $name:ident(self $(, $parameter:ident: $ty:ty)*) -> $result:ty;)* }) => {
        impl sealed::Sealed for $real {}

        #[device(__builtin)]
        impl Real for $real {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const PI: Self = std::$real::consts::PI;
            const EPSILON: Self = $real::EPSILON;
            const INFINITY: Self = $real::INFINITY;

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
    fn trunc(self) -> Self;
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
    fn mul_add(self, a: Self, b: Self) -> Self;
    fn recip(self) -> Self;
    fn sqrt(self) -> Self;
    fn cbrt(self) -> Self;
    fn hypot(self, other: Self) -> Self;
    fn powi(self, n: i32) -> Self;
    fn powf(self, n: Self) -> Self;
    fn exp(self) -> Self;
    fn ln(self) -> Self;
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
}
