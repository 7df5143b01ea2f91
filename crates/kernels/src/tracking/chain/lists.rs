//! Lists whose order does not depend on that in which threads run, since one thread writes each.
//!
//! A kernel runs twice: to count, and to write. So its buffer has just the size that it needs.

use isokern::prelude::*;
use isokern::{Error, Reason, Result};

use crate::primitives::{ListBuffer, ListsMut};

/// The most bytes of one buffer. A batch that needs more is split.
const MAX_BYTES: u64 = 1 << 30;

/// The most steps of one thread's search. It bounds the time that a pile of hits in one place takes.
pub const MAX_SEARCH: usize = 8192;

/// Launches a kernel that uses a [`Writer`] twice: with no room for items, and then with enough.
pub fn build<T: DeviceType>(
    stream: &Stream,
    keys: usize,
    what: &str,
    launch: impl Fn(Grid, &mut ListBuffer<T>) -> Result<()>,
) -> Result<ListBuffer<T>> {
    let mut lists = ListBuffer::new(stream, keys, 0)?;
    launch(Grid::covering(keys), &mut lists)?;
    make_room(stream, &mut lists, what)?;
    if lists.capacity() > 0 {
        launch(Grid::covering(keys), &mut lists)?;
    }
    lists.mark_finished()?;
    Ok(lists)
}

/// Waits for the number of items that have been counted.
pub fn make_room<T: DeviceType>(stream: &Stream, lists: &mut ListBuffer<T>, what: &str) -> Result<()> {
    lists.scan(stream)?;
    lists.resize(stream, fitting::<T>(stream, lists.needed()?, what)?)
}

/// Gives `count`, if a buffer may have so many elements.
pub fn fitting<T>(stream: &Stream, count: usize, what: &str) -> Result<usize> {
    // Columns need a little room between them.
    let limit = (stream.device().info().limits.buffer_bytes - 1024).min(MAX_BYTES) / size_of::<T>() as u64;
    if count as u64 > limit {
        let message = format!("there are at least {count} {what}, and a buffer holds {limit}");
        return Err(Error::new(Reason::OutOfMemory, message).logged());
    }
    Ok(count)
}

/// Counts one list's items or, once there is room for them, writes them.
#[device]
pub struct Writer<'a, T> {
    lists: ListsMut<'a, T>,
    key: usize,
    len: usize,
}

#[device]
impl<'a, T: DeviceType> Writer<'a, T> {
    pub fn new(lists: ListsMut<'a, T>, key: usize) -> Self {
        Self { lists, key, len: 0 }
    }

    /// Whether this is the writing pass and the list was counted as empty, so that the thread can stop.
    pub fn is_needless(&self) -> bool {
        self.lists.is_scanned() && self.lists.range(self.key).is_empty()
    }

    pub fn push(&mut self, item: T) {
        if self.lists.is_scanned() {
            self.lists.get_mut(self.key)[self.len] = item;
        }
        self.len += 1;
    }

    pub fn finish(self) {
        if self.lists.is_scanned() {
            assert!(self.len == self.lists.range(self.key).len(), "a list differs from its count");
        } else if self.len > 0 {
            self.lists.count_many(self.key, self.len as u32);
        }
    }
}
