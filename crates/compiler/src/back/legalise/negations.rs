//! Keeps a GPU's compiler from recognising the absolute value of an integer. NVRTC 13.0 takes that to be
//! never negative, though it wraps for `MIN`, and so gets comparisons and conversions of it wrong. It also
//! widens `(i32::MAX - x) + 1` as if the two constants could be added first.
//!
//! ```text
//! 0 - x           ⇒    0 - (x + OPAQUE_ZERO)
//! i32::MAX - x    ⇒    (i32::MAX ^ OPAQUE_ZERO) - x
//! ```

use std::collections::HashSet;

use super::Context;
use super::rewrite::{Shorthand, constant, reopen, rewrite};
use crate::ir::BinaryOp::{Mul, Sub};
use crate::ir::{Builder, Expr, Kernel, Operand, Signature, Statement, UnaryOp};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let (mut b, body) = reopen(kernel);
    let zero = context.argument(&mut b, Signature::OPAQUE_ZERO);
    let hide = |b: &mut Builder, x: Operand| {
        let zero = b.cast(zero, b.type_of(x));
        b.add(x, zero)
    };
    // `integers` has cast wrapping arithmetic to unsigned types, so track which values came from signed ones.
    let mut were_signed = HashSet::new();
    rewrite(b, body, |b, statement| {
        let Statement::Let(value, ref expr) = statement else { return b.keep(statement) };
        let ty = b.kernel[value];
        let is_signed =
            |x: Operand| x.constant().is_none() && (b.type_of(x).is_signed() || were_signed.contains(&x));
        match *expr {
            _ if !ty.is_integer() => b.keep(statement),
            Expr::Cast(x) | Expr::Bitcast(x) if is_signed(x) => {
                were_signed.insert(Operand::Value(value));
                b.keep(statement)
            }
            Expr::Binary(Sub, from, x) if ty.size() == 4 && from == constant(ty, i32::MAX as u64) => {
                let zero = b.cast(zero, ty);
                let from = b.xor(from, zero);
                Some(b.sub(from, x))
            }
            // Any signed difference counts: the driver may find that `from` is 0, say by unrolling a loop.
            Expr::Binary(Sub, from, x) if from == constant(ty, 0) || is_signed(x) => {
                let x = hide(b, x);
                Some(b.sub(from, x))
            }
            Expr::Binary(Mul, x, y) if [x, y].contains(&constant(ty, u64::MAX)) => {
                let (x, y) = if x.constant().is_some() { (y, x) } else { (x, y) };
                let x = hide(b, x);
                Some(b.mul(x, y))
            }
            // `!x + 1` is a negation too. Hide it with XOR, since signed addition must not reach C++.
            Expr::Unary(UnaryOp::Not, x) if is_signed(x) => {
                let zero = b.cast(zero, ty);
                let x = b.xor(x, zero);
                Some(b.not(x))
            }
            _ => b.keep(statement),
        }
    })
}
