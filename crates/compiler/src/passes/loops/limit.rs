//! Folds the bounds checks on a loop's counter into the loop's condition. That leaves a loop with one exit,
//! which the GPU's compiler can unroll. The trip that would fail runs after the loop, so the fault is the
//! same.
//!
//! ```text
//! while i < end { check i < len; x }   ─▶   while i < min(end, len) { x }  if i < end { check i < len }
//! ```

use super::{Counted, compute, jumps, less_than};
use crate::ir::{BinaryOp, Block, Expr, Kernel, Operand, Statement, walk};

/// Limits code growth: the statements up to the last folded check are duplicated.
const MAX_STATEMENTS: usize = 64;

pub fn run(kernel: &mut Kernel, counted: &mut Counted, before: &mut Block) {
    let (mut end, mut merged, mut size) = (counted.end, Vec::new(), 0);
    for (place, statement) in counted.rest.iter().enumerate() {
        size += walk::size(std::slice::from_ref(statement));
        if size > MAX_STATEMENTS || jumps(statement) {
            break;
        }
        if let Statement::Check { holds, .. } = *statement
            && let Some((index, length)) = less_than(&counted.rest, holds)
            && index == counted.counter
            && counted.is_fixed(length)
        {
            end = compute(kernel, before, kernel.type_of(end), Expr::Binary(BinaryOp::Min, end, length));
            merged.push(place);
        }
    }
    let Some(&last) = merged.last() else { return };
    let failing_trip = walk::duplicate(kernel, &counted.rest[..=last]);
    counted.exit.insert(0, Statement::If(Operand::Value(counted.test), failing_trip, Block::new()));
    counted.stop_at(kernel, end);
    merged.into_iter().rev().for_each(|place| drop(counted.rest.remove(place)));
}
