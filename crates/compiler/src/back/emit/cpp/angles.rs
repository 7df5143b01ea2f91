//! Takes the sine and the cosine of one angle from one call of `sincos`, which reduces the angle once.

use std::collections::HashMap;

use super::spelling::type_name;
use crate::ir::{Expr, Kernel, MathFn, MathMode, Operand, Scalar, Statement, ValueId, walk};

/// The angles whose only sine and only cosine are in one block, with the function that comes first.
pub struct Angles(HashMap<ValueId, MathFn>);

fn call(expr: &Expr) -> Option<(MathFn, ValueId)> {
    match expr {
        Expr::Math(function @ (MathFn::Sin | MathFn::Cos), operands) => match operands[..] {
            [Operand::Value(angle)] => Some((*function, angle)),
            _ => None,
        },
        _ => None,
    }
}

impl Angles {
    pub fn of(kernel: &Kernel) -> Self {
        let mut blocks = vec![&kernel.body];
        walk::each(&kernel.body, &mut |statement| blocks.extend(statement.blocks()));
        let mut calls = HashMap::<_, Vec<_>>::new();
        for (number, block) in blocks.into_iter().enumerate() {
            for statement in block {
                if let Statement::Let(_, expr) = statement
                    && let Some((function, angle)) = call(expr)
                {
                    calls.entry(angle).or_default().push((number, function));
                }
            }
        }
        // The hardware's approximations reduce nothing.
        calls.retain(|&angle, _| kernel.math != MathMode::Fast || kernel[angle] == Scalar::F64);
        let pairs = calls.into_iter().filter_map(|(angle, calls)| match calls[..] {
            [(block, first), (other, second)] if block == other && first != second => Some((angle, first)),
            _ => None,
        });
        Self(pairs.collect())
    }

    /// For one of such a pair, the lines that go before it and the name of its result.
    pub fn spell(&self, ty: Scalar, expr: &Expr, source: &str) -> Option<(String, String)> {
        let (function, angle) = call(expr)?;
        let [sine, cosine] = ["sin", "cos"].map(|name| format!("{name}_{}", angle.0));
        let (name, suffix) = (type_name(ty), if ty == Scalar::F32 { "f" } else { "" });
        let mut before = String::new();
        if *self.0.get(&angle)? == function {
            before = format!("{name} {sine}, {cosine};\nsincos{suffix}({source}, &{sine}, &{cosine});\n");
        }
        Some((before, if function == MathFn::Sin { sine } else { cosine }))
    }
}
