//! A float with 128 bits and an exponent that cannot overflow. It is good to about 100 bits.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// `±digits * 2^(exponent - 127)`. The top bit of `digits` is set, unless all are clear.
#[derive(Clone, Copy, Debug)]
pub struct Extended {
    pub is_negative: bool,
    digits: u128,
    exponent: i32,
}

impl Extended {
    pub const ONE: Self = Self::new(false, 1, 0);

    /// `±integer * 2^scale`.
    pub const fn new(is_negative: bool, integer: u128, scale: i32) -> Self {
        if integer == 0 {
            return Self { is_negative, digits: 0, exponent: -1_000_000 };
        }
        let zeros = integer.leading_zeros();
        Self { is_negative, digits: integer << zeros, exponent: scale + 127 - zeros as i32 }
    }

    /// The binary exponent: `floor(log2(|x|))`.
    pub fn exponent(self) -> i32 {
        self.exponent
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    pub fn abs(self) -> Self {
        Self { is_negative: false, ..self }
    }

    pub fn negated_if(self, condition: bool) -> Self {
        Self { is_negative: self.is_negative != condition, ..self }
    }

    pub fn times_power_of_two(self, exponent: i32) -> Self {
        Self { exponent: self.exponent + exponent, ..self }
    }

    /// Close to the nearest `f64`.
    pub fn to_f64(self) -> f64 {
        let exponent = self.exponent.clamp(-1100, 1100) - 127;
        let magnitude =
            self.digits as f64 * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
        if self.is_negative { -magnitude } else { magnitude }
    }

    pub fn sqrt(self) -> Self {
        if self.is_zero() {
            return self;
        }
        let half = self.exponent / 2;
        let guess = Self::from(self.times_power_of_two(-2 * half).to_f64().sqrt()).times_power_of_two(half);
        (guess + self / guess).times_power_of_two(-1)
    }
}

/// `2^exponent`, which must be a normal `f64`.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The magnitude of `x` as `integer * 2^scale`. Infinity reads as `2^1024`.
pub fn integer_and_scale(x: f64) -> (u64, i32) {
    let (field, fraction) = ((x.abs().to_bits() >> 52) as i32, x.to_bits() % (1 << 52));
    if field == 0 { (fraction, -1074) } else { (fraction + (1 << 52), field - 1075) }
}

impl From<f64> for Extended {
    fn from(x: f64) -> Self {
        let (integer, scale) = integer_and_scale(x);
        Self::new(x.is_sign_negative(), integer.into(), scale)
    }
}

impl Neg for Extended {
    type Output = Self;
    fn neg(self) -> Self {
        self.negated_if(true)
    }
}

impl Add for Extended {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let is_larger = (self.exponent, self.digits) >= (other.exponent, other.digits);
        let (large, small) = if is_larger { (self, other) } else { (other, self) };
        let major = large.digits >> 1;
        let minor = small.digits.checked_shr((1 + large.exponent - small.exponent) as u32).unwrap_or(0);
        let sum = if large.is_negative == small.is_negative { major + minor } else { major - minor };
        Self::new(large.is_negative && sum != 0, sum, large.exponent - 126)
    }
}

impl Sub for Extended {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Extended {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let halves = |digits: u128| (digits >> 64, u128::from(digits as u64));
        let ((a, b), (c, d)) = (halves(self.digits), halves(other.digits));
        let upper = a * c + ((a * d) >> 64) + ((b * c) >> 64);
        Self::new(self.is_negative != other.is_negative, upper, self.exponent + other.exponent - 126)
    }
}

impl Div for Extended {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let mantissa = other.times_power_of_two(-other.exponent).to_f64();
        let guess = Self::from(1.0 / mantissa).times_power_of_two(-other.exponent);
        let quotient = self * guess;
        quotient + (self - quotient * other) * guess
    }
}
