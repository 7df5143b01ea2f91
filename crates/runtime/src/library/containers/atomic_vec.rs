//! A vector that many threads push to, and the counting that it shares with the one for a whole device.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::types::{Cells, Flaw, Iter};
use crate::{Atomic, DeviceType, View, device};

/// Where a count of pushes stays, so that it never wraps round to a slot that is taken.
pub const MOST_COUNTED: u32 = 1 << 31;

/// Counts a push, and gives its slot if there is room.
#[device(__builtin)]
pub fn claim(pushes: &Atomic<u32>, capacity: usize) -> Option<usize> {
    let slot = pushes.fetch_add(1);
    if (slot as usize) < capacity {
        return Some(slot as usize);
    }
    if slot >= MOST_COUNTED {
        pushes.store(MOST_COUNTED);
    }
    None
}

/// The length of a vector after so many pushes. One that has lost items has none.
#[device(__builtin)]
pub fn length(pushes: u32, capacity: usize) -> usize {
    assert!(
        pushes as usize <= capacity,
        "a vector needs room for {pushes} items, and has room for {capacity}"
    );
    pushes as usize
}

/// A vector with room for `N` items that threads push to together: in shared memory, as an element of a
/// buffer, or as a field of one.
///
/// It dereferences to a [`View`] of its items, in no particular order. Read them after a barrier, or in a
/// later launch. If more were pushed than fit, reading faults and a download fails. Both say how much room was needed.
///
/// Zeros are an empty vector. In shared memory, [`clear`](Self::clear) it first.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel]
/// fn list_neighbours(edges: &[[u32; 2]], neighbours: &mut Global<AtomicVec<u32, 4>>) {
///     let [from, to] = edges[get_global_id(0)];
///     neighbours[from as usize].push(to);
/// }
///
/// let device = Device::from_env()?;
/// let (edges, mut neighbours) = (device.upload(&[[0, 1], [1, 2], [0, 2]])?, device.zeros(3)?);
/// list_neighbours::launch(&device, Grid::new(1, 3), &edges, &mut neighbours)?;
/// assert!(neighbours.to_vec()?.iter().map(|list| list.len()).eq([2, 1, 0]));
/// # Ok::<(), isokern::Error>(())
/// ```
#[doc(alias = "VecArray")]
#[derive(DeviceType)]
#[repr(C)]
pub struct AtomicVec<T, const N: usize> {
    pushes: Atomic<u32>,
    items: Cells<T, N>,
}

impl<T, const N: usize> AtomicVec<T, N> {
    /// The derive calls it, in place of `NoOwnFlaw`'s.
    fn __own_flaw(bytes: &[u8]) -> Option<Flaw> {
        let needed = u32::from_ne_bytes(bytes.as_chunks().0[0]);
        (needed as usize > N).then_some(Flaw::Overflow { needed, capacity: N })
    }
}

#[device(__builtin)]
impl<T: Copy, const N: usize> AtomicVec<T, N> {
    /// An empty vector.
    pub fn new() -> Self
    where
        T: Default,
    {
        Self { pushes: Atomic::new(0), items: Cells::new([T::default(); N]) }
    }

    /// Adds an item, and gives its index. If the vector is full, it only counts the item.
    pub fn push(&mut self, item: T) -> Option<usize> {
        let (slot, items) = (claim(&self.pushes, N)?, self.items.view_mut());
        items[slot] = item;
        Some(slot)
    }

    /// How many items were pushed, those that did not fit included.
    pub fn needed(&self) -> usize {
        self.pushes.load() as usize
    }

    /// Keeps at most the first `len` items, and forgets any that did not fit, so that it can be read.
    pub fn truncate(&mut self, len: usize) {
        self.pushes.fetch_min(len.min(N) as u32);
    }

    /// Empties it.
    pub fn clear(&mut self) {
        self.pushes.store(0);
    }
}

#[device(__builtin)]
impl<T: Copy + Default, const N: usize> Default for AtomicVec<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

#[device(__builtin)]
impl<T, const N: usize> Deref for AtomicVec<T, N> {
    type Target = View<T>;

    fn deref(&self) -> &View<T> {
        let items = self.items.view();
        &items[..length(self.pushes.load(), N)]
    }
}

#[device(__builtin)]
impl<T, const N: usize> DerefMut for AtomicVec<T, N> {
    fn deref_mut(&mut self) -> &mut View<T> {
        let items = self.items.view_mut();
        &mut items[..length(self.pushes.load(), N)]
    }
}

#[device(__builtin)]
impl<'a, T, const N: usize> IntoIterator for &'a AtomicVec<T, N> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

/// The items that fit.
impl<T: fmt::Debug, const N: usize> fmt::Debug for AtomicVec<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.items.view().iter().take(self.pushes.load() as usize)).finish()
    }
}
