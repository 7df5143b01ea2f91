//! Keeps a GPU's compiler from taking a signed comparison for the unsigned one of the same operands. NVRTC 13.0
//! threads a jump on `x < 4` past a later test of `(x as u32) < 4`, and the other way round. It makes such unsigned tests
//! itself, of `0 <= x && x < 4` or of a `match`.
//!
//! So where two operands are compared more than once, a signed comparison gets an operand of its own.
//!
//! ```text
//! x < 4    ⇒    x < (4 ^ OPAQUE_ZERO)
//! ```

use std::collections::HashMap;

use super::Context;
use super::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::{CompareOp, Expr, Kernel, Operand, Signature, Statement, UnaryOp, ValueId, walk};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let is_repeated = repeated_comparisons(&kernel);
    let (b, body) = reopen(kernel);
    rewrite(b, body, |b, statement| match statement {
        Statement::Let(value, Expr::Compare(op @ (CompareOp::Lt | CompareOp::Le), x, y))
            if b.type_of(x).is_signed() && is_repeated[value.0 as usize] =>
        {
            let zero = context.argument(b, Signature::OPAQUE_ZERO);
            let zero = b.cast(zero, b.type_of(x));
            // A hidden constant costs no thread an instruction.
            let (x, y) = if x.constant().is_some() { (b.xor(x, zero), y) } else { (x, b.xor(y, zero)) };
            Some(b.compare(op, x, y))
        }
        other => b.keep(other),
    })
}

/// What a comparison's operand may be to the GPU's compiler, which sees through casts and variables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Side {
    Group(usize),
    Constant(i32),
}

/// For each value: whether it is a comparison whose operands are tested more than once, by it or by others.
fn repeated_comparisons(kernel: &Kernel) -> Vec<bool> {
    let (mut groups, mut uses) = (Groups::of(kernel), vec![0_u32; kernel.values.len()]);
    let (mut comparisons, mut negations) = (Vec::new(), Vec::new());
    walk::each(&kernel.body, &mut |statement| {
        walk::uses(statement, &mut |value| uses[value.0 as usize] += 1);
        if let Statement::Let(value, Expr::Unary(UnaryOp::Not, Operand::Value(negated))) = *statement {
            negations.push((value.0 as usize, negated.0 as usize));
        }
        if let Statement::Let(value, Expr::Compare(_, x, y)) = *statement
            && kernel.type_of(x).is_integer()
        {
            let mut sides = [x, y].map(|operand| match operand {
                Operand::Value(ValueId(id)) => Side::Group(groups.root(id as usize)),
                Operand::Constant(constant) => Side::Constant(constant.bits as i32),
            });
            sides.sort_unstable();
            comparisons.push((value.0 as usize, sides));
        }
    });
    // Each use of `!c` tests `c`.
    negations.into_iter().rev().for_each(|(value, negated)| uses[negated] += uses[value].max(1) - 1);
    let mut tests = HashMap::new();
    comparisons.iter().for_each(|&(value, sides)| *tests.entry(sides).or_insert(0) += uses[value]);

    let mut is_repeated = vec![false; kernel.values.len()];
    for (value, sides) in comparisons {
        // `x <= 3` is `x < 4`.
        let alike = match sides {
            [x, Side::Constant(y)] => Vec::from([-1, 0, 1].map(|by| [x, Side::Constant(y.wrapping_add(by))])),
            _ => vec![sides],
        };
        is_repeated[value] = alike.iter().filter_map(|sides| tests.get(sides)).sum::<u32>() > 1;
    }
    is_repeated
}

/// The values, and after them the variables, in groups that may hold the same bits. Each has the index of another
/// of its group, or its own if it is the root.
struct Groups(Vec<usize>);

impl Groups {
    fn of(kernel: &Kernel) -> Self {
        let first_variable = kernel.values.len();
        let mut groups = Self(Vec::from_iter(0..first_variable + kernel.variables.len()));
        walk::each(&kernel.body, &mut |statement| {
            let (one, other) = match *statement {
                Statement::Let(value, Expr::Cast(Operand::Value(x)) | Expr::Bitcast(Operand::Value(x))) => {
                    (value, x.0 as usize)
                }
                Statement::Let(value, Expr::Get(variable))
                | Statement::Set(variable, Operand::Value(value)) => {
                    (value, first_variable + variable.0 as usize)
                }
                _ => return,
            };
            let (one, other) = (groups.root(one.0 as usize), groups.root(other));
            groups.0[one] = other;
        });
        groups
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }
}
