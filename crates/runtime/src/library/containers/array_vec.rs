//! A vector that belongs to one thread.

use std::ops::{Deref, DerefMut};
use std::{fmt, slice};

use crate::{DeviceType, device};

/// A vector with room for `N` items, which takes no allocation. It dereferences to a slice.
///
/// It is plain data: a local, or a field of a stored struct that one thread writes. Where several threads
/// push, use an [`AtomicVec`](crate::AtomicVec).
///
/// ```
/// use isokern::prelude::*;
///
/// let mut near = ArrayVec::<u32, 2>::new();
/// near.push(7);
/// near.push(3);
/// assert_eq!(near.try_push(9), Err(9));
/// near.sort();
/// assert_eq!(near[..], [3, 7]);
/// ```
#[doc(alias = "VecArray")]
#[device]
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct ArrayVec<T, const N: usize> {
    len: u32,
    items: [T; N],
}

#[device(__builtin)]
impl<T: Copy, const N: usize> ArrayVec<T, N> {
    /// An empty vector.
    pub fn new() -> Self
    where
        T: Default,
    {
        Self { len: 0, items: [T::default(); N] }
    }

    /// Whether it holds `N` items.
    pub fn is_full(&self) -> bool {
        self.len as usize >= N
    }

    /// Adds an item at the end.
    ///
    /// # Panics
    /// If it is full.
    pub fn push(&mut self, item: T) {
        let len = self.len as usize;
        assert!(len < N, "a vector needs room for {} items, and has room for {}", len + 1, N);
        self.items[len] = item;
        self.len += 1;
    }

    /// Adds an item at the end, if there is room.
    ///
    /// # Errors
    /// The item, if the vector is full.
    pub fn try_push(&mut self, item: T) -> Result<(), T> {
        if self.is_full() {
            return Err(item);
        }
        self.push(item);
        Ok(())
    }

    /// Takes the last item, if there is one.
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len as usize])
    }

    /// Adds an item at `index`, and moves the later ones up.
    ///
    /// # Panics
    /// If it is full, or `index` is greater than the length.
    pub fn insert(&mut self, index: usize, item: T) {
        let len = self.len as usize;
        assert!(index <= len, "cannot insert at {index} in a vector of {len}");
        self.push(item);
        for i in (index..len).rev() {
            self.items[i + 1] = self.items[i];
        }
        self.items[index] = item;
    }

    /// Takes the item at `index`, and moves the later ones down.
    ///
    /// # Panics
    /// If there is none.
    pub fn remove(&mut self, index: usize) -> T {
        let len = self.len as usize;
        assert!(index < len, "cannot remove item {index} of a vector of {len}");
        let item = self.items[index];
        for i in index + 1..len {
            self.items[i - 1] = self.items[i];
        }
        self.len -= 1;
        item
    }

    /// Keeps at most the first `len` items.
    pub fn truncate(&mut self, len: usize) {
        self.len = len.min(self.len as usize) as u32;
    }

    /// Empties it.
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

#[device(__builtin)]
impl<T: Copy + Default, const N: usize> Default for ArrayVec<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

#[device(__builtin)]
impl<T, const N: usize> Deref for ArrayVec<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.len as usize]
    }
}

#[device(__builtin)]
impl<T, const N: usize> DerefMut for ArrayVec<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len as usize]
    }
}

#[device(__builtin)]
impl<'a, T, const N: usize> IntoIterator for &'a ArrayVec<T, N> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> slice::Iter<'a, T> {
        self.items[..self.len as usize].iter()
    }
}

#[device(__builtin)]
impl<T: PartialEq, const N: usize> PartialEq for ArrayVec<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.starts_with(other)
    }
}

impl<T: fmt::Debug, const N: usize> fmt::Debug for ArrayVec<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.items.iter().take(self.len as usize)).finish()
    }
}
