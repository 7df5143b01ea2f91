//! The order of the two sides of `place += value`.
//!
//! Rust evaluates the value first for numbers, and the place first for an overloaded operator. The
//! macros see no types, so the value always comes first, and a kernel that could tell is refused.

use super::state::{Expander, Flow};
use super::value::{Place, Value};
use crate::ir::Address;
use crate::syntax::{Expr, Type};

/// A load, or a store.
pub(super) struct Access {
    address: Address,
    is_write: bool,
}

impl Access {
    fn conflicts_with(&self, other: &Self) -> bool {
        let (a, b) = (&self.address, &other.address);
        let is_apart = match a.known_region().zip(b.known_region()) {
            Some((one, another)) => {
                one != another || (a.terms.is_empty() && b.terms.is_empty() && a.offset != b.offset)
            }
            None => false,
        };
        (self.is_write || other.is_write) && !is_apart
    }
}

impl Expander {
    pub fn note_access(&mut self, address: &Address, is_write: bool) {
        if let Some(accesses) = &mut self.accesses {
            accesses.push(Access { address: address.clone(), is_write });
        }
    }

    /// Also gives the accesses to memory that existed before.
    fn watching<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(T, Vec<Access>)> {
        let (outer, regions) = (self.accesses.replace(Vec::new()), self.ir.kernel.regions.len());
        let result = evaluate(self);
        let mut accesses = std::mem::replace(&mut self.accesses, outer).unwrap_or_default();
        accesses.retain(|it| it.address.known_region().is_none_or(|region| (region.0 as usize) < regions));
        accesses.iter().for_each(|it| self.note_access(&it.address, it.is_write));
        Ok((result?, accesses))
    }

    pub fn sides(&mut self, place: &'static Expr, value: &'static Expr, line: u32) -> Flow<(Place, Value)> {
        let (value, right) = self.watching(|this| this.value(value))?;
        let (place, left) = self.watching(|this| this.place(place, true))?;
        self.at(line);
        let are_numbers = matches!((self.type_at(&place), &value), (Type::Scalar(_), Value::Scalar(_)));
        if !are_numbers && left.iter().any(|a| right.iter().any(|b| a.conflicts_with(b))) {
            return self.refuse(
                "one side of this assignment may change what the other uses: compute one of them in a `let` first",
            );
        }
        Ok((place, value))
    }
}
