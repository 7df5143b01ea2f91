//! `mul_add`, for hardware whose own rounds twice or flushes subnormals.

use super::bits::{EXPONENT_BITS, INFINITY, NAN, SIGN, UNIT, magnitude, pack, sign, unpack};
use super::{Bits, Real, wide};
use crate::device;
use crate::library::hardware;

#[device(__builtin)]
pub trait Fused {
    /// `mul_add` for the routines, which do not mind if it flushes subnormals.
    fn fused(self, factor: Self, addend: Self) -> Self;
}

#[device(__builtin)]
impl Fused for Real {
    #[inline(always)]
    fn fused(self, factor: Real, addend: Real) -> Real {
        if hardware::fuses() { hardware::fma(self, factor, addend) } else { soft_fma(self, factor, addend) }
    }
}

#[device(inline)]
pub fn mul_add(a: Real, b: Real, c: Real) -> Real {
    let result = a.fused(b, c);
    if !hardware::fuses() || !hardware::fma_flushes::<Real>() {
        return result;
    }
    let is_ordinary = |x: Real| x.abs() > Real::MIN_POSITIVE;
    if is_ordinary(a) & is_ordinary(b) & is_ordinary(c) & is_ordinary(result) {
        result
    } else {
        unflushed(a, b, c, result)
    }
}

/// `a * b + c`, where flushing subnormals has given `flushed`. Most calls only have a zero among these.
#[device(inline = never)]
pub fn unflushed(a: Real, b: Real, c: Real, flushed: Real) -> Real {
    let [a_bits, b_bits, c_bits] = [magnitude(a), magnitude(b), magnitude(c)];
    let has_subnormal =
        a_bits.wrapping_sub(1).min(b_bits.wrapping_sub(1)).min(c_bits.wrapping_sub(1)) < UNIT - 1;
    let may_underflow = magnitude(flushed) <= UNIT && a_bits.min(b_bits) != 0;
    if has_subnormal || may_underflow { soft_fma(a, b, c) } else { flushed }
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
