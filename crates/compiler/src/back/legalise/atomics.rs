//! Leaves atomics on unsigned integers, signed `Min` and `Max`, and in C++ the addition of floats.
//!
//! ```text
//! old = atomic_max(p, x: f32)    ⇒    old = load(p); loop { until exchange(p, old, max(old, x)) succeeds }
//! ```

use std::collections::HashSet;

use super::Context;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::ir::{
    Address, AtomicOp, BinaryOp, Builder, Expr, Kernel, MathMode, Operand, SiteId, Statement, UnaryOp, walk,
};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    // A WGSL array has one signedness, which then is taken.
    let mut compared_unsigned = HashSet::new();
    walk::each(&kernel.body, &mut |statement| {
        if let Statement::Let(value, Expr::Atomic(AtomicOp::Min | AtomicOp::Max, address, ..)) = statement
            && context.is_wgsl()
            && kernel[*value] == kernel[*value].unsigned()
        {
            compared_unsigned.insert(address.region);
        }
    });
    // The hardware's addition flushes subnormals.
    let adds_floats = !context.is_wgsl() && kernel.math != MathMode::Strict;

    rewrite_exprs(kernel, |b, ty, expr| {
        let &Expr::Atomic(mut op, ref address, ref operands, site) = expr else { return None };
        let mut operands = operands.clone();
        if op == AtomicOp::Sub {
            (op, operands[0]) = (AtomicOp::Add, b.unary(UnaryOp::Neg, operands[0]));
        }
        let arithmetic = match op {
            AtomicOp::Add if ty.is_float() => Some((BinaryOp::Add, adds_floats)),
            AtomicOp::Min | AtomicOp::Max if ty != ty.unsigned() => Some((
                if op == AtomicOp::Min { BinaryOp::Min } else { BinaryOp::Max },
                ty.is_signed() && !compared_unsigned.contains(&address.region),
            )),
            _ => None,
        };
        Some(match arithmetic {
            Some((_, true)) => b.atomic(ty, op, address.clone(), &operands, site),
            Some((op, false)) => by_exchange(b, op, address, operands[0], site),
            None => {
                operands.iter_mut().for_each(|operand| *operand = b.bitcast(*operand, ty.unsigned()));
                let old = b.atomic(ty.unsigned(), op, address.clone(), &operands, site);
                b.bitcast(old, ty)
            }
        })
    })
}

fn by_exchange(b: &mut Builder, op: BinaryOp, address: &Address, operand: Operand, site: SiteId) -> Operand {
    let ty = b.type_of(operand);
    let word = ty.unsigned();
    let first = b.atomic(word, AtomicOp::Load, address.clone(), &[], site);
    let seen = b.variable(first);
    b.repeat_until(site, |b| {
        let expected = b.get(seen);
        let old = b.bitcast(expected, ty);
        let new = b.binary(op, old, operand);
        let new = b.bitcast(new, word);
        let found = b.atomic(word, AtomicOp::CompareExchange, address.clone(), &[expected, new], site);
        b.set(seen, found);
        b.equal(found, expected)
    });
    let old = b.get(seen);
    b.bitcast(old, ty)
}
