//! An array inside a struct that many threads write at once.

use std::cell::UnsafeCell;
use std::marker::PhantomPinned;

use isokern_compiler::syntax::{Intrinsic, Twin, Type};

use super::{Element, Flaw, Global, Storable};
use crate::device;
use crate::reflect::{Reflect, Scalars, Source};

/// An array that is only reached as a [`Global`], whose accesses allow for races.
///
/// So a reference to a struct of these and atomics is no plain reference: it may live across a barrier, and
/// `cpu` lets all its cores have one. It must lie beside an atomic, by which the compiler notices a move.
#[repr(transparent)]
pub struct Cells<T, const N: usize>(UnsafeCell<[T; N]>, PhantomPinned);

// SAFETY: A `&Cells` only reads.
unsafe impl<T: Sync, const N: usize> Sync for Cells<T, N> {}

impl<T, const N: usize> Cells<T, N> {
    fn array(&self) -> &[T; N] {
        // SAFETY: Only the host calls this, where nothing writes while `self` is borrowed.
        unsafe { &*self.0.get() }
    }
}

#[device(__builtin)]
impl<T, const N: usize> Cells<T, N> {
    #[twin(Twin::Newtype(Self::__ty()))]
    pub fn new(elements: [T; N]) -> Self {
        Self(UnsafeCell::new(elements), PhantomPinned)
    }

    #[twin(Intrinsic::View)]
    pub fn view(&self) -> &Global<T> {
        // SAFETY: The array has `N` elements, and the reference borrows `self`.
        unsafe { &*Global::from_raw(self.0.get().cast(), N) }
    }

    #[twin(Intrinsic::View)]
    pub fn view_mut(&mut self) -> &mut Global<T> {
        // SAFETY: As for `view`, mutably.
        unsafe { &mut *Global::from_raw(self.0.get().cast(), N) }
    }
}

// SAFETY: Its elements can be copied.
unsafe impl<T: Reflect, const N: usize> Reflect for Cells<T, N> {
    fn __ty() -> Type {
        Type::cells(<[T; N]>::__ty())
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        Reflect::__flatten(this.array(), scalars);
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        Self::new(Reflect::__rebuild(source))
    }

    #[inline(always)]
    unsafe fn __copy_relaxed(from: *const Self, to: *mut Self) {
        // SAFETY: It is a transparent array, and the caller vouches for the pointers.
        unsafe { <[T; N]>::__copy_relaxed(from.cast(), to.cast()) }
    }
}

// SAFETY: It is a transparent array.
unsafe impl<T: Storable, const N: usize> Storable for Cells<T, N> {
    #[inline]
    fn write_bytes(&self, bytes: &mut [u8]) {
        self.array().write_bytes(bytes);
    }
}

// SAFETY: As above.
unsafe impl<T: Element, const N: usize> Element for Cells<T, N> {
    const IS_PLAIN: bool = T::IS_PLAIN;

    #[inline]
    fn validate(bytes: &[u8]) -> Result<(), Flaw> {
        <[T; N]>::validate(bytes)
    }
}
