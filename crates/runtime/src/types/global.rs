//! A buffer that a kernel writes.

use std::cell::UnsafeCell;
use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomPinned;
use std::ops::{Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::Arc;
use std::{ptr, slice};

use isokern_compiler::syntax::Type;

use crate::reflect::{Pointee, Reflect, Scalars, Source};

/// Elements that every thread of a launch may write. A kernel takes it as `&mut Global<T>`.
///
/// Index it as a slice. Two threads must not touch one element, unless both only read it or a
/// barrier lies between them; the `check` device finds those that do.
///
/// ```
/// use isokern::prelude::*;
///
/// #[device]
/// fn set_ends(row: &mut View<u32>) {
///     let last = row.len() - 1;
///     (row[0], row[last]) = (1, 1);
/// }
///
/// let mut on_host = [0; 3];
/// set_ends(Global::from_mut(&mut on_host));
/// assert_eq!(on_host, [1, 0, 1]);
/// ```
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

    /// The first element, if there is one.
    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    /// The last element, if there is one.
    pub fn last(&self) -> Option<&T> {
        self.iter().next_back()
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
        Iter(self.elements.iter())
    }

    /// Mutable references to the elements.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        IterMut(self.elements.iter())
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

    /// Sets the elements to those of a slice.
    ///
    /// # Panics
    /// As a slice does, unless the lengths are equal.
    pub fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        assert_eq!(source.len(), self.len(), "the source and the destination differ in length");
        self.iter_mut().zip(source).for_each(|(element, &value)| *element = value);
    }
}

macro_rules! iterators {
    ($($(#[$doc:meta])* $name:ident: $($mutability:ident)?;)*) => {$(
        $(#[$doc])*
        pub struct $name<'a, T>(slice::Iter<'a, UnsafeCell<T>>);

        impl<'a, T> $name<'a, T> {
            #[inline(always)]
            #[allow(clippy::mut_from_ref)]
            fn element(cell: &'a UnsafeCell<T>) -> &'a $($mutability)? T {
                // SAFETY: The iterator borrows its `Global` in this way, and gives each cell once.
                unsafe { &$($mutability)? *cell.get() }
            }
        }

        impl<'a, T> Iterator for $name<'a, T> {
            type Item = &'a $($mutability)? T;

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                self.0.next().map(Self::element)
            }

            #[inline]
            fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
                self.0.nth(skipped).map(Self::element)
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl<T> DoubleEndedIterator for $name<'_, T> {
            #[inline]
            fn next_back(&mut self) -> Option<Self::Item> {
                self.0.next_back().map(Self::element)
            }
        }

        impl<T> ExactSizeIterator for $name<'_, T> {}

        impl<T> FusedIterator for $name<'_, T> {}
    )*};
}

iterators! {
    /// What [`Global::iter`] gives.
    Iter: ;
    /// What [`Global::iter_mut`] gives. It is not `Clone`, which would alias the elements.
    IterMut: mut;
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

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
