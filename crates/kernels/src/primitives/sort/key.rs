//! Splits a key into radix digits that sort in the key's order.

use isokern::prelude::*;

use crate::primitives::operator::sealed::Sealed;

pub const DIGIT_BITS: u32 = 8;
pub const DIGITS: usize = 1 << DIGIT_BITS;

/// What the sorts order by: any [`Number`](crate::primitives::Number), or an array of keys.
///
/// Floats have the order of [`f32::total_cmp`]. Arrays go by their first element, then by their second, and so on.
#[device]
pub trait Key: DeviceType + Sealed {
    /// The greatest key, whose digits are all at their maximum. It serves as padding.
    #[doc(hidden)]
    const LAST: Self;

    /// The digit that starts at bit `shift`.
    #[doc(hidden)]
    fn digit(self, shift: u32) -> u32;
}

macro_rules! keys {
    ($($ty:ty, $last:expr, |$key:ident| $ordered:expr;)*) => {$(
        #[device]
        impl Key for $ty {
            const LAST: Self = $last;

            fn digit(self, shift: u32) -> u32 {
                let $key = self;
                ($ordered).wrapping_shr(shift) as u32 % DIGITS as u32
            }
        }
    )*};
}

// A signed key has its sign flipped. A negative float has every bit flipped.
keys! {
    u8, u8::MAX, |key| key as u32;
    u16, u16::MAX, |key| key as u32;
    u32, u32::MAX, |key| key;
    u64, u64::MAX, |key| key;
    i8, i8::MAX, |key| (key ^ i8::MIN) as u32;
    i16, i16::MAX, |key| (key ^ i16::MIN) as u32;
    i32, i32::MAX, |key| (key ^ i32::MIN) as u32;
    i64, i64::MAX, |key| (key ^ i64::MIN) as u64;
    f32, f32::from_bits(u32::MAX >> 1), |key| key.to_bits() ^ (key.to_bits() as i32 >> 31 | i32::MIN) as u32;
    f64, f64::from_bits(u64::MAX >> 1), |key| key.to_bits() ^ (key.to_bits() as i64 >> 63 | i64::MIN) as u64;
}

impl<K: Key, const N: usize> Sealed for [K; N] {}

#[device]
impl<K: Key, const N: usize> Key for [K; N] {
    const LAST: Self = [K::LAST; N];

    fn digit(self, shift: u32) -> u32 {
        let (bits, mut holder) = (u8::BITS * size_of::<K>() as u32, K::LAST);
        // An index that is only known at run time would move the key out of a GPU's registers.
        for (i, element) in self.into_iter().enumerate() {
            if shift / bits == (N - 1 - i) as u32 {
                holder = element;
            }
        }
        holder.digit(shift % bits)
    }
}
