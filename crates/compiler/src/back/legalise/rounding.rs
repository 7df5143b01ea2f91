//! Rounds an `f64` to a whole number with integer arithmetic. On a processor without AVX-512, lavapipe's own
//! rounding loses the sign of a zero, and leaves every number above 2²⁴ as it is.
//!
//! ```text
//! trunc(x)    ⇒    from_bits(to_bits(x) & !fraction)      where fraction masks the bits below 1
//! ```

use super::rewrite::{Shorthand, rewrite_exprs};
use crate::ir::UnaryOp::{Ceil, Floor, RoundTiesEven, Trunc};
use crate::ir::{BinaryOp, Builder, Expr, Kernel, Operand, Scalar, UnaryOp};

const SIGN: u64 = 1 << 63;
const DIGITS: u32 = f64::MANTISSA_DIGITS - 1;
const ONE: u64 = 1_f64.to_bits();

pub fn run(kernel: Kernel) -> Kernel {
    rewrite_exprs(kernel, |b, ty, expr| match *expr {
        Expr::Unary(op @ (Floor | Ceil | Trunc | RoundTiesEven), a) if ty == Scalar::F64 => {
            Some(round(b, op, a))
        }
        _ => None,
    })
}

fn round(b: &mut Builder, op: UnaryOp, a: Operand) -> Operand {
    let bits = b.bitcast(a, Scalar::U64);
    let (sign, magnitude) = (b.and(bits, SIGN), b.and(bits, !SIGN));
    let exponent = b.shr(magnitude, DIGITS);
    let exponent = b.cast(exponent, Scalar::U32);
    let whole_digits = b.sub(exponent, (ONE >> DIGITS) as u32);
    let whole_digits = b.binary(BinaryOp::Min, whole_digits, DIGITS.into());
    let fraction = b.shr((1_u64 << DIGITS) - 1, whole_digits);

    // `carry` is added before the fraction is cleared. Below 1, magnitudes up to `greatest_zero` become 0,
    // and the rest become 1.
    let (carry, greatest_zero) = match op {
        Trunc => (0_u64.into(), ONE.into()),
        RoundTiesEven => {
            let (unit, almost_half) = (b.add(fraction, 1_u64), b.shr(fraction, 1_u32));
            let unit = b.and(magnitude, unit);
            let (is_odd, half) = (b.unequal(unit, 0_u64), b.add(almost_half, 1_u64));
            let carry = b.select(is_odd, half, almost_half);
            (b.and(carry, fraction), 0.5_f64.to_bits().into())
        }
        _ => {
            let is_outward = b.equal(sign, if op == Floor { SIGN } else { 0 });
            (b.select(is_outward, fraction, 0_u64.into()), b.select(is_outward, 0_u64.into(), ONE.into()))
        }
    };
    let (carried, whole) = (b.add(magnitude, carry), b.not(fraction));
    let from_one_up = b.and(carried, whole);
    let (is_below_one, is_zero) = (b.less(magnitude, ONE), b.at_most(magnitude, greatest_zero));
    let below_one = b.select(is_zero, 0_u64.into(), ONE.into());
    let magnitude = b.select(is_below_one, below_one, from_one_up);
    let bits = b.or(sign, magnitude);
    b.bitcast(bits, Scalar::F64)
}
