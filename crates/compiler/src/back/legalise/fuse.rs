//! Fuses a product with the sum that uses it, as `precise` allows. Few WGSL drivers can be left to do that without
//! taking their other liberties too.
//!
//! ```text
//! c - a * b    ⇒    fma(a, -b, c)
//! ```

use std::collections::HashMap;

use super::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::BinaryOp::{Add, Mul, Sub};
use crate::ir::{Expr, Kernel, Operand, Statement, UnaryOp, walk};

pub fn run(kernel: Kernel) -> Kernel {
    let mut uses = vec![0_u32; kernel.values.len()];
    walk::each(&kernel.body, &mut |statement| {
        walk::uses(statement, &mut |value| uses[value.0 as usize] += 1)
    });
    // A product that is needed anyway would gain nothing, and `p - p` must stay zero.
    let mut products = HashMap::new();
    let (b, body) = reopen(kernel);
    rewrite(b, body, |b, statement| match statement {
        Statement::Let(value, Expr::Binary(Mul, x, y)) if b.kernel[value].is_float() => {
            if uses[value.0 as usize] == 1 {
                products.insert(Operand::Value(value), [x, y]);
            }
            b.keep(statement)
        }
        Statement::Let(value, Expr::Binary(op @ (Add | Sub), left, right)) => {
            let mut signed = |a| if op == Sub { b.unary(UnaryOp::Neg, a) } else { a };
            let fused = match (products.get(&left), products.get(&right)) {
                (_, Some(&[x, y])) => Expr::Fma(x, signed(y), left),
                (Some(&[x, y]), None) => Expr::Fma(x, y, signed(right)),
                (None, None) => return b.keep(statement),
            };
            Some(b.compute(b.kernel[value], fused))
        }
        other => b.keep(other),
    })
}
