//! Compiles a kernel for the sizes that it is launched with, as long as they stay the same. A loop then has a
//! known trip count, a division becomes a multiplication, and a row's width becomes part of the address.
//!
//! The first large launch fixes them all. A later one that differs keeps only those that have not changed.

use std::array;
use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::inputs::Launch;
use crate::ir::{BinaryOp, Block, Expr, Kernel, Operand, Statement, walk};
use crate::passes::ranges::analysis::Analysis;
use crate::passes::ranges::graph::{Input, Rule};
use crate::passes::ranges::interval::Interval;

/// A greater number is most likely the amount of data, which changes from run to run and gains nothing.
const FIXABLE: Interval = Interval::new(0, 1 << 16);
const MAX_INPUTS: usize = 8;
/// After this many compilations, no size is fixed.
const MAX_GUESSES: usize = 3;

/// The value of each of a kernel's candidates.
pub type Values = [u32; MAX_INPUTS];
/// Stands for a value that is not fixed.
const OPEN: u32 = u32::MAX;
pub const NONE: Values = [OPEN; MAX_INPUTS];

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Sizes {
    /// The integer arguments and the lengths that are worth fixing.
    candidates: Vec<Input>,
    /// Each fixes fewer than the one before.
    #[serde(skip)]
    guesses: [OnceLock<Values>; MAX_GUESSES],
}

impl Sizes {
    pub fn choose(kernel: &Kernel, analysis: &Analysis) -> Self {
        let (shaping, mut candidates) = (shaping_values(kernel), Vec::new());
        walk::each(&kernel.body, &mut |statement| {
            if let Statement::Let(value, Expr::Load(..) | Expr::Length(_)) = *statement
                && shaping.contains(&Operand::Value(value))
                && let Rule::Input(input) = analysis.graph.rule(analysis.values[value.0 as usize].result)
                && !candidates.contains(&input)
                && candidates.len() < MAX_INPUTS
            {
                candidates.push(input);
            }
        });
        Self { candidates, guesses: Default::default() }
    }

    /// The values to compile this launch for.
    pub fn settle(&self, launch: &Launch<'_>) -> Values {
        if self.candidates.is_empty() {
            return NONE;
        }
        let mut actual = NONE;
        for (value, &input) in actual.iter_mut().zip(&self.candidates) {
            let range = launch.range(input);
            *value = range.as_point().filter(|_| range.is_within(FIXABLE)).map_or(OPEN, |it| it as u32);
        }
        let mut unchanged = actual;
        for guess in &self.guesses {
            let fixed = *guess.get_or_init(|| unchanged);
            unchanged = array::from_fn(|it| if fixed[it] == actual[it] { fixed[it] } else { OPEN });
            if unchanged == fixed {
                return fixed;
            }
        }
        NONE
    }

    /// The range of an input that `values` fixes.
    pub fn range(&self, values: Values, input: Input) -> Option<Interval> {
        let (_, value) = self.candidates.iter().zip(values).find(|(candidate, _)| **candidate == input)?;
        (value != OPEN).then(|| Interval::point(value.into()))
    }
}

/// The values that a divisor or a loop's exit depends on, and in a kernel with loops, a product.
fn shaping_values(kernel: &Kernel) -> FxHashSet<Operand> {
    let (mut values, mut variables) = (FxHashSet::default(), FxHashSet::default());
    let (mut statements, mut loops) = (Vec::new(), FxHashSet::default());
    walk::each(&kernel.body, &mut |statement| {
        statements.push(statement);
        if let Statement::Loop(label, ..) = statement {
            loops.insert(*label);
        }
    });
    let exits = |arm: &Block| matches!(arm.last(), Some(Statement::Break(label)) if loops.contains(label));
    // A second sweep finds what a loop sets for its next trip.
    for statement in statements.iter().rev().chain(statements.iter().rev()) {
        match **statement {
            Statement::If(condition, ref then, ref otherwise) if exits(then) || exits(otherwise) => {
                values.insert(condition);
            }
            Statement::Set(variable, value) if variables.contains(&variable) => _ = values.insert(value),
            Statement::Let(value, _) if kernel[value].is_float() => {}
            Statement::Let(value, ref expr) => {
                let is_shaping = values.contains(&Operand::Value(value));
                match *expr {
                    Expr::Get(variable) if is_shaping => _ = variables.insert(variable),
                    _ if is_shaping && expr.is_pure() => {
                        walk::uses(statement, &mut |used| _ = values.insert(Operand::Value(used)));
                    }
                    Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => _ = values.insert(divisor),
                    Expr::Binary(BinaryOp::Mul, a, b) if !loops.is_empty() => values.extend([a, b]),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    values
}
