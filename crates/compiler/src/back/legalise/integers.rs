//! Guards the integer operations that a target leaves undefined, and lowers arithmetic on `Bool` to logic.
//!
//! ```text
//! a << n    ⇒    a << (n & 31)
//! a / b     ⇒    a / (if b == 0 { 1 } else { b })
//! ```

use super::Context;
use super::rewrite::{Shorthand, constant, rewrite_exprs};
use crate::ir::BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
use crate::ir::{BinaryOp, Builder, CompareOp, Expr, Kernel, Operand, Scalar, UnaryOp};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    rewrite_exprs(kernel, |b, ty, expr| match *expr {
        Expr::Compare(op @ (CompareOp::Lt | CompareOp::Le), x, y) if b.type_of(x) == Scalar::Bool => {
            let is_false = b.not(x);
            Some(b.binary(if op == CompareOp::Lt { And } else { Or }, is_false, y))
        }
        Expr::Binary(op, x, y) if ty == Scalar::Bool => match op {
            Xor => Some(b.unequal(x, y)),
            Min => Some(b.and(x, y)),
            Max => Some(b.or(x, y)),
            _ => None,
        },
        _ if !ty.is_integer() => None,
        Expr::Unary(UnaryOp::Neg, a) => Some(wrapping(b, Sub, constant(ty, 0), a)),
        Expr::Binary(op @ (Add | Sub | Mul), x, y) if !context.is_wgsl() => Some(wrapping(b, op, x, y)),
        Expr::Binary(op @ (Shl | Shr), a, count) => {
            let count = b.and(count, ty.bits() - 1);
            Some(if op == Shl { wrapping(b, op, a, count) } else { b.shr(a, count) })
        }
        Expr::Binary(op @ (Div | Rem), x, y) => Some(divide(b, context, op, x, y)),
        // HIP's overloads of `min` and `max` do not cover every type.
        Expr::Binary(op @ (Min | Max), x, y) if !context.is_wgsl() => {
            let is_less = b.less(x, y);
            Some(if op == Min { b.select(is_less, x, y) } else { b.select(is_less, y, x) })
        }
        // Widen first, and then change the signedness: the source's type decides between sign and zero
        // extension.
        Expr::Cast(a)
            if context.is_wgsl()
                && b.type_of(a).is_integer()
                && b.type_of(a).size() < ty.size()
                && ty.is_wide() =>
        {
            let wide = b.cast(a, if b.type_of(a).is_signed() { Scalar::I64 } else { Scalar::U64 });
            Some(b.cast(wide, ty))
        }
        _ => None,
    })
}

/// Computes in the unsigned type, where overflow is defined.
fn wrapping(b: &mut Builder, op: BinaryOp, x: Operand, y: Operand) -> Operand {
    let ty = b.type_of(x);
    let [x, y] = [x, y].map(|operand| b.cast(operand, b.type_of(operand).unsigned()));
    let result = b.binary(op, x, y);
    b.cast(result, ty)
}

fn divide(b: &mut Builder, context: &Context, op: BinaryOp, x: Operand, y: Operand) -> Operand {
    let ty = b.type_of(x);
    let is_zero = b.equal(y, constant(ty, 0));
    let negates = if ty.is_signed() { b.equal(y, constant(ty, u64::MAX)) } else { false.into() };
    let is_unsafe = b.or(is_zero, negates);
    let divisor = b.select(is_unsafe, constant(ty, 1), y);
    if op == Div {
        let (quotient, negated) = (b.div(x, divisor), wrapping(b, Sub, constant(ty, 0), x));
        b.select(negates, negated, quotient)
    } else if ty.is_signed() && context.is_wgsl() {
        // Vulkan leaves the remainder of a negative operand undefined.
        let quotient = b.div(x, divisor);
        let covered = b.mul(quotient, divisor);
        b.sub(x, covered)
    } else {
        b.rem(x, divisor)
    }
}
