//! The methods of slices, arrays and `Global`.

use isokern_compiler::syntax::{Adapter, Intrinsic};

use super::functions::{clone_onto, clones_by_copying, duplicate};
use crate::native::access::InRange;
use crate::reflect::Reflect;
use crate::types::{Iter, IterMut};
use crate::{Global, device};

/// What slices and `Global` have in common, and then the rest.
macro_rules! elements {
    ($name:ident for $ty:ty, $iter:ty, $iter_mut:ty { $($rest:tt)* }) => {
        #[device(__extends = $name)]
        impl<T> $ty {
            #[twin(Intrinsic::Length)]
            fn len(&self) -> usize {
                self.len()
            }

            fn is_empty(&self) -> bool {
                self.len() == 0
            }

            #[twin(Intrinsic::Adapter(Adapter::Iter))]
            fn iter(&self) -> $iter {
                self.iter()
            }

            #[twin(Intrinsic::Adapter(Adapter::Iter))]
            fn iter_mut(&mut self) -> $iter_mut {
                self.iter_mut()
            }

            #[twin(Intrinsic::Element)]
            unsafe fn get_unchecked(&self, index: usize) -> &T {
                // SAFETY: The caller vouches for the index.
                &self[unsafe { InRange::unchecked(index) }]
            }

            #[twin(Intrinsic::Element)]
            unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T {
                // SAFETY: The caller vouches for the index.
                &mut self[unsafe { InRange::unchecked(index) }]
            }

            fn swap(&mut self, a: usize, b: usize) {
                (self[a], self[b]) = (self[b], self[a]);
            }

            fn first(&self) -> Option<&T> {
                self.get(0)
            }

            fn last(&self) -> Option<&T> {
                self.get(self.len() - 1)
            }

            fn copy_from_slice(&mut self, source: &[T])
            where
                T: Copy,
            {
                let (from, to) = (source.len(), self.len());
                assert!(from == to, "source slice length ({from}) does not match destination slice length ({to})");
                for i in 0..to {
                    self[i] = source[i];
                }
            }

            $($rest)*
        }
    };
}

elements!(GlobalMethods for Global<T>, Iter<'_, T>, IterMut<'_, T> {
    fn fill(&mut self, value: T)
    where
        T: Copy,
    {
        for i in 0..self.len() {
            self[i] = value;
        }
    }

    fn get(&self, index: usize) -> Option<&T> {
        if index < self.len() { Some(&self[index]) } else { None }
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        if index < self.len() { Some(&mut self[index]) } else { None }
    }
});

elements!(SliceMethods for [T], std::slice::Iter<'_, T>, std::slice::IterMut<'_, T> {
    fn get<I: Selection<T>>(&self, selection: I) -> Option<&I::Output> {
        if selection.fits(self.len()) { Some(selection.of(self)) } else { None }
    }

    fn get_mut<I: Selection<T>>(&mut self, selection: I) -> Option<&mut I::Output> {
        if selection.fits(self.len()) { Some(selection.of_mut(self)) } else { None }
    }

    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        for i in 0..self.len() {
            // std moves the value into the last element.
            self[i] = if clones_by_copying::<T>() || i + 1 == self.len() { duplicate(&value) } else { clone_onto(&value) };
        }
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len() - 1)
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        Some((self.first()?, &self[1..]))
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        Some((self.last()?, &self[..self.len() - 1]))
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }

    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        // The two halves do not overlap.
        let whole = duplicate(&self);
        (&mut whole[..middle], &mut self[middle..])
    }

    fn contains(&self, wanted: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| element == wanted)
    }

    fn starts_with(&self, start: &[T]) -> bool
    where
        T: PartialEq,
    {
        start.len() <= self.len() && start.iter().zip(self).all(|(a, b)| a == b)
    }

    fn ends_with(&self, end: &[T]) -> bool
    where
        T: PartialEq,
    {
        end.len() <= self.len() && self[self.len() - end.len()..].starts_with(end)
    }

    fn fill_with(&mut self, mut value: impl FnMut() -> T) {
        for i in 0..self.len() {
            self[i] = value();
        }
    }

    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        let (first, rest) = self.split_at_mut(self.len().min(1));
        Some((first.first_mut()?, rest))
    }

    fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> {
        if middle <= self.len() { Some(self.split_at(middle)) } else { None }
    }

    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        self.get(..N)?.try_into().ok()
    }

    fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        self[self.len().checked_sub(N)?..].first_chunk()
    }

    fn clone_from_slice(&mut self, source: &[T])
    where
        T: Clone,
    {
        assert!(source.len() == self.len(), "destination and source slices have different lengths");
        for i in 0..source.len() {
            self[i] = clone_onto(&source[i]);
        }
    }

    fn swap_with_slice(&mut self, other: &mut [T]) {
        assert!(other.len() == self.len(), "destination and source slices have different lengths");
        for i in 0..other.len() {
            std::mem::swap(&mut self[i], &mut other[i]);
        }
    }

    fn copy_within<R: Selection<T, Output = [T]>>(&mut self, source: R, to: usize)
    where
        T: Copy,
    {
        let (from, count) = (source.first(), source.of(self).len());
        assert!(to <= self.len() - count, "dest is out of bounds");
        // From the end that the elements move towards, so that none is overwritten before it is read.
        for step in 0..count {
            let i = if to < from { step } else { count - 1 - step };
            self[to + i] = self[from + i];
        }
    }

    fn reverse(&mut self) {
        for i in 0..self.len() / 2 {
            self.swap(i, self.len() - 1 - i);
        }
    }

    fn rotate_left(&mut self, count: usize) {
        self[..count].reverse();
        self[count..].reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, count: usize) {
        assert!(count <= self.len());
        self.reverse();
        self[..count].reverse();
        self[count..].reverse();
    }
});

/// What `get` takes.
pub trait Selects<T> {
    type Output: crate::reflect::Pointee + ?Sized;
}

#[device(__builtin)]
pub trait Selection<T>: Selects<T> {
    fn first(&self) -> usize;
    fn fits(&self, length: usize) -> bool;
    fn of(self, elements: &[T]) -> &Self::Output;
    fn of_mut(self, elements: &mut [T]) -> &mut Self::Output;
}

macro_rules! selections {
    ($($ty:ty => $output:ty, |$it:ident, $length:ident| $first:expr, $fits:expr;)*) => {$(
        impl<T: Reflect> Selects<T> for $ty {
            type Output = $output;
        }

        #[device(__builtin)]
        #[allow(unused_variables, reason = "some start at 0")]
        impl<T> Selection<T> for $ty {
            fn first(&self) -> usize {
                let $it = self;
                $first
            }

            fn fits(&self, $length: usize) -> bool {
                let $it = self;
                $fits
            }

            fn of(self, elements: &[T]) -> &$output {
                &elements[self]
            }

            fn of_mut(self, elements: &mut [T]) -> &mut $output {
                &mut elements[self]
            }
        }
    )*};
}

selections! {
    usize => T, |index, length| *index, *index < length;
    std::ops::Range<usize> => [T], |range, length| range.start, range.start <= range.end && range.end <= length;
    std::ops::RangeFrom<usize> => [T], |range, length| range.start, range.start <= length;
    std::ops::RangeTo<usize> => [T], |range, length| 0, range.end <= length;
    std::ops::RangeInclusive<usize> => [T], |range, length| *range.start(), *range.end() < length && *range.start() <= *range.end() + 1;
    std::ops::RangeToInclusive<usize> => [T], |range, length| 0, range.end < length;
    std::ops::RangeFull => [T], |_range, _length| 0, true;
}

#[device(__extends = ArrayMethods)]
impl<T, const N: usize> [T; N] {
    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    fn map<U>(self, mut transform: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|i| transform(self[i]))
    }
}

#[device(__extends = NestedSliceMethods)]
impl<T, const N: usize> [[T; N]] {
    #[twin(Intrinsic::Flatten)]
    fn as_flattened(&self) -> &[T] {
        self.as_flattened()
    }

    #[twin(Intrinsic::Flatten)]
    fn as_flattened_mut(&mut self) -> &mut [T] {
        self.as_flattened_mut()
    }
}
