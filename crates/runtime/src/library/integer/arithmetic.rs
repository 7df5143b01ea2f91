//! Powers, roots, roundings and signs.

use super::{Integer, Signed, Unsigned};
use crate::device;
use crate::library::hardware::{cast, inherit_overflow_checks};

#[device(__extends = IntegerMethods)]
impl<T: Integer> T {
    fn pow(self, mut exponent: u32) -> T {
        inherit_overflow_checks();
        let (mut power, mut square) = (T::ONE, self);
        // A square is by far the commonest, and folds away when the exponent is a constant.
        if exponent == 2 {
            return self * self;
        }
        while exponent != 0 {
            if exponent & 1 == 1 {
                power = power * square;
            }
            exponent >>= 1;
            // The square after the last may overflow where the power does not.
            if exponent != 0 {
                square = square * square;
            }
        }
        power
    }

    fn min_value() -> T {
        T::MIN
    }

    fn max_value() -> T {
        T::MAX
    }

    fn abs_diff(self, other: T) -> T::Unsigned {
        // The sign of a narrow difference shows in a word, so a GPU's compiler sees an absolute value: one instruction.
        if T::BITS < 32 {
            let (a, b) = (cast::<T, u32>(self), cast::<T, u32>(other));
            return cast(if (a.wrapping_sub(b) as i32) < 0 { b.wrapping_sub(a) } else { a.wrapping_sub(b) });
        }
        cast(if self < other { other - self } else { self - other })
    }

    fn div_euclid(self, other: T) -> T {
        let quotient = self / other;
        if self % other >= T::ZERO {
            quotient
        } else if other > T::ZERO {
            quotient - T::ONE
        } else {
            quotient + T::ONE
        }
    }

    fn rem_euclid(self, other: T) -> T {
        let remainder = self % other;
        if remainder >= T::ZERO {
            remainder
        } else if other > T::ZERO {
            remainder + other
        } else {
            remainder - other
        }
    }

    fn midpoint(self, other: T) -> T {
        let floor = ((self ^ other) >> 1) + (self & other);
        if floor < T::ZERO { floor + ((self ^ other) & T::ONE) } else { floor }
    }

    fn ilog2(self) -> u32 {
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        T::BITS - 1 - self.leading_zeros()
    }

    fn ilog10(self) -> u32 {
        self.ilog(cast(10))
    }

    fn ilog(mut self, base: T) -> u32 {
        assert!(base > T::ONE, "base of integer logarithm must be at least 2");
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        let mut logarithm = 0;
        while self >= base {
            (self, logarithm) = (self / base, logarithm + 1);
        }
        logarithm
    }

    fn isqrt(self) -> T {
        assert!(self >= T::ZERO, "argument of integer square root cannot be negative");
        let (mut root, square) = (<T::Unsigned>::ZERO, cast::<T, T::Unsigned>(self));
        for bit in (0..T::BITS / 2).rev() {
            let trial = root | <T::Unsigned>::ONE << bit;
            if trial * trial <= square {
                root = trial;
            }
        }
        cast(root)
    }
}

#[device(__extends = SignedMethods)]
impl<T: Signed> T {
    fn abs(self) -> T {
        inherit_overflow_checks();
        if self < T::ZERO { -self } else { self }
    }

    fn wrapping_abs(self) -> T {
        self.abs()
    }

    fn checked_abs(self) -> Option<T> {
        if self == T::MIN { None } else { Some(self.abs()) }
    }

    fn overflowing_abs(self) -> (T, bool) {
        (self.abs(), self == T::MIN)
    }

    fn saturating_abs(self) -> T {
        if self == T::MIN { T::MAX } else { self.abs() }
    }

    fn saturating_neg(self) -> T {
        T::ZERO.saturating_sub(self)
    }

    fn unsigned_abs(self) -> T::Unsigned {
        cast(self.abs())
    }

    fn cast_unsigned(self) -> T::Unsigned {
        cast(self)
    }

    fn wrapping_add_unsigned(self, other: T::Unsigned) -> T {
        self + cast::<_, T>(other)
    }

    fn checked_add_unsigned(self, other: T::Unsigned) -> Option<T> {
        Some(self.wrapping_add_unsigned(other)).filter(|sum| *sum >= self)
    }

    fn saturating_add_unsigned(self, other: T::Unsigned) -> T {
        self.checked_add_unsigned(other).unwrap_or(T::MAX)
    }

    fn wrapping_sub_unsigned(self, other: T::Unsigned) -> T {
        self - cast::<_, T>(other)
    }

    fn checked_sub_unsigned(self, other: T::Unsigned) -> Option<T> {
        Some(self.wrapping_sub_unsigned(other)).filter(|difference| *difference <= self)
    }

    fn saturating_sub_unsigned(self, other: T::Unsigned) -> T {
        self.checked_sub_unsigned(other).unwrap_or(T::MIN)
    }

    fn checked_isqrt(self) -> Option<T> {
        if self < T::ZERO { None } else { Some(self.isqrt()) }
    }

    fn signum(self) -> T {
        cast((self > T::ZERO) as i32 - (self < T::ZERO) as i32)
    }

    fn is_positive(self) -> bool {
        self > T::ZERO
    }

    fn is_negative(self) -> bool {
        self < T::ZERO
    }
}

#[device(__extends = UnsignedMethods)]
impl<T: Unsigned> T {
    fn div_ceil(self, other: T) -> T {
        self / other + if self % other == T::ZERO { T::ZERO } else { T::ONE }
    }

    fn next_multiple_of(self, other: T) -> T {
        inherit_overflow_checks();
        self.div_ceil(other) * other
    }

    fn checked_next_multiple_of(self, other: T) -> Option<T> {
        if other == T::ZERO { None } else { self.div_ceil(other).checked_mul(other) }
    }

    fn is_multiple_of(self, other: T) -> bool {
        self.checked_rem(other).unwrap_or(self) == T::ZERO
    }

    fn is_power_of_two(self) -> bool {
        self.count_ones() == 1
    }

    fn next_power_of_two(self) -> T {
        inherit_overflow_checks();
        if self <= T::ONE { T::ONE } else { (T::MAX >> (self - T::ONE).leading_zeros()) + T::ONE }
    }

    fn checked_next_power_of_two(self) -> Option<T> {
        Some(self.next_power_of_two()).filter(|power| *power != T::ZERO)
    }

    fn cast_signed(self) -> T::Signed {
        cast(self)
    }

    fn wrapping_add_signed(self, other: T::Signed) -> T {
        self + cast::<_, T>(other)
    }

    fn checked_add_signed(self, other: T::Signed) -> Option<T> {
        let sum = self.wrapping_add_signed(other);
        if (sum < self) == other.is_negative() { Some(sum) } else { None }
    }

    fn saturating_add_signed(self, other: T::Signed) -> T {
        self.checked_add_signed(other).unwrap_or(if other.is_negative() { T::ZERO } else { T::MAX })
    }

    fn wrapping_sub_signed(self, other: T::Signed) -> T {
        self - cast::<_, T>(other)
    }

    fn checked_sub_signed(self, other: T::Signed) -> Option<T> {
        Some(self.wrapping_sub_signed(other)).filter(|difference| (*difference > self) == other.is_negative())
    }

    fn saturating_sub_signed(self, other: T::Signed) -> T {
        self.checked_sub_signed(other).unwrap_or(if other.is_negative() { T::MAX } else { T::ZERO })
    }
}
