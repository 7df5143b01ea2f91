//! Counts and reverses bits in `U32` only, and on WGSL builds `MulHigh` from plain products.
//!
//! ```text
//! count_ones(x: u64)    ⇒    count_ones(low(x)) + count_ones(high(x))
//! ```

use super::Context;
use super::rewrite::{Shorthand, constant, rewrite_exprs};
use crate::ir::UnaryOp::{CountOnes, LeadingZeros, ReverseBits, TrailingZeros};
use crate::ir::{BinaryOp, Builder, Expr, Kernel, Operand, Scalar, UnaryOp};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    rewrite_exprs(kernel, |b, ty, expr| match *expr {
        Expr::Unary(op @ (CountOnes | LeadingZeros | TrailingZeros | ReverseBits), a) => {
            let result = if b.type_of(a).size() == 8 { in_two_words(b, op, a) } else { in_a_word(b, op, a) };
            Some(b.cast(result, ty))
        }
        Expr::Binary(BinaryOp::MulHigh, x, y) if context.is_wgsl() => Some(mul_high(b, x, y)),
        _ => None,
    })
}

fn in_a_word(b: &mut Builder, op: UnaryOp, a: Operand) -> Operand {
    let ty = b.type_of(a);
    let spare = 32 - ty.bits();
    let bits = b.cast(a, ty.unsigned());
    let mut word = b.cast(bits, Scalar::U32);
    if op == TrailingZeros {
        word = b.or(word, !(u32::MAX >> spare));
    }
    let result = b.unary(op, word);
    match op {
        LeadingZeros => b.sub(result, spare),
        ReverseBits => b.shr(result, spare),
        _ => result,
    }
}

fn in_two_words(b: &mut Builder, op: UnaryOp, a: Operand) -> Operand {
    let [low, high] = b.split(a).map(|word| b.unary(op, word));
    if op == ReverseBits {
        return b.join([high, low]);
    }
    let sum = b.add(low, high);
    if op == CountOnes {
        return sum;
    }
    let first = if op == LeadingZeros { high } else { low };
    let goes_on = b.equal(first, 32_u32);
    b.select(goes_on, sum, first)
}

/// The upper half of an unsigned product, by long multiplication with digits of half the width.
pub fn mul_high(b: &mut Builder, x: Operand, y: Operand) -> Operand {
    let ty = b.type_of(x);
    let half = ty.bits() / 2;
    let digits = |b: &mut Builder, a| [b.and(a, constant(ty, ty.mask() >> half)), b.shr(a, half)];
    let mul_add = |b: &mut Builder, x, y, carry| {
        let product = b.mul(x, y);
        b.add(product, carry)
    };
    let ([x0, x1], [y0, y1]) = (digits(b, x), digits(b, y));
    let lowest = b.mul(x0, y0);
    let carry = b.shr(lowest, half);
    let middle = mul_add(b, x1, y0, carry);
    let [middle, first_carry] = digits(b, middle);
    let middle = mul_add(b, x0, y1, middle);
    let (upper, second_carry) = (mul_add(b, x1, y1, first_carry), b.shr(middle, half));
    b.add(upper, second_carry)
}
