//! The stream-ordered memory pool.
//!
//! A dropped buffer's block comes back at once, while work may still use it. The stream that had it
//! may take it again right away, since its later work runs later. Another stream takes it only when
//! it is idle, so that reuse never makes independent streams wait for each other.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use serde::Serialize;

use super::block::{Block, Extent};
use crate::backend::{ALIGNMENT, Context};
use crate::base::Lock;
use crate::base::log::{self, Topic};
use crate::base::refuse;
use crate::{DeviceInfo, Element, Reason, Result};

/// The pool holds at most this much, plus four times the most that was ever in use.
const SPARE_BYTES: u64 = 256 << 20;

/// How much memory a device's buffers take, in bytes, with each rounded up by at most an eighth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MemoryStats {
    /// What living buffers hold.
    pub in_use: u64,
    /// The most that was in use at once.
    pub peak: u64,
    /// What the driver has given: that in use, and that kept for reuse.
    pub reserved: u64,
    /// How often the driver has been asked for memory.
    pub driver_allocations: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::host) enum Kind {
    Device,
    Pinned,
}

pub(in crate::host) struct Pool {
    pub device_id: String,
    context: &'static dyn Context,
    kind: Kind,
    largest_block: u64,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// By size; the latest to come back is last.
    free: BTreeMap<u64, Vec<Block>>,
    stats: MemoryStats,
    /// Like the peak, but never reset.
    high_water: u64,
}

impl State {
    fn lend(&mut self, size: u64) {
        self.stats.in_use += size;
        self.stats.peak = self.stats.peak.max(self.stats.in_use);
        self.high_water = self.high_water.max(self.stats.in_use);
    }
}

/// Rounds up to one of eight sizes between each power of two and the next.
fn size_class(bytes: u64) -> u64 {
    let step = (1 << bytes.max(1).ilog2() >> 3).max(ALIGNMENT as u64);
    bytes.max(1).next_multiple_of(step)
}

impl Pool {
    pub fn new(context: &'static dyn Context, kind: Kind, info: &DeviceInfo) -> Arc<Self> {
        let (device_id, largest_block) = (info.id.clone(), info.limits.buffer_bytes & !3);
        Arc::new(Self { device_id, context, kind, largest_block, state: Lock::default() })
    }

    /// The size of `len` elements, if one buffer can hold them.
    pub fn size_of<T>(&self, len: usize) -> Result<u64> {
        if align_of::<T>() > ALIGNMENT {
            refuse!(InvalidArgument, "a buffer's elements can be aligned to at most {ALIGNMENT} bytes");
        }
        let bytes = len as u128 * size_of::<T>() as u128;
        if bytes > u128::from(self.largest_block) {
            refuse!(
                BufferTooLarge,
                "{len} elements of `{}` take {bytes} bytes of memory, and the limit for a buffer on `{}` is {}",
                std::any::type_name::<T>(),
                self.device_id,
                self.largest_block
            );
        }
        Ok(bytes as u64)
    }

    /// Room for `len` elements, and whether any bytes that it may hold are valid elements.
    pub fn take<T: Element>(self: &Arc<Self>, len: usize, timeline: u64) -> Result<(Extent, bool)> {
        let (extent, was_padded) = self.take_bytes(self.size_of::<T>(len)?, timeline, !T::IS_PLAIN)?;
        Ok((extent, T::IS_PLAIN && !was_padded))
    }

    /// Also tells whether the block has held padding before.
    pub fn take_bytes(self: &Arc<Self>, bytes: u64, timeline: u64, padded: bool) -> Result<(Extent, bool)> {
        let size = size_class(bytes).min(self.largest_block);
        let mut block = match self.reuse(size, timeline) {
            Some(block) => block,
            None => self.allocate(size, timeline)?,
        };
        block.home = timeline;
        let was_padded = block.has_held_padding;
        block.has_held_padding |= padded;
        Ok((Extent::new(block, self.clone(), bytes), was_padded))
    }

    fn reuse(&self, size: u64, timeline: u64) -> Option<Block> {
        let mut state = self.state.lock();
        let blocks = state.free.get_mut(&size)?;
        let own = blocks.iter().rposition(|block| block.home == timeline);
        let block = blocks.remove(own.or_else(|| blocks.iter().position(Block::is_idle))?);
        state.lend(size);
        Some(block)
    }

    fn allocate(&self, size: u64, timeline: u64) -> Result<Block> {
        let state = self.state.lock();
        let is_bloated = state.stats.reserved > 4 * state.high_water.max(size) + SPARE_BYTES;
        drop(state);
        if is_bloated {
            self.trim();
        }
        let memory = self.making_room(|| match self.kind {
            Kind::Device => self.context.allocate(size),
            Kind::Pinned => self.context.allocate_pinned(size),
        })?;
        log::event(Topic::CREATE, &self.device_id, None, |line| {
            line.field(if self.kind == Kind::Pinned { "pinned_bytes" } else { "bytes" }, size);
        });
        let mut state = self.state.lock();
        state.stats.reserved += size;
        state.stats.driver_allocations += 1;
        state.lend(size);
        Ok(Block::new(memory, size, timeline))
    }

    /// If `ask` finds no memory, the spare blocks may be all that is in its way: frees them, and asks again.
    pub fn making_room<T>(&self, mut ask: impl FnMut() -> Result<T>) -> Result<T> {
        match ask() {
            Err(error) if error.reason() == Reason::OutOfMemory => {
                self.trim();
                ask()
            }
            answer => answer,
        }
    }

    pub fn give_back(&self, block: Block) {
        if block.size > 0 {
            let mut state = self.state.lock();
            state.stats.in_use -= block.size;
            state.free.entry(block.size).or_default().push(block);
        }
    }

    pub fn trim(&self) {
        let mut state = self.state.lock();
        let free = mem::take(&mut state.free);
        state.stats.reserved = state.stats.in_use;
        // Freeing waits for work, which other threads need not do.
        drop(state);
        drop(free);
    }

    pub fn stats(&self) -> MemoryStats {
        self.state.lock().stats
    }

    pub fn reset_peak(&self) {
        let stats = &mut self.state.lock().stats;
        stats.peak = stats.in_use;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_class_wastes_at_most_an_eighth() {
        assert_eq!([0, 1, 256, 257].map(size_class), [256, 256, 256, 512]);
        for bytes in [4096, 4097, 1_000_000, (1 << 29) + 1, 1 << 40] {
            assert!((bytes..=bytes + bytes / 8).contains(&size_class(bytes)), "{bytes}");
        }
    }
}
