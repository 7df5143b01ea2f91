//! The order of the two sides of `place += value`.
//!
//! Rust evaluates the value first for numbers, and the place first for an overloaded operator. A type
//! parameter counts as overloaded, even if it stands for a number. The macros see no types, so in the native
//! form the value always comes first, and `cpu` interprets a kernel that could tell.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::effects::Effects;
use super::state::{Expander, Flow, Stop};
use super::value::{Place, Value};
use crate::ir::{Address, Block, Operand, RegionId, Scalar};
use crate::syntax::{Expr, Fact, FactId};

type Regions = BTreeSet<RegionId>;

/// What the pointers in locals have been given to point into, so far.
#[derive(Default)]
pub(super) struct Pointees {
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
pub(super) struct Access {
    address: Address,
    regions: Regions,
    /// `None` for a call, which may access anything in the regions.
    ty: Option<Scalar>,
    is_write: bool,
}

impl Access {
    fn conflicts_with(&self, other: &Self) -> bool {
        // An index only adds to the offset.
        let lies_before = |a: &Address, b: &Address| a.terms.is_empty() && a.offset < b.offset;
        let (a, b) = (&self.address, &other.address);
        let are_in_order =
            a.known_region().and(b.known_region()).is_some() && (lies_before(a, b) || lies_before(b, a));
        let is_apart = self.regions.is_disjoint(&other.regions)
            || self.ty.zip(other.ty).is_some_and(|(own, other)| own != other || are_in_order);
        (self.is_write || other.is_write) && !is_apart
    }
}

/// One side of the assignment, expanded but not yet in its place.
struct Side<T> {
    block: Block,
    /// `None` if control never gets past it.
    result: Option<T>,
    /// Its accesses to memory that existed before.
    accesses: Vec<Access>,
    effects: Effects,
}

/// Whether the order shows in more than which of two faults is reported.
fn order_shows(place: &Side<Place>, value: &Side<Value>) -> bool {
    let (left, right) = (place.effects, value.effects);
    left.jumps
        || (right.jumps && left.any())
        || (left.communicates && right.communicates)
        || place.accesses.iter().any(|a| value.accesses.iter().any(|b| a.conflicts_with(b)))
}

impl Expander {
    pub fn note_access(&mut self, address: &Address, ty: Scalar, is_write: bool) {
        self.note(address, Some(ty), is_write);
    }

    pub fn note_lending(&mut self, address: &Address, is_write: bool) {
        self.note(address, None, is_write);
    }

    fn note(&mut self, address: &Address, ty: Option<Scalar>, is_write: bool) {
        if let Some(accesses) = &mut self.accesses {
            accesses.push(Access {
                address: address.clone(),
                regions: self.pointees.of(address),
                ty,
                is_write,
            });
        }
    }

    fn side<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<Side<T>> {
        let (outer, start) = (self.accesses.replace(Vec::new()), self.next_ids());
        let expanded = self.nested(evaluate);
        let mut accesses = std::mem::replace(&mut self.accesses, outer).unwrap_or_default();
        accesses.retain(|it| it.regions.first().is_some_and(|oldest| oldest.0 < start.region));
        if let Some(outer) = &mut self.accesses {
            outer.extend_from_slice(&accesses);
        }
        let (block, result) = expanded?;
        Ok(Side { effects: Effects::of(&block, start), block, result, accesses })
    }

    pub fn sides(
        &mut self,
        place: &'static Expr,
        value: &'static Expr,
        are_primitive: Option<FactId>,
    ) -> Flow<(Place, Value)> {
        if are_primitive.is_none_or(|fact| matches!(self.fact(fact), Fact::Holds(true))) {
            let value = self.value(value)?;
            return Ok((self.place(place, true)?, value));
        }
        let value = self.side(|this| this.value(value))?;
        let place = self.side(|this| this.place(place, true))?;
        let is_place_first = order_shows(&place, &value);
        self.needs_ir |= is_place_first;
        let mut blocks = [(value.block, value.result.is_some()), (place.block, place.result.is_some())];
        if is_place_first {
            blocks.reverse();
        }
        for (block, goes_on) in blocks {
            self.append(block);
            if !goes_on {
                break;
            }
        }
        place.result.zip(value.result).ok_or(Stop::Diverged)
    }
}
