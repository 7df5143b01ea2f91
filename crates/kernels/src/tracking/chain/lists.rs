//! Lists of varying length, stored end to end in one buffer, as in a compressed sparse row matrix.
//!
//! A kernel runs twice: to count, and to write. So its buffer has just the size that it needs, and the order
//! of its contents does not depend on the order in which threads run.

use isokern::prelude::*;
use isokern::{Error, Reason, Result};

use crate::primitives::{SaturatingSum, exclusive_scan};

/// The most bytes of one buffer. A batch that needs more is split.
const MAX_BYTES: u64 = 1 << 30;

/// The most steps of one thread's search. It bounds the time that a pile of hits in one place takes.
pub const MAX_SEARCH: usize = 8192;

pub struct Lists<T> {
    /// List `i` is `items[starts[i]..starts[i + 1]]`.
    pub starts: Buffer<u32>,
    pub items: Buffer<T>,
}

/// A zero for each list, and a spare one that becomes the end of the last.
pub fn counters(stream: &Stream, lists: usize) -> Result<Buffer<u32>> {
    stream.zeros(lists + 1)
}

impl<T: DeviceType> Lists<T> {
    /// Launches a kernel that uses a [`Writer`] twice: with no room for items, and then with enough.
    pub fn build(
        stream: &Stream,
        lists: usize,
        what: &str,
        launch: impl Fn(&mut Buffer<u32>, &mut Buffer<T>) -> Result<()>,
    ) -> Result<Self> {
        let mut lengths = counters(stream, lists)?;
        launch(&mut lengths, &mut stream.uninit(0)?)?;
        let mut built = Self::with_lengths(stream, &lengths, what)?;
        if !built.items.is_empty() {
            launch(&mut built.starts, &mut built.items)?;
        }
        Ok(built)
    }

    /// Makes room for lists of the lengths in some [`counters`].
    pub fn with_lengths(stream: &Stream, lengths: &Buffer<u32>, what: &str) -> Result<Self> {
        let mut starts = stream.uninit(lengths.len())?;
        exclusive_scan(stream, lengths, &mut starts, SaturatingSum)?;
        let total = starts.slice(lengths.len() - 1..)?.to_vec()?[0] as usize;
        Ok(Self { starts, items: allocate(stream, total, what)? })
    }
}

pub fn allocate<T: DeviceType>(stream: &Stream, count: usize, what: &str) -> Result<Buffer<T>> {
    let limit = stream.device().info().limits.buffer_bytes.min(MAX_BYTES) / size_of::<T>() as u64;
    if count as u64 > limit {
        let message = format!("there are at least {count} {what}, and a buffer holds {limit}");
        return Err(Error::new(Reason::OutOfMemory, message).logged());
    }
    stream.uninit(count)
}

/// The positions of one list's items.
#[device]
pub fn list(starts: &[u32], index: usize) -> std::ops::Range<usize> {
    starts[index] as usize..starts[index + 1] as usize
}

/// Counts one list's items or, once there is room for them, writes them.
#[device]
pub struct Writer<'a, T> {
    starts: &'a mut Global<u32>,
    items: &'a mut Global<T>,
    index: usize,
    next: usize,
}

#[device]
impl<'a, T: DeviceType> Writer<'a, T> {
    pub fn new(starts: &'a mut Global<u32>, items: &'a mut Global<T>, index: usize) -> Self {
        let next = starts[index] as usize;
        Self { starts, items, index, next }
    }

    /// Whether this is the writing pass and the list was counted as empty, so that the thread can stop.
    pub fn is_needless(&self) -> bool {
        !self.items.is_empty() && self.starts[self.index + 1] as usize == self.next
    }

    pub fn push(&mut self, item: T) {
        if !self.items.is_empty() {
            self.items[self.next] = item;
        }
        self.next += 1;
    }

    pub fn finish(self) {
        if self.items.is_empty() {
            self.starts[self.index] = self.next as u32;
        } else {
            assert!(self.next == self.starts[self.index + 1] as usize, "a list differs from its count");
        }
    }
}
