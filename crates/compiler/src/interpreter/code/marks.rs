//! Progress marks, which let a barrier tell a thread that returned before it, which is allowed, from one that
//! skipped it and returned later, which is an error.
//!
//! After each statement that holds a barrier, a thread records its [`Place`] before it next does anything
//! that others can see. A returned thread's last mark then lies either before the barrier or past it.

use super::compile::Compiler;
use super::{Input, Instruction, Iteration, Place, Register, arithmetic};
use crate::ir::{Expr, Kernel, RegionId, Space, Statement, walk};

pub struct Marks {
    pub places: Vec<Place>,
    /// Holds an index into `places`.
    pub last: Register,
    /// Copies of the loop counters at that mark, outermost first. A counter's own register may be reused once
    /// its loop has ended.
    saved_counters: Vec<Register>,
}

impl Marks {
    pub fn new(last: Register) -> Self {
        Self { places: Vec::new(), last, saved_counters: Vec::new() }
    }
}

/// Whether another thread could notice that a statement ran.
pub fn is_visible(statement: &Statement, kernel: &Kernel) -> bool {
    let is_common = |region: RegionId| {
        kernel
            .regions
            .get(region.0 as usize)
            .is_none_or(|it| matches!(it.space, Space::Shared | Space::Buffer(_)))
    };
    statement.any(&mut |inner| match walk::address(inner) {
        Some(address) => address.known_region().is_none_or(is_common),
        None if let Statement::Call(call) = inner => {
            call.effects.prints || call.known_regions().any(is_common)
        }
        None => matches!(
            inner,
            Statement::Barrier(..) | Statement::Print { .. } | Statement::Let(_, Expr::Warp(..))
        ),
    })
}

impl Compiler<'_> {
    pub(super) fn mark(&mut self) {
        let mut place = self.place();
        for (depth, Iteration { counter, .. }) in place.loops.iter_mut().enumerate() {
            if depth == self.marks.saved_counters.len() {
                self.marks.saved_counters.push(self.registers.input());
            }
            let saved = self.marks.saved_counters[depth];
            self.copy(*counter, saved);
            *counter = saved;
        }
        let number = self.input(Input::Constant(self.marks.places.len() as u64));
        self.copy(number, self.marks.last);
        self.marks.places.push(place);
    }

    pub(super) fn copy(&mut self, from: Register, result: Register) {
        self.emit(Instruction::Compute { function: arithmetic::copy(), result, operands: [from; 3] });
    }
}
