//! Correctly rounded `/`, `sqrt` and `mul_add`, for hardware that lacks them.
//!
//! The hardware's result serves only as a guess. The exact remainder of a good guess is small, so
//! wrapping integer arithmetic finds it, and it decides the last bits. The guess may be off by 16
//! ulp of an `f32`.

use super::bits::{
    EXPONENT_BITS, FRACTION, FRACTION_BITS, INFINITY, IS_DOUBLE, NAN, ONE, ROUNDER, SIGN, UNIT, WIDTH,
    is_positive_finite, magnitude, mantissa, pack, power_of_two, rounded_integer, scale_normal, sign, unpack,
};
use super::{Bits, Real, SignedBits, wide};
use crate::device;
use crate::library::hardware;

/// Guesses are made in `f32`. For `f64`, NVIDIA's Vulkan driver calls a subroutine, and can lose values
/// across the call.
#[device(inline)]
pub fn guess_reciprocal(x: Real) -> Real {
    hardware::divide(1.0, x as f32) as Real
}

/// Makes a guess at `1 / x` that is as good as an `f32` about as good as a `Real`.
#[device(inline)]
pub fn refine_reciprocal(x: Real, guess: Real) -> Real {
    if !IS_DOUBLE {
        return guess;
    }
    let error = 1.0 - x * guess;
    guess + guess * (error + error * error)
}

/// The integer nearest to `remainder * factor`, where both integers are in two's complement.
#[device(inline)]
pub fn nearest_multiple(remainder: Bits, factor: Real) -> Bits {
    rounded_integer(remainder as SignedBits as Real * factor + ROUNDER)
}

/// A float near the range from 1 to 2, in units of the last place of that range.
#[device(inline)]
fn fixed_point(x: Real) -> Bits {
    (x.to_bits().clamp(ONE, ONE | FRACTION) & FRACTION) | UNIT
}

/// `|x|`, scaled by a power of two to lie between 1 and 2.
#[device(inline)]
pub fn mantissa_of(x: Real) -> Real {
    mantissa(unpack(magnitude(x)).0)
}

#[device]
pub fn divide(a: Real, b: Real) -> Real {
    divide_from_guess(a, b, guess_reciprocal(mantissa_of(b)))
}

/// `a / b`, given a guess at the reciprocal of the mantissa of `b`.
#[device(inline)]
pub fn divide_from_guess(a: Real, b: Real, guess: Real) -> Real {
    let (a_bits, b_bits) = (magnitude(a), magnitude(b));
    let (dividend, a_exponent) = unpack(a_bits);
    let (divisor, b_exponent) = unpack(b_bits);
    let reciprocal = refine_reciprocal(mantissa(divisor), guess);

    // Doubling the smaller dividend puts the quotient between 1 and 2.
    let doubled = (dividend < divisor) as i32;
    let quotient = fixed_point(scale_normal(mantissa(dividend), doubled) * reciprocal);
    let remainder =
        (dividend << (FRACTION_BITS + doubled as u32)).wrapping_sub(quotient.wrapping_mul(divisor));

    // One more bit of the quotient, and a remainder of less than the divisor.
    let step = nearest_multiple(remainder, reciprocal * power_of_two(1 - FRACTION_BITS as i32));
    let remainder = (remainder << 1).wrapping_sub(step.wrapping_mul(divisor));
    let quotient = (quotient << 1).wrapping_add(step).wrapping_sub(remainder >> (WIDTH - 1));
    let digits = (quotient << (EXPONENT_BITS - 2)) | (remainder != 0) as Bits;

    let bits = if is_positive_finite(a_bits) && is_positive_finite(b_bits) {
        pack(digits, a_exponent - b_exponent - doubled)
    } else if a_bits == b_bits || a_bits.max(b_bits) > INFINITY {
        NAN
    } else if a_bits > b_bits {
        INFINITY
    } else {
        0
    };
    Real::from_bits(bits | (sign(a) ^ sign(b)))
}

/// `|x|`, scaled by a power of four to lie between 1 and 4.
#[device(inline)]
pub fn radicand(x: Real) -> Real {
    let (significand, exponent) = unpack(magnitude(x));
    scale_normal(mantissa(significand), exponent & 1)
}

#[device]
pub fn sqrt(x: Real) -> Real {
    let guess = hardware::sqrt(radicand(x) as f32) as Real;
    sqrt_from_guess(x, guess, guess_reciprocal(guess))
}

/// `sqrt(x)`, given guesses at the root of its [`radicand`] and at the reciprocal of that root.
#[device(inline)]
pub fn sqrt_from_guess(x: Real, guess: Real, reciprocal: Real) -> Real {
    let (significand, exponent) = unpack(magnitude(x));
    let mut root = guess;
    if IS_DOUBLE {
        root += (radicand(x) - root * root) * (0.5 * reciprocal);
        root += (radicand(x) - root * root) * (0.5 * reciprocal);
    }
    let root = fixed_point(root);
    let square = significand << (FRACTION_BITS + (exponent & 1) as u32);
    let remainder = square.wrapping_sub(root.wrapping_mul(root));

    // One more bit of the root, rounded down. It decides alone, since no root lies on a tie.
    let step = nearest_multiple(remainder, reciprocal * power_of_two(-(FRACTION_BITS as i32)));
    let root = (root << 1).wrapping_add(step);
    let remainder = (square << 2).wrapping_sub(root.wrapping_mul(root));
    let rounded = (root + 1 - (remainder >> (WIDTH - 1))) >> 1;

    if is_positive_finite(x.to_bits()) {
        scale_normal(Real::from_bits(rounded + (ONE - UNIT)), exponent >> 1)
    } else if x.to_bits() > SIGN {
        Real::from_bits(NAN)
    } else {
        x
    }
}

/// `a * b + c`, rounded once.
#[device]
pub fn soft_fma(a: Real, b: Real, c: Real) -> Real {
    let (a_bits, b_bits, c_bits) = (magnitude(a), magnitude(b), magnitude(c));
    let (small, large) = (a_bits.min(b_bits), a_bits.max(b_bits));
    let product_sign = sign(a) ^ sign(b);
    let subtracts = product_sign != sign(c);

    let bits = if large >= INFINITY {
        let is_invalid = small == 0 || large.max(c_bits) > INFINITY || (c_bits == INFINITY && subtracts);
        if is_invalid { NAN } else { INFINITY | product_sign }
    } else if small == 0 || c_bits >= INFINITY {
        if c_bits == 0 && subtracts { 0 } else { c.to_bits() }
    } else {
        finite_fma(a_bits, b_bits, c_bits, subtracts, product_sign)
    };
    Real::from_bits(bits)
}

/// The bits of `±(a * b ± c)`, from finite magnitudes of which only `c` may be zero.
#[device(inline)]
fn finite_fma(a: Bits, b: Bits, c: Bits, subtracts: bool, product_sign: Bits) -> Bits {
    let (a_significand, a_exponent) = unpack(a);
    let (b_significand, b_exponent) = unpack(b);
    let (c_significand, c_exponent) = unpack(c);

    // Both terms have their bit of weight 1 in the third place, under a sign and a carry. Each ends
    // in zeros, so that alignment loses bits only where the terms are too far apart to cancel.
    let product = wide::product(a_significand << (EXPONENT_BITS - 1), b_significand << (EXPONENT_BITS - 1));
    let product_exponent = a_exponent + b_exponent + 1;
    let addend = wide::join(c_significand << (EXPONENT_BITS - 2), 0);
    let (addend, c_exponent) =
        if c == 0 { (wide::join(0, 0), product_exponent) } else { (addend, c_exponent) };

    let gap = product_exponent - c_exponent;
    let (major, minor) = if gap >= 0 { (product, addend) } else { (addend, product) };
    let minor = wide::shift_right_sticky(minor, gap.max(-gap) as u32);
    let sum = wide::wrapping_add(major, if subtracts { wide::wrapping_neg(minor) } else { minor });
    let borrow = wide::words(sum).0 & SIGN;
    let (sum, shift) = wide::normalise(if borrow != 0 { wide::wrapping_neg(sum) } else { sum });

    let (high, low) = wide::words(sum);
    let digits = (high >> 1) | ((high & 1) | low != 0) as Bits;
    let major_sign = if gap < 0 && subtracts { product_sign ^ SIGN } else { product_sign };
    let bits = pack(digits, product_exponent.max(c_exponent) + 2 - shift as i32);
    if high == 0 { 0 } else { bits | (major_sign ^ borrow) }
}
