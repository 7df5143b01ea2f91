//! Replaces by a constant each value and each condition whose range is a single number.
//!
//! ```text
//! %i = And(%x, 3)
//! check Lt(%i, 4)     ─▶   check true
//! ```

use super::analysis::Analysis;
use super::graph::Ranges;
use crate::ir::{Constant, Expr, Kernel, Operand, Statement, walk};

/// `kernel` must be the one that was analysed. Returns whether it changed anything.
pub fn run(kernel: &mut Kernel, analysis: &Analysis, ranges: &Ranges) -> bool {
    let (mut tests, mut has_changed) = (analysis.tests.iter(), false);
    let mut replace = |operand: &mut Operand, truth: Option<bool>| {
        if let (Operand::Value(_), Some(truth)) = (*operand, truth) {
            (*operand, has_changed) = (truth.into(), true);
        }
    };
    let mut has_folded = false;
    walk::each_mut(&mut kernel.body, &mut |statement| match statement {
        Statement::If(condition, ..) | Statement::Check { holds: condition, .. } => {
            let Some(test) = tests.next() else { return };
            let range = ranges[test.truth];
            let is_unreached_check = test.site.is_some() && range.is_empty();
            replace(condition, range.as_point().map(|it| it != 0).or(is_unreached_check.then_some(true)));
        }
        Statement::Let(value, expr) if !matches!(expr, Expr::Atomic(..) | Expr::Warp(..)) => {
            if let Some(only) = ranges[analysis.values[value.0 as usize].result].as_point() {
                *expr = walk::copy_of(Constant::new(kernel.values[value.0 as usize], only as u64).into());
                has_folded = true;
            }
        }
        _ => {}
    });
    has_changed || has_folded
}
