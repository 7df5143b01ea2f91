//! The methods of std's integers, written once for all of them. Operators wrap here.

mod arithmetic;
mod ascii;
mod bits;
mod nonzero;
mod overflow;
mod wide;

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

pub use arithmetic::{IntegerMethods, SignedMethods, UnsignedMethods};
pub use ascii::AsciiMethods;
pub use bits::{BitMethods, ByteMethods};
pub use nonzero::NonZeroMethods;
pub use overflow::OverflowMethods;
pub use wide::{WideSignedMethods, WideUnsignedMethods};

use crate::reflect::Reflect;

pub trait Integer:
    Reflect
    + Copy
    + Ord
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Signed: Signed;
    type Unsigned: Unsigned;

    const BITS: u32;
    const IS_SIGNED: bool;
    const ZERO: Self;
    const ONE: Self;
    const MIN: Self;
    const MAX: Self;
}

pub trait Signed: Integer + Neg<Output = Self> {}

pub trait Unsigned: Integer {}

/// An integer of `N` bytes.
pub trait Bytes<const N: usize>: Integer {}

macro_rules! integers {
    ($($unsigned:ty, $signed:ty;)*) => {$(
        integers!(@one $unsigned: Unsigned, $unsigned, $signed);
        integers!(@one $signed: Signed, $unsigned, $signed);
    )*};
    (@one $ty:ty: $kind:ident, $unsigned:ty, $signed:ty) => {
        impl $kind for $ty {}

        impl Bytes<{ size_of::<$ty>() }> for $ty {}

        impl Integer for $ty {
            type Signed = $signed;
            type Unsigned = $unsigned;

            const BITS: u32 = <$ty>::BITS;
            const IS_SIGNED: bool = <$ty>::MIN != 0;
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MIN: Self = <$ty>::MIN;
            const MAX: Self = <$ty>::MAX;
        }
    };
}

integers! {
    u8, i8;
    u16, i16;
    u32, i32;
    u64, i64;
    usize, isize;
}
