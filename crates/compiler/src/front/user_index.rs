//! A user's `Index` and `IndexMut`.
//!
//! For `rows[i][j] = x`, the native form calls `index` for a row to check `j` against, and then `index_mut` for
//! the row to write. Rust calls only the second. So the native form is right only if both give the same row and
//! a second call does not show, and `cpu` interprets any other kernel.

use super::effects::{Effects, NextIds};
use super::state::{Expander, Flow, Stop};
use super::value::{Place, Value};
use crate::ir::{Address, Block, Expr, Operand, SiteId, Statement, walk};
use crate::syntax::{Describe, PointerKind};

/// One expansion of `index` or `index_mut`, numbered so that it equals any other that does the same.
#[derive(PartialEq)]
struct Computation {
    block: Block,
    result: Option<(Address, Option<Operand>)>,
}

impl Computation {
    fn new(mut block: Block, result: Option<&Place>, start: NextIds) -> Self {
        // What it defines itself counts down from the top, where no older number is.
        let renumber =
            |id: &mut u32, first: u32| *id = id.checked_sub(first).map_or(*id, |nth| u32::MAX - nth);
        let mut operand = |operand: &mut Operand| {
            if let Operand::Value(value) = operand {
                renumber(&mut value.0, start.value);
            }
        };
        walk::each_mut(&mut block, &mut |statement| {
            statement.operands_mut(&mut operand);
            if let Statement::Let(_, Expr::Load(_, site))
            | Statement::Store(_, _, site)
            | Statement::Check { site, .. } = statement
            {
                *site = SiteId(0);
            }
            if let Some(address) = walk::address_mut(statement)
                && let Some(mut region) = address.known_region()
            {
                renumber(&mut region.0, start.region);
                address.region = Address::of(region).region;
            }
            match statement {
                Statement::Let(value, _) => renumber(&mut value.0, start.value),
                Statement::Block(label, _) | Statement::Break(label) => renumber(&mut label.0, start.label),
                _ => {}
            }
        });
        let result = match result.cloned() {
            Some(Place::Memory(mut memory)) => {
                memory.address.operands_mut(&mut operand);
                memory.length.iter_mut().for_each(operand);
                Some((memory.address, memory.length))
            }
            _ => None,
        };
        Self { block, result }
    }
}

impl Expander {
    pub fn user_index(&mut self, method: Describe, base: Place, index: Value) -> Flow<Place> {
        let base = self.deref_fully(base)?;
        let base = self.reference(PointerKind::Reference, base)?;
        let element = self.in_operator(|this| this.call(method, vec![base, index]))?;
        self.deref(Place::Value(element))
    }

    /// The same for an element that is indexed in turn, so that the native form calls `extra` first.
    pub fn repeated_user_index(
        &mut self,
        method: Describe,
        extra: Describe,
        base: Place,
        index: Value,
    ) -> Flow<Place> {
        let base = self.deref_fully(base).and_then(|base| self.in_memory(base)).map(Place::Memory)?;
        let start = self.next_ids();
        let (block, element) = self.nested(|this| this.user_index(method, base.clone(), index.clone()))?;
        let effects = Effects::of(&block, start);
        self.needs_ir |= effects.communicates || effects.stores;
        if extra as usize != method as usize {
            let extra_start = self.next_ids();
            let (extra_block, extra_element) = self.nested(|this| this.user_index(extra, base, index))?;
            self.needs_ir |= Computation::new(block.clone(), element.as_ref(), start)
                != Computation::new(extra_block, extra_element.as_ref(), extra_start);
        }
        self.append(block);
        element.ok_or(Stop::Diverged)
    }
}
