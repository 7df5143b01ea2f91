//! A buffer that a kernel writes.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomPinned;
use std::ops::{Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::ptr;
use std::sync::Arc;

use isokern_compiler::syntax::Type;

use crate::reflect::{Pointee, Reflect, Scalars, Source};

/// Elements that every thread of a launch may write. A kernel takes it as `&mut Global<T>`.
///
/// Index it as a slice. Two threads must not touch one element, unless both only read it or a
/// barrier lies between them; the `check` device finds those that do.
#[doc(alias("GPUglobal", "GPUglobalref", "GPUrestrict"))]
#[repr(C)]
pub struct Global<T> {
    /// Every thread has a `&mut` to the same elements. rustc does not take a `&mut` to a pinned
    /// type to be unique, nor a `&` to cells to be constant.
    aliased: PhantomPinned,
    elements: [UnsafeCell<T>],
}

/// A range of a [`Global`], or of a [`Shared`](crate::Shared) array: `&mut tile[8..16]`.
pub type View<T> = Global<T>;

impl<T> Global<T> {
    #[inline(always)]
    pub(crate) fn from_raw(start: *mut T, length: usize) -> *mut Self {
        ptr::slice_from_raw_parts_mut(start, length) as *mut Self
    }

    /// Lends a host slice to a device function, as a unit test does.
    pub fn from_mut(elements: &mut [T]) -> &mut Self {
        // SAFETY: The layouts agree, and the result borrows the slice.
        unsafe { &mut *Self::from_raw(elements.as_mut_ptr(), elements.len()) }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// The element at `index`, if there is one.
    pub fn get(&self, index: usize) -> Option<&T> {
        (index < self.len()).then(|| &self[index])
    }

    /// The element at `index`, if there is one.
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        (index < self.len()).then(|| &mut self[index])
    }

    /// The element at `index`, without a check.
    ///
    /// # Safety
    /// `index` is less than the length.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self, index: usize) -> &T {
        // SAFETY: The caller vouches for the index.
        unsafe { &*self.elements.get_unchecked(index).get() }
    }

    /// The element at `index`, without a check.
    ///
    /// # Safety
    /// `index` is less than the length.
    #[inline(always)]
    pub unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: The caller vouches for the index.
        unsafe { &mut *self.elements.get_unchecked(index).get() }
    }

    /// References to the elements.
    pub fn iter(&self) -> Iter<'_, T> {
        // SAFETY: The references borrow `self`.
        self.elements.iter().map(|cell| unsafe { &*cell.get() })
    }

    /// Mutable references to the elements.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        // SAFETY: The references borrow `self` mutably, and each is to another element.
        self.elements.iter().map(|cell| unsafe { &mut *cell.get() })
    }

    /// Exchanges two elements.
    pub fn swap(&mut self, a: usize, b: usize) {
        // SAFETY: Both are elements, and `self` is borrowed mutably.
        unsafe { ptr::swap(self.elements[a].get(), self.elements[b].get()) }
    }

    /// Sets every element.
    pub fn fill(&mut self, value: T)
    where
        T: Copy,
    {
        self.iter_mut().for_each(|element| *element = value);
    }
}

type Cells<'a, T> = std::slice::Iter<'a, UnsafeCell<T>>;
pub(crate) type Iter<'a, T> = std::iter::Map<Cells<'a, T>, fn(&'a UnsafeCell<T>) -> &'a T>;
pub(crate) type IterMut<'a, T> = std::iter::Map<Cells<'a, T>, fn(&'a UnsafeCell<T>) -> &'a mut T>;

impl<'a, T> IntoIterator for &'a Global<T> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Global<T> {
    type Item = &'a mut T;
    type IntoIter = IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T> Index<usize> for Global<T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        // SAFETY: The reference borrows `self`.
        unsafe { &*self.elements[index].get() }
    }
}

impl<T> IndexMut<usize> for Global<T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: The reference borrows `self` mutably.
        unsafe { &mut *self.elements[index].get() }
    }
}

macro_rules! ranges {
    ($($range:ty),*) => {$(
        impl<T> Index<$range> for Global<T> {
            type Output = Self;

            #[inline(always)]
            #[track_caller]
            fn index(&self, range: $range) -> &Self {
                // SAFETY: `Global` is its cells, and the reference borrows `self`.
                unsafe { &*(ptr::from_ref(&self.elements[range]) as *const Self) }
            }
        }

        impl<T> IndexMut<$range> for Global<T> {
            #[inline(always)]
            #[track_caller]
            fn index_mut(&mut self, range: $range) -> &mut Self {
                let cells = &self.elements[range];
                // SAFETY: The reference borrows `self` mutably.
                unsafe { &mut *Self::from_raw(UnsafeCell::raw_get(cells.as_ptr()), cells.len()) }
            }
        }
    )*};
}

ranges!(
    Range<usize>,
    RangeInclusive<usize>,
    RangeFrom<usize>,
    RangeTo<usize>,
    RangeToInclusive<usize>,
    RangeFull
);

impl<T: fmt::Debug> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<T: Reflect> Pointee for Global<T> {
    fn ty() -> Type {
        Type::View(Arc::new(T::__ty()))
    }

    /// No constant is a `Global`.
    fn flatten(&self, _: &mut Scalars) {}

    fn rebuild(source: &mut Source<'_>) -> *mut Self {
        <[T]>::rebuild(source) as *mut Self
    }
}
