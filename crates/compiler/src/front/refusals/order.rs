//! The order of the two sides of `place += value`.
//!
//! Rust evaluates the value first for numbers, and the place first for an overloaded operator. The
//! macros see no types, so the value always comes first, and a kernel that could tell is refused.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::front::state::{Expander, Flow};
use crate::front::value::{Place, Value};
use crate::ir::{Address, Operand, RegionId, Scalar};
use crate::syntax::{Expr, Type};

type Regions = BTreeSet<RegionId>;

/// What the pointers in locals have been given to point into, so far.
#[derive(Default)]
pub(in crate::front) struct Pointees {
    /// By the local's region and offset.
    stored: BTreeMap<(RegionId, u64), Regions>,
    /// By the region of a pointer that was read from a local.
    loaded: FxHashMap<Operand, Regions>,
}

impl Pointees {
    fn of(&self, address: &Address) -> Regions {
        match address.known_region() {
            Some(region) => [region].into(),
            None => self.loaded.get(&address.region).cloned().unwrap_or_default(),
        }
    }

    pub fn note_store(&mut self, slot: &Address, target: &Address) {
        let targets = self.of(target);
        for region in self.of(slot) {
            self.stored.entry((region, slot.offset)).or_default().extend(&targets);
        }
    }

    pub fn note_load(&mut self, slot: &Address, pointer: Operand) {
        let (first, last) = if slot.terms.is_empty() { (slot.offset, slot.offset) } else { (0, u64::MAX) };
        let slots =
            self.of(slot).into_iter().flat_map(|region| self.stored.range((region, first)..=(region, last)));
        let targets = slots.flat_map(|(_, targets)| targets).copied().collect();
        self.loaded.insert(pointer, targets);
    }
}

/// A load, or a store.
#[derive(Clone)]
pub(in crate::front) struct Access {
    address: Address,
    regions: Regions,
    ty: Scalar,
    is_write: bool,
}

impl Access {
    fn conflicts_with(&self, other: &Self) -> bool {
        // An index only adds to the offset.
        let lies_before = |a: &Address, b: &Address| a.terms.is_empty() && a.offset < b.offset;
        let (a, b) = (&self.address, &other.address);
        let is_apart = self.ty != other.ty
            || self.regions.is_disjoint(&other.regions)
            || (a.known_region().and(b.known_region()).is_some() && (lies_before(a, b) || lies_before(b, a)));
        (self.is_write || other.is_write) && !is_apart
    }
}

impl Expander {
    pub fn note_access(&mut self, address: &Address, ty: Scalar, is_write: bool) {
        if let Some(accesses) = &mut self.accesses {
            accesses.push(Access {
                address: address.clone(),
                regions: self.pointees.of(address),
                ty,
                is_write,
            });
        }
    }

    /// Also gives the accesses to memory that existed before.
    fn watching<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(T, Vec<Access>)> {
        let (outer, regions) = (self.accesses.replace(Vec::new()), self.ir.kernel.regions.len());
        let result = evaluate(self);
        let mut accesses = std::mem::replace(&mut self.accesses, outer).unwrap_or_default();
        accesses.retain(|it| it.regions.first().is_some_and(|oldest| (oldest.0 as usize) < regions));
        if let Some(outer) = &mut self.accesses {
            outer.extend_from_slice(&accesses);
        }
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
