//! Keeps a Vulkan driver from seeing that a loop gathers bytes. NVIDIA's can unroll such a loop into
//! garbage, in a kernel that also divides floats.
//!
//! ```text
//! loop { word = word << 8 | byte }    ⇒    loop { word = word << (8 + OPAQUE_ZERO) | byte }
//! ```

use std::collections::HashSet;

use super::Context;
use super::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::{BinaryOp, Expr, Kernel, Operand, Signature, Statement, walk};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let mut merged = HashSet::new();
    walk::each(&kernel.body, &mut |statement| {
        let Statement::Loop(_, body, _) = statement else { return };
        walk::each(body, &mut |inner| {
            if let Statement::Let(_, Expr::Binary(BinaryOp::Or | BinaryOp::Xor, x, y)) = *inner {
                merged.extend([x, y]);
            }
        });
    });
    let (mut b, body) = reopen(kernel);
    let zero = context.argument(&mut b, Signature::OPAQUE_ZERO);
    rewrite(b, body, |b, statement| match statement {
        Statement::Let(value, Expr::Binary(op, x, y)) if merged.contains(&Operand::Value(value)) => {
            let (x, y) = if op == BinaryOp::Mul && x.constant().is_some() { (y, x) } else { (x, y) };
            if !may_move_bytes(op, y) {
                return b.keep(statement);
            }
            let zero = b.cast(zero, b.type_of(y));
            let y = b.add(y, zero);
            Some(b.binary(op, x, y))
        }
        other => b.keep(other),
    })
}

fn may_move_bytes(op: BinaryOp, by: Operand) -> bool {
    match (op, by.constant()) {
        (BinaryOp::Shl, amount) => amount.is_none_or(|amount| amount.bits % 8 == 0),
        (BinaryOp::Mul, Some(factor)) => factor.bits.is_power_of_two() && factor.bits.ilog2() % 8 == 0,
        _ => false,
    }
}
