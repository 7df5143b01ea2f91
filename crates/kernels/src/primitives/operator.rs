//! How a reduction or a scan combines two values.

use isokern::Value;
use isokern::prelude::*;

/// An associative operation with an identity.
///
/// ```
/// use isokern::prelude::*;
/// use isokern_kernels::primitives::Operator;
///
/// #[derive(Clone, Copy, DeviceType)]
/// struct AddMomenta;
///
/// #[device]
/// impl Operator<float3> for AddMomenta {
///     fn identity(&self) -> float3 {
///         float3(0.0, 0.0, 0.0)
///     }
///
///     fn combine(&self, a: float3, b: float3) -> float3 {
///         a + b
///     }
/// }
/// ```
#[device]
pub trait Operator<T: DeviceType>: Value {
    /// Whether `pack` fits a value into 64 bits, so that blocks can pass it on through atomics with no fence.
    #[doc(hidden)]
    const PACKS: bool = false;

    /// Whether the operation is exactly associative, as it is on integers but not on floats.
    #[doc(hidden)]
    const IS_EXACT: bool = false;

    /// Whether `combine(a, b)` always equals `combine(b, a)`, which makes a reduction or a scan faster.
    const IS_COMMUTATIVE: bool = false;

    /// The value that leaves any other as it is.
    fn identity(&self) -> T;

    /// Combines two values. Unless it is commutative, `a` comes from earlier elements than `b`.
    fn combine(&self, a: T, b: T) -> T;

    #[doc(hidden)]
    fn pack(&self, _value: T) -> u64 {
        0
    }

    #[doc(hidden)]
    fn unpack(&self, _bits: u64) -> T {
        self.identity()
    }
}

/// Addition. Integers wrap.
#[derive(Clone, Copy, Debug, Default, DeviceType)]
pub struct Sum;

/// The lesser value. A NaN loses, and the identity is the type's `MAX`, or infinity.
#[derive(Clone, Copy, Debug, Default, DeviceType)]
pub struct Min;

/// The greater value. A NaN loses, and the identity is the type's `MIN`, or minus infinity.
#[derive(Clone, Copy, Debug, Default, DeviceType)]
pub struct Max;

pub(super) mod sealed {
    pub trait Sealed {}
}

/// What [`Sum`], [`Min`] and [`Max`] work on: the integers of 8 to 64 bits, `f32` and `f64`.
#[device]
pub trait Number: DeviceType + sealed::Sealed {
    #[doc(hidden)]
    const IS_INTEGER: bool;
    #[doc(hidden)]
    const NOTHING: Self;
    #[doc(hidden)]
    const LEAST: Self;
    #[doc(hidden)]
    const GREATEST: Self;

    #[doc(hidden)]
    fn plus(self, other: Self) -> Self;
    #[doc(hidden)]
    fn lesser(self, other: Self) -> Self;
    #[doc(hidden)]
    fn greater(self, other: Self) -> Self;
    #[doc(hidden)]
    fn packed(self) -> u64;
    #[doc(hidden)]
    fn unpacked(bits: u64) -> Self;
}

macro_rules! numbers {
    (integers: $($ty:ident)*) => {$(
        numbers!($ty, true, $ty::MIN, $ty::MAX, |a, b| a.wrapping_add(b), a as u64, |bits| bits as $ty);
    )*};
    (floats: $($ty:ident in $word:ident)*) => {$(
        numbers!(
            $ty, false, $ty::NEG_INFINITY, $ty::INFINITY, |a, b| a + b,
            a.to_bits() as u64, |bits| $ty::from_bits(bits as $word)
        );
    )*};
    (
        $ty:ident, $is_integer:literal, $least:expr, $greatest:expr, |$a:ident, $b:ident| $sum:expr,
        $packed:expr, |$bits:ident| $unpacked:expr
    ) => {
        impl sealed::Sealed for $ty {}

        #[device]
        impl Number for $ty {
            const IS_INTEGER: bool = $is_integer;
            const NOTHING: Self = 0 as $ty;
            const LEAST: Self = $least;
            const GREATEST: Self = $greatest;

            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $sum
            }

            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            fn greater(self, other: Self) -> Self {
                self.max(other)
            }

            fn packed(self) -> u64 {
                let $a = self;
                $packed
            }

            fn unpacked($bits: u64) -> Self {
                $unpacked
            }
        }
    };
}

numbers!(integers: u8 i8 u16 i16 u32 i32 u64 i64);
numbers!(floats: f32 in u32 f64 in u64);

macro_rules! operators {
    ($($name:ident: $identity:ident, $combine:ident;)*) => {$(
        #[device]
        impl<T: Number> Operator<T> for $name {
            const IS_COMMUTATIVE: bool = true;
            const PACKS: bool = true;
            const IS_EXACT: bool = T::IS_INTEGER;

            fn identity(&self) -> T {
                T::$identity
            }

            fn combine(&self, a: T, b: T) -> T {
                a.$combine(b)
            }

            fn pack(&self, value: T) -> u64 {
                value.packed()
            }

            fn unpack(&self, bits: u64) -> T {
                T::unpacked(bits)
            }
        }
    )*};
}

operators! {
    Sum: NOTHING, plus;
    Min: GREATEST, lesser;
    Max: LEAST, greater;
}
