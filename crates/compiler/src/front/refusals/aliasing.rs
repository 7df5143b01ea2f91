//! Watches plain references into memory that other threads write.
//!
//! rustc assumes that nothing else writes what a `&T` or a `&mut T` points to. On the CPU that
//! is false for shared and global memory once a barrier has let other threads run, so a kernel
//! that keeps such a reference across one is refused, on every backend alike. This follows one path
//! through the source, so that it refuses few sound kernels; [`retained`](super::retained) covers the others.

use std::collections::BTreeMap;

use crate::front::state::{Expander, Flow};
use crate::front::value::{Memory, Sharing, Value};
use crate::ir::{Access, Address, RegionId, Space};
use crate::syntax::PointerKind;

const ACROSS_BARRIER: &str = "a plain reference into shared or global memory is in use across a barrier: \
    take it again after the barrier, or pass `&mut Shared<T>`, `&mut Global<T>` or a range of one instead";

/// Orders borrows, barriers and loop entries as the source does.
#[derive(Default)]
pub(in crate::front) struct Clock {
    pub now: u64,
    pub last_barrier: u64,
    /// The time of the last barrier or loop entry.
    epoch: u64,
    /// When the oldest reference that the current loop uses was taken.
    oldest_in_loop: Option<u64>,
    /// How many calls in progress were given such a reference.
    pub lending_calls: usize,
    /// When the references that lie in locals were taken, and when they were stored, by region and offset.
    stored: BTreeMap<(RegionId, u64), (u64, u64)>,
}

pub(in crate::front) fn is_lent(value: &Value) -> bool {
    match value {
        Value::Parts(_, parts) => parts.iter().any(is_lent),
        _ => matches!(value, Value::Pointer(_, Memory { sharing: Sharing::Borrowed(_), .. })),
    }
}

impl Expander {
    /// `&memory`
    pub fn borrow(&mut self, kind: PointerKind, mut memory: Memory) -> Value {
        if !memory.ty.allows_races() && memory.sharing == Sharing::ByHandle {
            memory.sharing = Sharing::Borrowed(self.clock.now);
            self.note_plain_access(&memory);
        }
        Value::Pointer(kind, memory)
    }

    /// The native form accesses this memory with no care for other cores.
    pub fn note_plain_access(&mut self, memory: &Memory) {
        match self.space(memory) {
            Some(&Space::Buffer(number)) => self.borrowed_buffers.extend([number]),
            Some(space) if *space != Space::Lent => {}
            _ => {
                let buffers = (0..).zip(self.ir.kernel.signature.buffers());
                let written = buffers.filter(|(_, (_, buffer))| buffer.access == Access::Write);
                self.borrowed_buffers.extend(written.map(|(number, _)| number));
            }
        }
    }

    /// `slot` is given a pointer to `target`. That may be on one path of several, so it replaces only a
    /// reference that was stored before the last barrier or loop, as when that is taken again.
    pub fn note_stored(&mut self, slot: &Memory, target: &Memory) {
        let Some(key) = slot.address.known_region().map(|region| (region, slot.address.offset)) else {
            return;
        };
        let now = self.clock.epoch;
        let earlier = self.clock.stored.remove(&key).filter(|&(_, stored)| stored == now).map(|it| it.0);
        let new = if let Sharing::Borrowed(taken) = target.sharing { Some(taken) } else { None };
        self.clock.stored.extend(earlier.into_iter().chain(new).min().map(|taken| (key, (taken, now))));
    }

    /// How the pointer in `slot` reaches its target.
    pub fn stored_sharing(&self, slot: &Memory, kind: PointerKind) -> Sharing {
        let Address { terms, offset, .. } = &slot.address;
        let last = if terms.is_empty() { *offset } else { u64::MAX };
        let oldest =
            |region| self.clock.stored.range((region, *offset)..=(region, last)).map(|(_, it)| it.0).min();
        match slot.address.known_region().and_then(oldest) {
            _ if kind == PointerKind::Shared => Sharing::ByHandle,
            Some(taken) => Sharing::Borrowed(taken),
            None => Sharing::Unshared,
        }
    }

    pub fn note_use(&mut self, memory: &Memory) -> Flow<()> {
        self.note_possible_use(memory.sharing);
        let Sharing::Borrowed(taken) = memory.sharing else { return Ok(()) };
        self.clock.oldest_in_loop = Some(self.clock.oldest_in_loop.map_or(taken, |oldest| oldest.min(taken)));
        if taken < self.clock.last_barrier { self.refuse(ACROSS_BARRIER) } else { Ok(()) }
    }

    pub fn note_barrier(&mut self) -> Flow<()> {
        self.require_inlining()?;
        self.clock.now += 1;
        (self.clock.last_barrier, self.clock.epoch) = (self.clock.now, self.clock.now);
        if self.clock.lending_calls > 0 { self.refuse(ACROSS_BARRIER) } else { Ok(()) }
    }

    /// In a loop, a use before the barrier also comes after it.
    pub fn watching_loop<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.clock.now += 1;
        self.clock.epoch = self.clock.now;
        let (entered, outer) = (self.clock.now, self.clock.oldest_in_loop.take());
        let result = self.watching_trips(body);
        let oldest = self.clock.oldest_in_loop;
        if self.clock.last_barrier > entered && oldest.is_some_and(|taken| taken < entered) {
            return self.refuse(ACROSS_BARRIER);
        }
        self.clock.oldest_in_loop = oldest.into_iter().chain(outer).min();
        result
    }
}
