//! Finds every kernel in which a plain reference into shared or global memory *may* live across a barrier.
//!
//! [`aliasing`](super::aliasing) refuses the clear cases. It misses a reference that only some paths replace, one
//! that a loop keeps for its next trip, and one that a closure holds. Such a kernel may well be sound, and the IR
//! assumes nothing about references, so `cpu` interprets it.
//!
//! Nothing is forgotten here: a local that was ever given such a reference is taken to hold it still.

use rustc_hash::FxHashMap;

use crate::front::state::{Expander, Flow};
use crate::front::value::{Memory, Sharing, Value};
use crate::ir::RegionId;
use crate::syntax::{PointerKind, Type};

/// A local that holds pointers, or `None` for one that is chosen at run time, which may be any.
type Holder = Option<RegionId>;

/// Times are those of the [`Clock`](super::aliasing::Clock).
#[derive(Default)]
pub(in crate::front) struct Retained {
    /// When the oldest reference that each holder was ever given was taken.
    held: FxHashMap<Holder, u64>,
    /// The stores of pointers that may be such references, in order.
    stores: Vec<Store>,
    /// When the oldest reference that the current call or loop may use was taken.
    oldest_used: Option<u64>,
}

#[derive(Clone, Copy)]
struct Store {
    holder: Holder,
    /// `None` for a pointer from another local, which a later statement of the same loop may fill.
    taken: Option<u64>,
}

fn time_taken(sharing: Sharing) -> Option<u64> {
    match sharing {
        Sharing::Borrowed(taken) | Sharing::MaybeBorrowed(taken) => Some(taken),
        Sharing::Unshared | Sharing::ByHandle => None,
    }
}

impl Retained {
    fn hold(&mut self, holder: Holder, taken: u64) {
        self.held.entry(holder).and_modify(|oldest| *oldest = taken.min(*oldest)).or_insert(taken);
    }

    /// `slot` is given a pointer to `target`.
    pub fn note_store(&mut self, slot: &Memory, target: &Memory) {
        let (holder, taken) = (slot.address.known_region(), time_taken(target.sharing));
        if let Some(taken) = taken {
            self.hold(holder, taken);
        }
        if taken.is_some() || target.address.known_region().is_none() {
            self.stores.push(Store { holder, taken });
        }
    }

    fn oldest_in(&self, holder: Holder) -> Option<u64> {
        match holder {
            Some(_) => [holder, None].iter().filter_map(|it| self.held.get(it)).min().copied(),
            None => self.held.values().min().copied(),
        }
    }
}

impl Expander {
    /// Corrects how the pointer that is read from `slot` reaches its target.
    pub fn loaded(&mut self, slot: &Memory, sharing: Sharing) -> Sharing {
        let is_plain = matches!(&slot.ty, Type::Pointer(_, target) if !target.allows_races());
        match self.retained.oldest_in(slot.address.known_region()) {
            Some(taken) if is_plain && sharing != Sharing::ByHandle => {
                self.note_possible_use(Sharing::MaybeBorrowed(taken));
                if sharing == Sharing::Unshared { Sharing::MaybeBorrowed(taken) } else { sharing }
            }
            _ => sharing,
        }
    }

    /// An argument for a parameter of type `ty`. An operator such as `+=` is given a `&mut` that the source does
    /// not show.
    pub fn passed(&mut self, mut argument: Value, ty: &Type, now: u64) -> Value {
        if let (Value::Pointer(_, memory), Type::Pointer(PointerKind::MutableReference, _)) =
            (&mut argument, ty)
            && memory.sharing == Sharing::ByHandle
            && !memory.ty.allows_races()
        {
            memory.sharing = Sharing::MaybeBorrowed(now);
        }
        argument
    }

    /// The elements under an iterator. One over a `Shared` array comes from a plain reference to the whole.
    pub fn iterated(&mut self, mut elements: Memory) -> Memory {
        if elements.sharing == Sharing::ByHandle
            && let Value::Pointer(_, Memory { sharing: Sharing::Borrowed(taken), .. }) =
                self.borrow(PointerKind::Reference, elements.clone())
        {
            elements.sharing = Sharing::MaybeBorrowed(taken);
        }
        elements
    }

    pub fn note_possible_use(&mut self, sharing: Sharing) {
        let Some(taken) = time_taken(sharing) else { return };
        self.retained.oldest_used = Some(self.retained.oldest_used.map_or(taken, |oldest| oldest.min(taken)));
        self.needs_interpreter |= taken < self.clock.last_barrier;
    }

    /// Expands a call or a loop. If that has a barrier anywhere, an older reference that it uses anywhere lives
    /// across it: a loop comes round again, and rustc may move an access through an argument within the call.
    pub fn watching_uses<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.clock.now += 1;
        let (entered, outer) = (self.clock.now, self.retained.oldest_used.take());
        let result = body(self);
        let oldest = self.retained.oldest_used;
        self.needs_interpreter |=
            self.clock.last_barrier > entered && oldest.is_some_and(|taken| taken < entered);
        self.retained.oldest_used = oldest.into_iter().chain(outer).min();
        result
    }

    /// Expands a loop, in which a local from before it may carry a reference to the next trip.
    pub fn watching_trips<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (entered, start, earlier_stores) = (self.clock.now, self.next_ids(), self.retained.stores.len());
        let result = self.watching_uses(body);
        let stores = self.retained.stores[earlier_stores..].to_vec();
        let outlives_trip = |store: &&Store| store.holder.is_none_or(|region| region.0 < start.region);
        if let Some(carried) = stores.iter().filter(outlives_trip).filter_map(|store| store.taken).min() {
            self.needs_interpreter |= self.clock.last_barrier > entered;
            stores.iter().for_each(|store| self.retained.hold(store.holder, carried));
        }
        result
    }
}
