//! The methods of `f32` and `f64`. Each function uses the target's own where that is good enough
//! for the math mode, and one of our routines elsewhere.

use isokern_compiler::ir::MathFn;

use super::hardware::Function;

macro_rules! function_names {
    ($($name:ident)*) => {$(
        pub struct $name;

        impl Function for $name {
            const WHICH: MathFn = MathFn::$name;
        }
    )*};
}

function_names!(Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Exp Exp2 ExpM1 Ln Log2 Log10 Ln1p Cbrt InverseSqrt Atan2 Powf Hypot Fmod);

macro_rules! floats {
    ($($module:ident: $real:ident, $bits:ident, $signed:ident, $scalar:ident, $word:ident;)*) => {$(
        floats! {
            @module $module: $real, $bits, $signed, $scalar, $word;
            sin Sin, cos Cos, tan Tan;
            asin Asin, acos Acos, atan Atan, sinh Sinh, cosh Cosh, tanh Tanh, exp Exp,
            exp2 Exp2, exp_m1 ExpM1, ln Ln, log2 Log2, log10 Log10, ln_1p Ln1p, cbrt Cbrt;
            atan2 Atan2, powf Powf, hypot Hypot;
            abs floor ceil trunc round_ties_even
        }
    )*};
    (
        @module $module:ident: $real:ident, $bits:ident, $signed:ident, $scalar:ident, $word:ident;
        $($angular:ident $angular_name:ident),*; $($unary:ident $unary_name:ident),*;
        $($binary:ident $binary_name:ident),*; $($exact:ident)*
    ) => {
        pub mod $module {
            use std::cmp::Ordering;
            use std::$real::consts::PI;

            use isokern_compiler::ir::Scalar;
            use isokern_compiler::syntax::Intrinsic;

            use super::*;
            use crate::device;
            use crate::library::hardware::{self, call, has};
            use crate::library::math::$module as routine;
            use crate::thread::context::Outside;
            use crate::reflect::overload::offer;
            use crate::reflect::standard::Float;
            use crate::reflect::slot::describe_call;

            const SIGN: $bits = !(<$bits>::MAX >> 1);
            const INFINITY: $bits = <$real>::INFINITY.to_bits();
            const LEAST_NORMAL: $bits = <$real>::MIN_POSITIVE.to_bits();

            #[device(__builtin)]
            fn remainder(a: $real, b: $real) -> $real {
                if has::<Fmod, $real>() { call::<Fmod, _>(a, b) } else { routine::fmod(a, b) }
            }

            impl Float for $real {
                fn offer_operators() {
                    offer::<$real, $real>(&["rem", "rem_assign"], describe_call(|| remainder::__call(0.0, 0.0, Outside)));
                }
            }

            /// Bits that order as `total_cmp` does.
            #[device(__builtin)]
            fn rank(x: $real) -> $signed {
                (if x.is_sign_negative() { x.to_bits() ^ !SIGN } else { x.to_bits() }) as $signed
            }

            /// Whether the target's own functions, if it has them, can be trusted with this angle.
            #[device(__builtin)]
            fn suits_library(angle: $real) -> bool {
                hardware::reduces_angles() || angle.abs() < 1e8
            }

            #[device(__extends = Methods)]
            impl $real {
                $(fn $angular(self) -> $real {
                    if has::<$angular_name, $real>() && suits_library(self) {
                        call::<$angular_name, _>(self, self)
                    } else {
                        routine::$angular(self)
                    }
                })*

                $(fn $unary(self) -> $real {
                    if has::<$unary_name, $real>() { call::<$unary_name, _>(self, self) } else { routine::$unary(self) }
                })*

                $(fn $binary(self, other: $real) -> $real {
                    if has::<$binary_name, $real>() { call::<$binary_name, _>(self, other) } else { routine::$binary(self, other) }
                })*

                $(fn $exact(self) -> $real {
                    hardware::$exact(self)
                })*

                // std computes these three by formulas that miss OpenCL's bounds.
                fn asinh(self) -> $real {
                    routine::asinh(self)
                }

                fn acosh(self) -> $real {
                    routine::acosh(self)
                }

                fn atanh(self) -> $real {
                    routine::atanh(self)
                }

                fn sin_cos(self) -> ($real, $real) {
                    if has::<Sin, $real>() { (self.sin(), self.cos()) } else { routine::sin_cos(self) }
                }

                fn log(self, base: $real) -> $real {
                    self.ln() / base.ln()
                }

                fn sqrt(self) -> $real {
                    hardware::sqrt(self)
                }

                fn mul_add(self, a: $real, b: $real) -> $real {
                    if hardware::fuses() && !hardware::fma_flushes::<$real>() {
                        hardware::fma(self, a, b)
                    } else {
                        routine::mul_add(self, a, b)
                    }
                }

                /// The same products, in the same order, as Rust's runtime library makes.
                fn powi(self, exponent: i32) -> $real {
                    // The commonest exponents fold away when they are constants.
                    if exponent == 2 {
                        return self * self;
                    } else if exponent == 3 {
                        return self * (self * self);
                    }
                    let (mut power, mut square, mut left) = (1.0, self, exponent.unsigned_abs());
                    while left != 0 {
                        if left & 1 == 1 {
                            power *= square;
                        }
                        (square, left) = (square * square, left >> 1);
                    }
                    if exponent < 0 { 1.0 / power } else { power }
                }

                fn recip(self) -> $real {
                    1.0 / self
                }

                /// Adding the float just below a half keeps that very float from rounding up.
                fn round(self) -> $real {
                    const ALMOST_HALF: $real = <$real>::next_down(0.5);
                    (self + ALMOST_HALF.copysign(self)).trunc().copysign(self)
                }

                fn fract(self) -> $real {
                    self - self.trunc()
                }

                fn min(self, other: $real) -> $real {
                    hardware::min(self, other)
                }

                fn max(self, other: $real) -> $real {
                    hardware::max(self, other)
                }

                fn clamp(self, min: $real, max: $real) -> $real {
                    assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
                    let raised = if self < min { min } else { self };
                    if raised > max { max } else { raised }
                }

                fn midpoint(self, other: $real) -> $real {
                    let sum = self + other;
                    if sum.is_finite() { sum * 0.5 } else { self * 0.5 + other * 0.5 }
                }

                fn div_euclid(self, other: $real) -> $real {
                    let quotient = (self / other).trunc();
                    if self % other < 0.0 { quotient - other.signum() } else { quotient }
                }

                fn rem_euclid(self, other: $real) -> $real {
                    let remainder = self % other;
                    if remainder < 0.0 { remainder + other.abs() } else { remainder }
                }

                fn to_degrees(self) -> $real {
                    const FACTOR: $real = <$real>::to_degrees(1.0);
                    self * FACTOR
                }

                fn to_radians(self) -> $real {
                    const FACTOR: $real = PI / 180.0;
                    self * FACTOR
                }

                #[twin(Intrinsic::Bitcast(Scalar::$word))]
                fn to_bits(self) -> $bits {
                    self.to_bits()
                }

                #[twin(Intrinsic::Bitcast(Scalar::$scalar))]
                fn from_bits(bits: $bits) -> $real {
                    <$real>::from_bits(bits)
                }

                fn to_le_bytes(self) -> [u8; size_of::<$real>()] {
                    self.to_bits().to_le_bytes()
                }

                fn to_be_bytes(self) -> [u8; size_of::<$real>()] {
                    self.to_bits().to_be_bytes()
                }

                fn from_le_bytes(bytes: [u8; size_of::<$real>()]) -> $real {
                    <$real>::from_bits(<$bits>::from_le_bytes(bytes))
                }

                fn to_ne_bytes(self) -> [u8; size_of::<$real>()] {
                    self.to_le_bytes()
                }

                fn from_ne_bytes(bytes: [u8; size_of::<$real>()]) -> $real {
                    <$real>::from_le_bytes(bytes)
                }

                fn from_be_bytes(bytes: [u8; size_of::<$real>()]) -> $real {
                    <$real>::from_bits(<$bits>::from_be_bytes(bytes))
                }

                fn copysign(self, sign: $real) -> $real {
                    <$real>::from_bits(self.to_bits() & !SIGN | sign.to_bits() & SIGN)
                }

                fn signum(self) -> $real {
                    if self.is_nan() { <$real>::NAN } else { <$real>::copysign(1.0, self) }
                }

                fn is_nan(self) -> bool {
                    self.to_bits() & !SIGN > INFINITY
                }

                fn is_infinite(self) -> bool {
                    self.to_bits() & !SIGN == INFINITY
                }

                fn is_finite(self) -> bool {
                    self.to_bits() & !SIGN < INFINITY
                }

                fn is_normal(self) -> bool {
                    (LEAST_NORMAL..INFINITY).contains(&(self.to_bits() & !SIGN))
                }

                fn is_subnormal(self) -> bool {
                    (1..LEAST_NORMAL).contains(&(self.to_bits() & !SIGN))
                }

                fn is_sign_negative(self) -> bool {
                    self.to_bits() & SIGN != 0
                }

                fn is_sign_positive(self) -> bool {
                    self.to_bits() & SIGN == 0
                }

                fn next_up(self) -> $real {
                    let bits = self.to_bits();
                    <$real>::from_bits(match bits {
                        _ if self.is_nan() || bits == INFINITY => bits,
                        0 | SIGN => 1,
                        _ if self.is_sign_negative() => bits - 1,
                        _ => bits + 1,
                    })
                }

                fn next_down(self) -> $real {
                    -(-self).next_up()
                }

                fn total_cmp(&self, other: &$real) -> Ordering {
                    rank(*self).cmp(&rank(*other))
                }
            }
        }
    };
}

floats! {
    single: f32, u32, i32, F32, U32;
    double: f64, u64, i64, F64, U64;
}
