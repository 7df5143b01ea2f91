//! Promotes 8- and 16-bit integers to 32 bits, sign- or zero-extended by their type. Only loads and
//! stores stay narrow.
//!
//! ```text
//! c: u8 = a + b    ⇒    c: u32 = (a + b) & 0xFF
//! ```

use std::collections::HashMap;

use super::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::{BinaryOp, Builder, Expr, Kernel, Operand, Scalar, Statement, UnaryOp, ValueId, eval};

fn widened(ty: Scalar) -> Scalar {
    match ty {
        Scalar::U8 | Scalar::U16 => Scalar::U32,
        Scalar::I8 | Scalar::I16 => Scalar::I32,
        other => other,
    }
}

/// Truncates a word to `ty`, and extends it to 32 bits again.
fn wrap(b: &mut Builder, word: Operand, ty: Scalar) -> Operand {
    if !ty.is_signed() {
        return b.and(word, ty.mask() as u32);
    }
    let raised = b.shl(word, 32 - ty.bits());
    b.shr(raised, 32 - ty.bits())
}

pub fn run(kernel: Kernel) -> Kernel {
    let (mut b, body) = reopen(kernel);
    b.kernel.variables.iter_mut().for_each(|ty| *ty = widened(*ty));
    let mut words = HashMap::<ValueId, Operand>::new();

    rewrite(b, body, |b, mut statement| {
        let stored =
            if let Statement::Store(_, value, _) = statement { Some(b.type_of(value)) } else { None };
        statement.operands_mut(&mut |operand| {
            *operand = match *operand {
                Operand::Constant(constant) => eval::cast(constant, widened(constant.ty)).into(),
                Operand::Value(value) => words.get(&value).copied().unwrap_or(*operand),
            }
        });
        match (statement, stored) {
            (Statement::Let(value, expr), _) if widened(b.kernel[value]) != b.kernel[value] => {
                words.insert(value, in_a_word(b, b.kernel[value], expr));
                None
            }
            (Statement::Let(value, Expr::Cast(a)), _) => Some(b.cast(a, b.kernel[value])),
            (Statement::Let(value, expr), _) => Some(b.compute(b.kernel[value], expr)),
            (Statement::Store(address, value, site), Some(ty)) => {
                let value = b.cast(value, ty);
                b.keep(Statement::Store(address, value, site))
            }
            (other, _) => b.keep(other),
        }
    })
}

fn in_a_word(b: &mut Builder, ty: Scalar, expr: Expr) -> Operand {
    use BinaryOp::{Add, Div, Mul, Shl, Shr, Sub};
    let word = widened(ty);
    let unwrapped = match expr {
        Expr::Load(..) => {
            let loaded = b.compute(ty, expr);
            return b.cast(loaded, word);
        }
        Expr::Cast(a) | Expr::Bitcast(a) => b.cast(a, word),
        Expr::Binary(op @ (Shl | Shr), a, count) => {
            let count = b.and(count, ty.bits() - 1);
            b.binary(op, a, count)
        }
        Expr::Binary(Add | Sub | Mul | Div, ..) | Expr::Unary(UnaryOp::Neg | UnaryOp::Not, _) => {
            b.compute(word, expr)
        }
        stays_in_range => return b.compute(word, stays_in_range),
    };
    wrap(b, unwrapped, ty)
}
