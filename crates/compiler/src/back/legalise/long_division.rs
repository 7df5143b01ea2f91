//! Divides 64-bit integers by shifts and subtractions, on a target that has only 32-bit ones or
//! cannot be trusted with them.
//!
//! ```text
//! a / b    ⇒    if both fit a word { low(a) / low(b) } else { loop over the bits of a }
//! ```

use super::Context;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::ir::{BinaryOp, Builder, Expr, Kernel, Operand, Scalar, SiteId, Statement};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    rewrite_exprs(kernel, |b, ty, expr| {
        let &Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), x, y) = expr else { return None };
        match ty {
            Scalar::U64 => Some(divide(b, op, x, y, context.site)),
            Scalar::I64 => {
                let [(x_sign, x), (y_sign, y)] = [x, y].map(|operand| b.sign_and_magnitude(operand));
                let magnitude = divide(b, op, x, y, context.site);
                let sign = if op == BinaryOp::Div { b.xor(x_sign, y_sign) } else { x_sign };
                let result = b.negate_if(sign, magnitude);
                Some(b.cast(result, ty))
            }
            _ => None,
        }
    })
}

fn divide(b: &mut Builder, op: BinaryOp, x: Operand, y: Operand, site: SiteId) -> Operand {
    match (op, y.constant()) {
        (BinaryOp::Div, Some(y)) if y.bits.is_power_of_two() => return b.shr(x, y.bits.ilog2()),
        (_, Some(y)) if y.bits.is_power_of_two() => return b.and(x, y.bits - 1),
        _ => {}
    }
    // The dividend's bits move out of `quotient` at the top as the quotient's move in at the bottom.
    let (quotient, remainder) = (b.variable(x), b.variable(0_u64));
    let result = if op == BinaryOp::Div { quotient } else { remainder };
    let [[x_low, x_high], [y_low, y_high]] = [x, y].map(|operand| b.split(operand));

    let short = b.nested(|b| {
        let word = b.binary(op, x_low, y_low);
        let word = b.cast(word, Scalar::U64);
        b.set(result, word);
    });
    let long = b.nested(|b| {
        let steps = b.variable(0_u32);
        b.repeat_until(site, |b| {
            let (q, r) = (b.get(quotient), b.get(remainder));
            let (bit, r) = (b.shr(q, 63_u32), b.shl(r, 1_u32));
            let r = b.or(r, bit);
            let (fits, reduced) = (b.at_most(y, r), b.sub(r, y));
            let (q, bit) = (b.shl(q, 1_u32), b.cast(fits, Scalar::U64));
            let (q, r) = (b.or(q, bit), b.select(fits, reduced, r));
            b.set(quotient, q);
            b.set(remainder, r);
            let step = b.get(steps);
            let step = b.add(step, 1_u32);
            b.set(steps, step);
            b.equal(step, 64_u32)
        });
    });
    let high = b.or(x_high, y_high);
    let is_short = b.equal(high, 0_u32);
    b.push(Statement::If(is_short, short, long));
    b.get(result)
}
