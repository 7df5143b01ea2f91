//! Gives each `shared!` its region, and follows how long its handle may live.
//!
//! A `shared!` is one value however often it is evaluated. Two handles to it would look like two values,
//! and lend out two `&mut`, so a kernel that may hold two at once is refused.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::state::{Expander, Flow};
use super::value::{Memory, Sharing, Value};
use crate::ir::{Location, RegionId, Space};
use crate::syntax::{FactId, PointerKind, Type};

const TWO_HANDLES: &str = "this `shared!` is reached again while its earlier value may be in use, and both \
    would be the same memory: write a `shared!` for each, or let the earlier one go out of scope first";

#[derive(Default)]
pub(super) struct SharedValues {
    /// By function, place in it, and type.
    regions: FxHashMap<(usize, usize, String), Memory>,
    /// The handles that may be alive, oldest first.
    alive: Vec<(Option<RegionId>, Location)>,
    /// How often a handle has been assigned or jumped with, which may take it out of its scope.
    moves: usize,
}

/// How things stood when a call began.
pub(super) struct CallEntry {
    alive: usize,
    moves: usize,
    /// Whether the callee could leave a handle anywhere but in its result.
    has_outlet: bool,
}

fn holds_handle(ty: &Type) -> bool {
    ty.holds(&|it| matches!(it, Type::Pointer(PointerKind::Shared, _) | Type::Opaque))
}

fn points_to_handle(ty: &Type) -> bool {
    ty.holds(&|it| match it {
        Type::Pointer(_, target) => holds_handle(target) || points_to_handle(target),
        other => matches!(other, Type::Opaque),
    })
}

impl Expander {
    pub fn shared(&mut self, ty: FactId, id: usize, name: &'static str) -> Flow<Value> {
        let ty = self.type_fact(ty);
        let key = (std::ptr::from_ref(self.frame().function) as usize, id, format!("{ty:?}"));
        if !self.shared.regions.contains_key(&key) {
            let Type::Pointer(_, target) = ty else { unreachable!("`shared!` gives a pointer") };
            let mut memory = self.allocate(name, Space::Shared, Arc::unwrap_or_clone(target));
            memory.sharing = Sharing::ByHandle;
            self.shared.regions.insert(key.clone(), memory);
        }
        let memory = self.shared.regions[&key].clone();
        let region = memory.address.known_region();
        if self.shared.alive.iter().any(|(earlier, _)| *earlier == region) {
            return self.refuse(TWO_HANDLES);
        }
        self.shared.alive.push((region, self.origin.0));
        Ok(Value::Pointer(PointerKind::Shared, memory))
    }

    pub fn note_move(&mut self, value: &Value) {
        if !self.shared.alive.is_empty() && holds_handle(&self.type_of(value)) {
            self.shared.moves += 1;
        }
    }

    /// A block or a statement, at whose end its handles are dropped unless they may have left it.
    pub fn in_scope(&mut self, body: impl FnOnce(&mut Self) -> Flow<Value>) -> Flow<Value> {
        let (alive, moves) = (self.shared.alive.len(), self.shared.moves);
        let result = body(self);
        if self.shared.alive.len() > alive && self.shared.moves == moves {
            // A reference at the end of a block can keep a temporary alive.
            let may_keep = |ty: &Type| matches!(ty, Type::Pointer(..) | Type::Opaque);
            if !result.as_ref().is_ok_and(|value| self.type_of(value).holds(&may_keep)) {
                self.shared.alive.truncate(alive);
            }
        }
        result
    }

    /// A handle that outlives one trip would meet that of the next.
    pub fn in_loop<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (alive, moves) = (self.shared.alive.len(), self.shared.moves);
        let result = body(self)?;
        if let Some(&(_, location)) = self.shared.alive.get(alive).filter(|_| self.shared.moves != moves) {
            self.origin.0 = location;
            return self.refuse(TWO_HANDLES);
        }
        self.shared.alive.truncate(alive);
        Ok(result)
    }

    pub fn enter_call<'a>(
        &self,
        is_closure: bool,
        mut arguments: impl Iterator<Item = &'a Value>,
    ) -> CallEntry {
        let has_outlet = is_closure || arguments.any(|argument| points_to_handle(&self.type_of(argument)));
        CallEntry { alive: self.shared.alive.len(), moves: self.shared.moves, has_outlet }
    }

    pub fn leave_call(&mut self, entry: CallEntry, result: &Flow<Value>) {
        if !entry.has_outlet {
            self.shared.moves = entry.moves;
        }
        if self.shared.alive.len() > entry.alive
            && self.shared.moves == entry.moves
            && !result.as_ref().is_ok_and(|value| holds_handle(&self.type_of(value)))
        {
            self.shared.alive.truncate(entry.alive);
        }
    }
}
