//! The methods of `Complex`.

use std::f64::consts::{LN_2, LN_10};

use num_complex::Complex;

use super::operators::{
    difference, from_real, negative, over_real, product, quotient, squared_norm, sum, times_real,
};
use crate::{Real, device};

#[device(__extends = ComplexConstructor)]
impl<T: Copy> Complex<T> {
    fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }
}

#[device(__extends = ComplexMethods)]
impl<T: Real> Complex<T> {
    fn zero() -> Self {
        from_real(T::ZERO)
    }

    fn one() -> Self {
        from_real(T::ONE)
    }

    fn i() -> Self {
        Complex { re: T::ZERO, im: T::ONE }
    }

    fn cis(phase: T) -> Self {
        let (im, re) = phase.sin_cos();
        Complex { re, im }
    }

    fn from_polar(r: T, theta: T) -> Self {
        times_real(Self::cis(theta), r)
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn norm_sqr(&self) -> T {
        squared_norm(*self)
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn scale(&self, factor: T) -> Self {
        times_real(*self, factor)
    }

    fn unscale(&self, divisor: T) -> Self {
        over_real(*self, divisor)
    }

    fn conj(&self) -> Self {
        Complex { re: self.re, im: -self.im }
    }

    fn inv(&self) -> Self {
        over_real(self.conj(), self.norm_sqr())
    }

    fn finv(self) -> Self {
        let norm = self.norm();
        over_real(over_real(self.conj(), norm), norm)
    }

    fn fdiv(self, divisor: Self) -> Self {
        product(self, divisor.finv())
    }

    fn is_zero(&self) -> bool {
        self.re == T::ZERO && self.im == T::ZERO
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() && !self.is_finite()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    fn is_normal(self) -> bool {
        self.re.is_normal() && self.im.is_normal()
    }

    /// By squaring. It never multiplies by 1, which would spoil an infinite part.
    fn powu(&self, exponent: u32) -> Self {
        let (mut power, mut square, mut left) = (None, *self, exponent);
        while left != 0 {
            if left & 1 == 1 {
                power = Some(power.map_or(square, |power| product(power, square)));
            }
            left >>= 1;
            if left != 0 {
                square = product(square, square);
            }
        }
        power.unwrap_or(Self::one())
    }

    fn powi(&self, exponent: i32) -> Self {
        let base = if exponent < 0 { self.inv() } else { *self };
        base.powu(exponent.unsigned_abs())
    }

    fn powf(self, exponent: T) -> Self {
        if exponent == T::ZERO {
            Self::one()
        } else {
            Self::from_polar(self.norm().powf(exponent), self.arg() * exponent)
        }
    }

    fn powc(self, exponent: Self) -> Self {
        if exponent.is_zero() { Self::one() } else { product(exponent, self.ln()).exp() }
    }

    /// The other cases are those of C99, where the product would be `∞ * 0` or have no angle.
    fn exp(self) -> Self {
        let (has_angle, is_real) = (self.im.is_finite(), self.im == T::ZERO);
        if self.re == T::NEG_INFINITY && !has_angle {
            Self::zero()
        } else if self.re == T::INFINITY && !has_angle {
            Complex { re: self.re, im: T::NAN }
        } else if is_real && (self.re == T::INFINITY || self.re.is_nan()) {
            self
        } else {
            Self::from_polar(self.re.exp(), self.im)
        }
    }

    fn exp2(self) -> Self {
        Self::from_polar(self.re.exp2(), self.im * T::from_f64(LN_2))
    }

    fn expf(self, base: T) -> Self {
        Self::from_polar(base.powf(self.re), self.im * base.ln())
    }

    fn ln(self) -> Self {
        Complex { re: self.norm().ln(), im: self.arg() }
    }

    fn log(self, base: T) -> Self {
        over_real(self.ln(), base.ln())
    }

    fn log2(self) -> Self {
        over_real(self.ln(), T::from_f64(LN_2))
    }

    fn log10(self) -> Self {
        over_real(self.ln(), T::from_f64(LN_10))
    }

    /// On an axis it needs no angle, so a root that is exact comes out so.
    fn sqrt(self) -> Self {
        let two = T::from_f64(2.0);
        let (re, height) = if self.im == T::ZERO {
            let root = self.re.abs().sqrt();
            if self.re.is_sign_positive() { (root, T::ZERO) } else { (T::ZERO, root) }
        } else if self.re == T::ZERO {
            let root = (self.im.abs() / two).sqrt();
            (root, root)
        } else {
            return Self::from_polar(self.norm().sqrt(), self.arg() / two);
        };
        Complex { re, im: height.copysign(self.im) }
    }

    fn cbrt(self) -> Self {
        let (two, three) = (T::from_f64(2.0), T::from_f64(3.0));
        let (re, height) = if self.im == T::ZERO {
            let root = self.re.abs().cbrt();
            if self.re.is_sign_positive() {
                (root, T::ZERO)
            } else {
                (root / two, three.sqrt() * (root / two))
            }
        } else if self.re == T::ZERO {
            let half_root = self.im.abs().cbrt() / two;
            (three.sqrt() * half_root, half_root)
        } else {
            return Self::from_polar(self.norm().cbrt(), self.arg() / three);
        };
        Complex { re, im: height.copysign(self.im) }
    }

    fn sin(self) -> Self {
        let (sine, cosine) = self.re.sin_cos();
        Complex { re: sine * self.im.cosh(), im: cosine * self.im.sinh() }
    }

    fn cos(self) -> Self {
        Complex { re: self.im, im: self.re }.cosh().conj()
    }

    fn tan(self) -> Self {
        let turned = Complex { re: self.im, im: self.re }.tanh();
        Complex { re: turned.im, im: turned.re }
    }

    fn sinh(self) -> Self {
        let turned = Complex { re: self.im, im: self.re }.sin();
        Complex { re: turned.im, im: turned.re }
    }

    fn cosh(self) -> Self {
        let (sine, cosine) = self.im.sin_cos();
        Complex { re: self.re.cosh() * cosine, im: self.re.sinh() * sine }
    }

    fn tanh(self) -> Self {
        let twice = sum(self, self);
        let (sine, cosine) = twice.im.sin_cos();
        over_real(Complex { re: twice.re.sinh(), im: sine }, twice.re.cosh() + cosine)
    }

    fn asin(self) -> Self {
        let cosine = difference(Self::one(), product(self, self)).sqrt();
        product(negative(Self::i()), sum(cosine, product(Self::i(), self)).ln())
    }

    fn acos(self) -> Self {
        let sine = difference(Self::one(), product(self, self)).sqrt();
        product(negative(Self::i()), sum(product(Self::i(), sine), self).ln())
    }

    fn atan(self) -> Self {
        if self.re == T::ZERO && self.im.abs() == T::ONE {
            return Complex { re: T::ZERO, im: T::INFINITY.copysign(self.im) };
        }
        let turned = product(Self::i(), self);
        let logarithms = difference(sum(Self::one(), turned).ln(), difference(Self::one(), turned).ln());
        quotient(logarithms, product(from_real(T::from_f64(2.0)), Self::i()))
    }

    fn asinh(self) -> Self {
        sum(self, sum(Self::one(), product(self, self)).sqrt()).ln()
    }

    fn acosh(self) -> Self {
        let two = from_real(T::from_f64(2.0));
        let above = quotient(sum(self, Self::one()), two).sqrt();
        let below = quotient(difference(self, Self::one()), two).sqrt();
        product(two, sum(above, below).ln())
    }

    fn atanh(self) -> Self {
        if self.re.abs() == T::ONE && self.im == T::ZERO {
            return from_real(T::INFINITY.copysign(self.re));
        }
        let logarithms = difference(sum(Self::one(), self).ln(), difference(Self::one(), self).ln());
        quotient(logarithms, from_real(T::from_f64(2.0)))
    }
}
