//! Hides byte swaps from a Vulkan driver, by adding a zero that it cannot know. NVIDIA's can lose the result
//! of a 16-bit swap in a kernel that also calls one of its subroutines, as it does to divide `f64`s.
//!
//! ```text
//! word << 8 | byte    ⇒    word << (8 + OPAQUE_ZERO) | byte
//! ```

use std::collections::HashSet;

use super::Context;
use super::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::BinaryOp::{Add, And, Div, Mul, Or, Shl, Shr, Xor};
use crate::ir::{Expr, Kernel, Operand, Signature, Statement, ValueId, walk};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let suspects = suspects(&kernel);
    let (mut b, body) = reopen(kernel);
    let zero = context.argument(&mut b, Signature::OPAQUE_ZERO);
    rewrite(b, body, |b, statement| match statement {
        Statement::Let(value, Expr::Binary(op, x, y)) if suspects.contains(&value) => {
            let (x, y) = if op == Mul && x.constant().is_some() { (y, x) } else { (x, y) };
            let zero = b.cast(zero, b.type_of(y));
            let y = b.add(y, zero);
            Some(b.binary(op, x, y))
        }
        other => b.keep(other),
    })
}

/// The 32-bit values that could be part of a byte swap: shifted left by whole bytes, and then combined with
/// others, perhaps after more masks and shifts.
fn suspects(kernel: &Kernel) -> HashSet<ValueId> {
    let (mut definitions, mut fields) = (Vec::new(), HashSet::new());
    walk::each(&kernel.body, &mut |statement| {
        let Statement::Let(value, expr) = statement else { return };
        definitions.push((*value, expr));
        fields.extend(matches!(expr, Expr::Binary(And | Shr | Div, ..)).then_some(Operand::Value(*value)));
    });
    let in_loops = values_in_loops(kernel);
    let raises_bytes = |value, op, x: Operand, y: Operand| match (op, x.constant(), y.constant()) {
        (Shl, _, Some(amount)) => amount.bits % 8 == 0,
        // Unrolling may make the amount a constant.
        (Shl, ..) => in_loops.contains(&value),
        // A product by 256 can be a shift. Most others compute indices, which the driver should stay free to
        // optimise.
        (Mul, Some(factor), _) | (Mul, _, Some(factor)) => {
            matches!(factor.bits, 0x100 | 0x1_0000 | 0x100_0000)
                && (fields.contains(&x) || fields.contains(&y) || in_loops.contains(&value))
        }
        _ => false,
    };

    let (mut merged, mut suspects) = (HashSet::new(), HashSet::new());
    for (value, expr) in definitions.into_iter().rev() {
        match *expr {
            Expr::Binary(Or | Xor, x, y) => merged.extend([x, y]),
            // The driver may treat a sum of disjoint bit fields as an OR.
            Expr::Binary(Add, x, y) if fields.contains(&x) || fields.contains(&y) => merged.extend([x, y]),
            _ if !merged.contains(&Operand::Value(value)) => {}
            Expr::Binary(op, x, y) if kernel[value].size() == 4 && raises_bytes(value, op, x, y) => {
                suspects.insert(value);
            }
            Expr::Binary(And, x, y) => merged.extend([x, y]),
            Expr::Binary(Shl | Shr, a, _) | Expr::Cast(a) | Expr::Bitcast(a) => merged.extend([a]),
            _ => {}
        }
    }
    suspects
}

fn values_in_loops(kernel: &Kernel) -> HashSet<ValueId> {
    let mut values = HashSet::new();
    walk::each(&kernel.body, &mut |statement| {
        let Statement::Loop(_, body, _) = statement else { return };
        walk::each(body, &mut |inner| {
            if let Statement::Let(value, _) = inner {
                values.insert(*value);
            }
        });
    });
    values
}
