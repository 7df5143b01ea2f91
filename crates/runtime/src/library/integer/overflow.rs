//! Wrapping, overflowing, checked and saturating arithmetic.

use super::Integer;
use crate::device;
use crate::library::hardware::{self, cast};

#[device(__builtin)]
fn unless<T: Integer>((value, has_overflowed): (T, bool)) -> Option<T> {
    if has_overflowed { None } else { Some(value) }
}

#[device(__builtin)]
fn saturated<T: Integer>((value, has_overflowed): (T, bool), is_negative: bool) -> T {
    let limit = if is_negative { T::MIN } else { T::MAX };
    if has_overflowed { limit } else { value }
}

/// Whether `a / b` is `MIN / -1`.
#[device(__builtin)]
fn quotient_overflows<T: Integer>(a: T, b: T) -> bool {
    T::IS_SIGNED && a == T::MIN && b == !T::ZERO
}

#[device(__extends = OverflowMethods)]
impl<T: Integer> T {
    fn wrapping_add(self, other: T) -> T {
        self + other
    }

    fn wrapping_sub(self, other: T) -> T {
        self - other
    }

    fn wrapping_mul(self, other: T) -> T {
        self * other
    }

    fn wrapping_neg(self) -> T {
        T::ZERO - self
    }

    fn wrapping_div(self, other: T) -> T {
        if quotient_overflows(self, other) { self } else { self / other }
    }

    fn wrapping_rem(self, other: T) -> T {
        if quotient_overflows(self, other) { T::ZERO } else { self % other }
    }

    fn wrapping_div_euclid(self, other: T) -> T {
        if quotient_overflows(self, other) { self } else { self.div_euclid(other) }
    }

    fn wrapping_rem_euclid(self, other: T) -> T {
        if quotient_overflows(self, other) { T::ZERO } else { self.rem_euclid(other) }
    }

    fn wrapping_shl(self, count: u32) -> T {
        self << count
    }

    fn wrapping_shr(self, count: u32) -> T {
        self >> count
    }

    fn wrapping_pow(self, exponent: u32) -> T {
        self.pow(exponent)
    }

    fn overflowing_add(self, other: T) -> (T, bool) {
        let sum = self + other;
        (sum, (sum < self) != (other < T::ZERO))
    }

    fn overflowing_sub(self, other: T) -> (T, bool) {
        let difference = self - other;
        (difference, (self < difference) != (other < T::ZERO))
    }

    fn overflowing_mul(self, other: T) -> (T, bool) {
        let (product, a, b) = (self * other, cast::<T, u64>(self), cast::<T, u64>(other));
        if T::BITS < 64 {
            return (product, cast::<T, u64>(product) != a * b);
        }
        // A negative factor counts for 2^64 too much in the unsigned product.
        let sign = |value: T| if value < T::ZERO { u64::MAX } else { 0 };
        (product, hardware::mul_high(a, b) - (sign(self) & b) - (sign(other) & a) != sign(product))
    }

    fn overflowing_neg(self) -> (T, bool) {
        T::ZERO.overflowing_sub(self)
    }

    fn overflowing_div(self, other: T) -> (T, bool) {
        (self.wrapping_div(other), quotient_overflows(self, other))
    }

    fn overflowing_rem(self, other: T) -> (T, bool) {
        (self.wrapping_rem(other), quotient_overflows(self, other))
    }

    fn overflowing_shl(self, count: u32) -> (T, bool) {
        (self << count, count >= T::BITS)
    }

    fn overflowing_shr(self, count: u32) -> (T, bool) {
        (self >> count, count >= T::BITS)
    }

    fn overflowing_pow(self, mut exponent: u32) -> (T, bool) {
        let (mut power, mut square, mut has_overflowed) = (T::ONE, (self, false), false);
        while exponent != 0 {
            if exponent & 1 == 1 {
                let product = power.overflowing_mul(square.0);
                (power, has_overflowed) = (product.0, has_overflowed | product.1 | square.1);
            }
            let next = square.0.overflowing_mul(square.0);
            (square, exponent) = ((next.0, next.1 | square.1), exponent >> 1);
        }
        (power, has_overflowed)
    }

    fn checked_add(self, other: T) -> Option<T> {
        unless(self.overflowing_add(other))
    }

    fn checked_sub(self, other: T) -> Option<T> {
        unless(self.overflowing_sub(other))
    }

    fn checked_mul(self, other: T) -> Option<T> {
        unless(self.overflowing_mul(other))
    }

    fn checked_neg(self) -> Option<T> {
        unless(self.overflowing_neg())
    }

    fn checked_div(self, other: T) -> Option<T> {
        if other == T::ZERO || quotient_overflows(self, other) {
            None
        } else {
            Some(hardware::divide(self, other))
        }
    }

    fn checked_rem(self, other: T) -> Option<T> {
        if other == T::ZERO || quotient_overflows(self, other) {
            None
        } else {
            Some(hardware::remainder(self, other))
        }
    }

    fn checked_div_euclid(self, other: T) -> Option<T> {
        self.checked_div(other).map(|_| self.div_euclid(other))
    }

    fn checked_rem_euclid(self, other: T) -> Option<T> {
        self.checked_rem(other).map(|_| self.rem_euclid(other))
    }

    fn checked_shl(self, count: u32) -> Option<T> {
        unless(self.overflowing_shl(count))
    }

    fn checked_shr(self, count: u32) -> Option<T> {
        unless(self.overflowing_shr(count))
    }

    fn checked_pow(self, exponent: u32) -> Option<T> {
        unless(self.overflowing_pow(exponent))
    }

    fn checked_ilog2(self) -> Option<u32> {
        if self > T::ZERO { Some(self.ilog2()) } else { None }
    }

    fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(cast(10))
    }

    fn checked_ilog(self, base: T) -> Option<u32> {
        if self > T::ZERO && base > T::ONE { Some(self.ilog(base)) } else { None }
    }

    fn saturating_add(self, other: T) -> T {
        saturated(self.overflowing_add(other), other < T::ZERO)
    }

    fn saturating_sub(self, other: T) -> T {
        saturated(self.overflowing_sub(other), other > T::ZERO)
    }

    fn saturating_mul(self, other: T) -> T {
        saturated(self.overflowing_mul(other), (self ^ other) < T::ZERO)
    }

    fn saturating_div(self, other: T) -> T {
        saturated(self.overflowing_div(other), false)
    }

    fn saturating_pow(self, exponent: u32) -> T {
        saturated(self.overflowing_pow(exponent), self < T::ZERO && exponent & 1 == 1)
    }
}
