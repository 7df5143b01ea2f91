//! Counts, rotations and bytes.

use super::{Bytes, Integer};
use crate::device;
use crate::library::hardware::{self, cast};

#[device(__extends = BitMethods)]
impl<T: Integer> T {
    fn count_ones(self) -> u32 {
        hardware::count_ones(self)
    }

    fn count_zeros(self) -> u32 {
        hardware::count_ones(!self)
    }

    fn leading_zeros(self) -> u32 {
        hardware::leading_zeros(self)
    }

    fn leading_ones(self) -> u32 {
        hardware::leading_zeros(!self)
    }

    fn trailing_zeros(self) -> u32 {
        hardware::trailing_zeros(self)
    }

    fn trailing_ones(self) -> u32 {
        hardware::trailing_zeros(!self)
    }

    fn reverse_bits(self) -> T {
        hardware::reverse_bits(self)
    }

    fn rotate_left(self, count: u32) -> T {
        let bits: T::Unsigned = cast(self);
        cast(bits << count | bits >> (0 - count))
    }

    fn rotate_right(self, count: u32) -> T {
        self.rotate_left(0 - count)
    }

    fn unbounded_shl(self, count: u32) -> T {
        if count < T::BITS { self << count } else { T::ZERO }
    }

    fn unbounded_shr(self, count: u32) -> T {
        if count < T::BITS { self >> count } else { self >> (T::BITS - 1) >> 1 }
    }

    fn to_le(self) -> T {
        self
    }

    fn from_le(value: T) -> T {
        value
    }

    fn from_be(value: T) -> T {
        value.swap_bytes()
    }

    fn to_be(self) -> T {
        self.swap_bytes()
    }

    fn swap_bytes(self) -> T {
        let whole = cast::<T::Unsigned, u64>(cast(self));
        let [low, high] = [whole as u32, (whole >> 32) as u32].map(|word| {
            let halves = word << 16 | word >> 16;
            ((halves & 0x00FF_00FF) << 8 | halves >> 8 & 0x00FF_00FF) as u64
        });
        cast((low << 32 | high) >> (64 - T::BITS))
    }
}

#[device(__extends = ByteMethods)]
impl<T: Bytes<N>, const N: usize> T {
    fn to_le_bytes(self) -> [u8; N] {
        let mut bytes = [0; N];
        for i in 0..N {
            bytes[i] = cast(self >> (8 * i as u32));
        }
        bytes
    }

    fn to_be_bytes(self) -> [u8; N] {
        self.swap_bytes().to_le_bytes()
    }

    fn from_le_bytes(bytes: [u8; N]) -> T {
        let mut value = T::ZERO;
        for i in 0..N {
            value = value | cast::<u8, T>(bytes[i]) << (8 * i as u32);
        }
        value
    }

    fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }

    fn from_ne_bytes(bytes: [u8; N]) -> T {
        T::from_le_bytes(bytes)
    }

    fn from_be_bytes(bytes: [u8; N]) -> T {
        T::from_le_bytes(bytes).swap_bytes()
    }
}
