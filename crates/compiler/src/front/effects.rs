//! What expanded code does besides computing its value.

use super::state::Expander;
use crate::ir::{AtomicOp, Expr, Statement, walk};

/// The numbers that the next value, label and region will get. Whatever has a lower one existed before.
#[derive(Clone, Copy)]
pub(super) struct NextIds {
    pub value: u32,
    pub label: u32,
    pub region: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Effects {
    pub may_fault: bool,
    /// It may store to memory that existed before.
    pub stores: bool,
    /// It prints, updates an atomic, or meets other threads.
    pub communicates: bool,
    /// It may leave through a `break`, a `continue` or a `return`.
    pub jumps: bool,
}

impl Effects {
    /// Those of a block that was expanded from `start` on.
    pub fn of(block: &[Statement], start: NextIds) -> Self {
        let mut effects = Self::default();
        walk::each(block, &mut |statement| match statement {
            Statement::Check { .. } => effects.may_fault = true,
            Statement::Store(address, ..) => {
                effects.stores |= address.known_region().is_none_or(|region| region.0 < start.region);
            }
            Statement::Let(_, Expr::Atomic(op, ..)) => effects.communicates |= *op != AtomicOp::Load,
            Statement::Let(_, Expr::Warp(..))
            | Statement::Print { .. }
            | Statement::Barrier(..)
            | Statement::Fence(_) => effects.communicates = true,
            Statement::Call(call) => {
                effects.may_fault |= call.effects.faults;
                effects.stores |= call.effects.writes;
                effects.communicates |=
                    call.effects.has_atomics || call.effects.prints || call.effects.fences;
            }
            Statement::Break(label) | Statement::Continue(label) => effects.jumps |= label.0 < start.label,
            _ => {}
        });
        effects
    }

    pub fn any(self) -> bool {
        self.may_fault || self.stores || self.communicates || self.jumps
    }
}

impl Expander {
    pub fn next_ids(&self) -> NextIds {
        let kernel = &self.ir.kernel;
        NextIds {
            value: kernel.values.len() as u32,
            label: kernel.labels,
            region: kernel.regions.len() as u32,
        }
    }
}
