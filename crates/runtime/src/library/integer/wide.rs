//! The methods of `u128` and `i128`, whose operators the compiler has.

use crate::device;
use crate::library::hardware::inherit_overflow_checks;

macro_rules! wide {
    ($($name:ident for $ty:ident;)*) => {$(
        #[device(__extends = $name)]
        impl $ty {
            fn wrapping_add(self, other: $ty) -> $ty {
                self + other
            }

            fn wrapping_sub(self, other: $ty) -> $ty {
                self - other
            }

            fn wrapping_mul(self, other: $ty) -> $ty {
                self * other
            }

            fn wrapping_neg(self) -> $ty {
                0 - self
            }

            fn wrapping_shl(self, count: u32) -> $ty {
                self << count
            }

            fn wrapping_shr(self, count: u32) -> $ty {
                self >> count
            }

            fn overflowing_add(self, other: $ty) -> ($ty, bool) {
                (self + other, (self + other < self) != (other < 0))
            }

            fn overflowing_sub(self, other: $ty) -> ($ty, bool) {
                (self - other, (self < self - other) != (other < 0))
            }

            fn checked_add(self, other: $ty) -> Option<$ty> {
                if let (sum, false) = self.overflowing_add(other) { Some(sum) } else { None }
            }

            fn checked_sub(self, other: $ty) -> Option<$ty> {
                if let (difference, false) = self.overflowing_sub(other) { Some(difference) } else { None }
            }

            fn pow(self, exponent: u32) -> $ty {
                inherit_overflow_checks();
                (0..32 - exponent.leading_zeros()).rev().fold(1, |power: $ty, bit| {
                    if exponent >> bit & 1 == 1 { power * power * self } else { power * power }
                })
            }

            fn rotate_left(self, count: u32) -> $ty {
                ((self as u128) << count | self as u128 >> (0 - count)) as $ty
            }

            fn rotate_right(self, count: u32) -> $ty {
                self.rotate_left(0 - count)
            }

            fn count_ones(self) -> u32 {
                (self as u64).count_ones() + ((self >> 64) as u64).count_ones()
            }

            fn leading_zeros(self) -> u32 {
                let high = (self >> 64) as u64;
                if high == 0 { 64 + (self as u64).leading_zeros() } else { high.leading_zeros() }
            }

            fn trailing_zeros(self) -> u32 {
                let low = self as u64;
                if low == 0 { 64 + ((self >> 64) as u64).trailing_zeros() } else { low.trailing_zeros() }
            }

            fn swap_bytes(self) -> $ty {
                ((self as u64).swap_bytes() as $ty) << 64 | ((self >> 64) as u64).swap_bytes() as $ty
            }

            fn to_le_bytes(self) -> [u8; 16] {
                std::array::from_fn(|i| (self >> (8 * i)) as u8)
            }

            fn to_ne_bytes(self) -> [u8; 16] {
                self.to_le_bytes()
            }

            fn to_be_bytes(self) -> [u8; 16] {
                self.swap_bytes().to_le_bytes()
            }

            fn from_le_bytes(bytes: [u8; 16]) -> $ty {
                (0..16).fold(0, |value: $ty, i: usize| value | (bytes[i] as $ty) << (8 * i))
            }

            fn from_ne_bytes(bytes: [u8; 16]) -> $ty {
                <$ty>::from_le_bytes(bytes)
            }

            fn from_be_bytes(bytes: [u8; 16]) -> $ty {
                <$ty>::from_le_bytes(bytes).swap_bytes()
            }
        }
    )*};
}

wide! {
    WideUnsignedMethods for u128;
    WideSignedMethods for i128;
}
