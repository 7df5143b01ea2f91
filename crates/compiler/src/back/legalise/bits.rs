//! Counts and reverses bits in `U32` only, and on WGSL builds `MulHigh` from plain products.
//!
//! ```text
//! count_ones(x: u64)    ⇒    count_ones(low(x)) + count_ones(high(x))
//! ```

use std::collections::HashMap;

use super::Context;
use super::rewrite::{Shorthand, constant, reopen, rewrite};
use crate::ir::BinaryOp::{Mul, MulHigh};
use crate::ir::UnaryOp::{CountOnes, LeadingZeros, ReverseBits, TrailingZeros};
use crate::ir::{Builder, Expr, Kernel, Operand, Scalar, Statement, UnaryOp, ValueId};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let mut halves = HashMap::new();
    if context.is_wgsl() && context.target.features.int64 {
        find_halves(&kernel.body, &mut halves);
    }
    let (mut products, (b, body)) = (HashMap::new(), reopen(kernel));
    rewrite(b, body, |b, statement| {
        let Statement::Let(value, ref expr) = statement else { return b.keep(statement) };
        let ty = b.kernel[value];
        match *expr {
            Expr::Unary(op @ (CountOnes | LeadingZeros | TrailingZeros | ReverseBits), a) => {
                let result =
                    if b.type_of(a).size() == 8 { in_two_words(b, op, a) } else { in_a_word(b, op, a) };
                Some(b.cast(result, ty))
            }
            Expr::Binary(op @ (Mul | MulHigh), x, y) if ty == Scalar::U32 && halves.contains_key(&value) => {
                let words = products.entry(halves[&value]).or_insert_with(|| product(b, context, x, y));
                Some(words[usize::from(op == MulHigh)])
            }
            Expr::Binary(MulHigh, x, y) if context.is_wgsl() => {
                Some(if ty == Scalar::U32 { product(b, context, x, y)[1] } else { mul_high(b, x, y) })
            }
            _ => b.keep(statement),
        }
    })
}

/// Finds the two halves of one product within a block, and maps both to the earlier.
fn find_halves(block: &[Statement], halves: &mut HashMap<ValueId, ValueId>) {
    let mut earlier = HashMap::new();
    for statement in block {
        statement.blocks().for_each(|inner| find_halves(inner, halves));
        if let Statement::Let(value, Expr::Binary(op @ (Mul | MulHigh), x, y)) = *statement
            && let Some((first, first_op)) = earlier.insert((x.min(y), x.max(y)), (value, op))
            && first_op != op
            && !halves.contains_key(&first)
        {
            halves.extend([(first, first), (value, first)]);
        }
    }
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

/// The low and the high word of the product of two words.
pub fn product(b: &mut Builder, context: &Context, x: Operand, y: Operand) -> [Operand; 2] {
    if !context.target.features.int64 {
        return [b.mul(x, y), mul_high(b, x, y)];
    }
    // A driver makes one instruction of this, even one whose other 64-bit arithmetic is faulty.
    let [x, y] = [x, y].map(|word| b.cast(word, Scalar::U64));
    let whole = b.mul(x, y);
    b.split(whole)
}

/// The upper half of an unsigned product, by long multiplication with digits of half the width.
fn mul_high(b: &mut Builder, x: Operand, y: Operand) -> Operand {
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
