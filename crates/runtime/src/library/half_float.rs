//! `f16` and `bf16`. They are stored as their bits and computed with in `f32`, as `half` does, so
//! every device has them.

macro_rules! halves {
    ($($module:ident: $half:ident, $widen:ident, $from_single:ident, $from_double:ident;)*) => {$(
        halves! {
            @module $module: $half, $widen, $from_single, $from_double;
            add add_assign +, sub sub_assign -, mul mul_assign *, div div_assign /, rem rem_assign %
        }
    )*};
    (@module $module:ident: $half:ident, $widen:ident, $from_single:ident, $from_double:ident; $($method:ident $assign:ident $op:tt),*) => {
        pub mod $module {
            use std::cmp::Ordering;

            use half::$half;
            use isokern_compiler::ir::Scalar;
            use isokern_compiler::syntax::{Intrinsic, Twin};

            use crate::device;
            use crate::library::math;
            use crate::thread::context::Outside;
            use crate::reflect::Reflect;
            use crate::reflect::overload::offer;
            use crate::reflect::standard::Float;
            use crate::reflect::slot::{describe_call, never};

            const SIGN: u16 = 0x8000;

            $(
                #[device(__builtin)]
                fn $method(a: $half, b: $half) -> $half {
                    <$half>::from_f32(a.to_f32() $op b.to_f32())
                }
            )*

            #[device(__builtin)]
            fn neg(a: $half) -> $half {
                <$half>::from_bits(a.to_bits() ^ SIGN)
            }

            /// Equal and ordered as the numbers are. No float is compared, since a driver may
            /// flush a subnormal `bf16`.
            #[device(__builtin)]
            fn partial_cmp(a: &$half, b: &$half) -> Option<Ordering> {
                let rank = |x: $half| (x.to_bits() & !SIGN) as i32 * if x.is_sign_negative() { -1 } else { 1 };
                if a.is_nan() || b.is_nan() { None } else { Some(rank(*a).cmp(&rank(*b))) }
            }

            #[device(__builtin)]
            fn eq(a: &$half, b: &$half) -> bool {
                matches!(partial_cmp(a, b), Some(Ordering::Equal))
            }

            impl Float for $half {
                fn offer_operators() {
                    $(
                        let describe = describe_call(|| $method::__call(never(), never(), Outside));
                        offer::<$half, $half>(&[stringify!($method), stringify!($assign)], describe);
                    )*
                    offer::<$half, $half>(&["neg"], describe_call(|| neg::__call(never(), Outside)));
                    offer::<$half, $half>(&["eq"], describe_call(|| eq::__call(never(), never(), Outside)));
                    offer::<$half, $half>(&["partial_cmp"], describe_call(|| partial_cmp::__call(never(), never(), Outside)));
                    offer::<f32, $half>(&["from"], describe_call(|| <$half>::to_f32__needs_the_device_attribute(never(), Outside)));
                    offer::<f64, $half>(&["from"], describe_call(|| <$half>::to_f64__needs_the_device_attribute(never(), Outside)));
                }
            }

            #[device(__extends = Methods)]
            impl $half {
                #[twin(Intrinsic::Bitcast(Scalar::U16))]
                fn to_bits(self) -> u16 {
                    self.to_bits()
                }

                #[twin(Twin::Newtype(<$half>::__ty()))]
                fn from_bits(bits: u16) -> $half {
                    <$half>::from_bits(bits)
                }

                fn to_f32(self) -> f32 {
                    math::$widen(self.to_bits())
                }

                fn to_f64(self) -> f64 {
                    self.to_f32() as f64
                }

                fn from_f32(value: f32) -> $half {
                    <$half>::from_bits(math::$from_single(value))
                }

                fn from_f64(value: f64) -> $half {
                    <$half>::from_bits(math::$from_double(value))
                }

                fn is_nan(self) -> bool {
                    self.to_f32().is_nan()
                }

                fn is_infinite(self) -> bool {
                    self.to_f32().is_infinite()
                }

                fn is_finite(self) -> bool {
                    self.to_f32().is_finite()
                }

                fn is_sign_negative(self) -> bool {
                    self.to_bits() & SIGN != 0
                }

                fn is_sign_positive(self) -> bool {
                    self.to_bits() & SIGN == 0
                }

                fn copysign(self, sign: $half) -> $half {
                    <$half>::from_bits(self.to_bits() & !SIGN | sign.to_bits() & SIGN)
                }

                fn min(self, other: $half) -> $half {
                    if self.is_nan() || other < self { other } else { self }
                }

                fn max(self, other: $half) -> $half {
                    if self.is_nan() || other > self { other } else { self }
                }
            }
        }
    };
}

halves! {
    binary16: f16, half_to_f32, f32_to_half, f64_to_half;
    brain: bf16, bf16_to_f32, f32_to_bf16, f64_to_bf16;
}
