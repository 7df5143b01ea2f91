//! Finds the loops in which a lane may wait for another lane of its block, as at a spin lock.
//!
//! In lockstep the lane that holds the lock would wait at the loop's end for ever. So the machine lets the lanes in such
//! a loop pause, while others run ahead. Whatever is live at a pause is *exposed*: it needs a register of its own, with a
//! value for each lane, which only active lanes write.

use super::outline::{Life, Outline, Position};
use super::spread::Spread;
use crate::ir::{AtomicOp, Expr, Kernel, Scope, Statement, walk};

fn reads_an_atomic(statement: &Statement) -> bool {
    match statement {
        Statement::Call(call) => call.effects.has_atomics,
        _ => matches!(statement, Statement::Let(_, Expr::Atomic(op, ..)) if *op != AtomicOp::Store),
    }
}

/// The loops whose end depends on an atomic that they read, in order. One with a barrier of the block cannot wait for
/// a lane that is elsewhere.
pub fn loops(kernel: &Kernel, outline: &Outline<'_>) -> Vec<Position> {
    let mut loops = Vec::from_iter((1..outline.nodes.len()).filter(|&position| {
        matches!(outline.nodes[position].statement, whole @ Statement::Loop(_, body, _)
            if whole.any(&mut reads_an_atomic) && walk::widest_barrier(body) != Some(Scope::Block))
    }));
    if loops.is_empty() {
        return loops;
    }
    let dependents = Spread::of(outline, vec![false; outline.variables.len()], |_, expr| match expr {
        Expr::Load(address, _) => {
            address.known_region().is_none_or(|it| !kernel.is_read_only(&kernel[it].space))
        }
        _ => matches!(expr, Expr::Atomic(..) | Expr::Returned(..)),
    });
    loops.retain(|&start| {
        (start..outline.nodes[start].end).any(|position| {
            let leaves = match *outline.nodes[position].statement {
                Statement::Break(label) => outline.labels[label.0 as usize] <= start,
                Statement::Continue(label) => outline.labels[label.0 as usize] < start,
                ref other => *other == Statement::Return,
            };
            leaves && dependents.is_divergent(outline, position, start)
        })
    });
    loops
}

/// Where a lane may stand still while others run, in a kernel that has such a loop anywhere.
#[derive(Default)]
pub struct Pauses(Vec<Position>);

impl Pauses {
    pub fn of(outline: &Outline<'_>, waiting_loops: &[Position]) -> Self {
        let pauses = |&position: &Position| match outline.nodes[position].statement {
            Statement::Call(call) => call.effects.has_atomics,
            Statement::If(..) | Statement::Block(..) => false,
            other => walk::has_meeting(other) || waiting_loops.binary_search(&position).is_ok(),
        };
        Self((1..outline.nodes.len()).filter(pauses).collect())
    }

    pub fn expose(&self, life: Life) -> bool {
        self.0.get(self.0.partition_point(|&it| it <= life.first)).is_some_and(|&pause| pause <= life.last)
    }
}
