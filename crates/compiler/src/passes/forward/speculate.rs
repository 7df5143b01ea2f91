//! If-conversion: turns an `If` that only computes a few cheap values into `Select`s.
//!
//! ```text
//! if %a { %b = Lt(%y, %h); $t = %b }   ─▶   %b = Lt(%y, %h)
//! else { $t = false }                       $t = Select(%a, %b, false)
//! ```

use super::Forwarder;
use crate::ir::{BinaryOp, Block, Expr, Operand, Scalar, Space, Statement, UnaryOp, VariableId};
use crate::passes::Licence;

const MAX_VALUES: usize = 10;
const MAX_SELECTS: usize = 4;
/// The limit for both arms together, including the `Set`s that nothing reads.
const MAX_STATEMENTS: usize = 32;

impl Forwarder<'_> {
    pub(super) fn can_speculate(&self, then: &Block, otherwise: &Block) -> bool {
        if then.len() + otherwise.len() > MAX_STATEMENTS {
            return false;
        }
        let (mut values, mut read) = (0, Vec::new());
        for statement in then.iter().chain(otherwise) {
            match statement {
                Statement::Let(_, Expr::Get(variable)) => read.push(*variable),
                Statement::Let(value, expr) if self.is_cheap(expr, self.kernel[*value]) => values += 1,
                Statement::Set(..) => {}
                _ => return false,
            }
        }
        // If only one arm sets a variable, the `Select` needs its old value. That must be at hand already,
        // since a new read might be of an uninitialised variable.
        let has_both_sides = |&variable: &VariableId| {
            read.contains(&variable)
                || self.content(variable).is_some()
                || last_set(then, variable).and(last_set(otherwise, variable)).is_some()
        };
        let results = self.results(then, otherwise);
        values <= MAX_VALUES && results.len() <= MAX_SELECTS && results.iter().all(has_both_sides)
    }

    pub(super) fn speculate(&mut self, condition: Operand, then: Block, otherwise: Block) {
        let results = self.results(&then, &otherwise);
        for statement in then.iter().chain(&otherwise) {
            if matches!(statement, Statement::Let(..)) {
                self.statement(statement.clone());
            }
        }
        for variable in results {
            let side = |arm| last_set(arm, variable).or(self.content(variable)).map(|it| self.substitute(it));
            // `can_speculate` has checked that both exist.
            if let (Some(a), Some(b)) = (side(&then), side(&otherwise)) {
                let chosen = self.compute(self.kernel[variable], Expr::Select(condition, a, b));
                self.set(variable, chosen);
            }
        }
    }

    /// The variables that an arm sets and something reads.
    fn results(&self, then: &Block, otherwise: &Block) -> Vec<VariableId> {
        let mut results = Vec::new();
        for statement in then.iter().chain(otherwise) {
            if let Statement::Set(variable, _) = *statement
                && self.census.is_read(variable)
                && !results.contains(&variable)
            {
                results.push(variable);
            }
        }
        results
    }

    fn is_cheap(&self, expr: &Expr, ty: Scalar) -> bool {
        match *expr {
            Expr::Load(ref address, _) => {
                let region = address.known_region().map(|region| &self.kernel[region]);
                address.terms.is_empty()
                    && region
                        .is_some_and(|it| matches!(it.space, Space::Arguments) && address.offset < it.size)
            }
            Expr::Select(..) => true,
            // The interpreter would report a NaN that the program never computes.
            _ if ty.is_float() && self.licence == Licence::Observed => false,
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..)
            | Expr::Unary(UnaryOp::Sqrt, _)
            | Expr::Math(..) => false,
            _ => expr.is_pure(),
        }
    }
}

fn last_set(arm: &Block, variable: VariableId) -> Option<Operand> {
    arm.iter().rev().find_map(|statement| match *statement {
        Statement::Set(target, operand) if target == variable => Some(operand),
        _ => None,
    })
}
