//! Puts a struct of buffers together from a launch's arguments.

use std::marker::PhantomData;
use std::{ptr, slice};

use super::arguments::Place;
use super::entry::assume_inside;
use crate::thread::context::Context;
use crate::{Global, Value};

/// The arguments that are yet to be taken.
pub struct Fields<'a>(slice::Iter<'a, Place>);

impl<'a> Fields<'a> {
    pub(super) fn new(places: &'a [Place]) -> Self {
        Self(places.iter())
    }

    pub(super) fn take<T>(&mut self) -> (*mut T, usize) {
        let &Place { start, length, .. } = self.0.next().expect("each field has an argument");
        (if length == 0 || size_of::<T>() == 0 { ptr::dangling_mut() } else { start.cast() }, length)
    }

    /// # Safety
    /// As for [`Unpack::unpack`].
    pub unsafe fn value<'b, T: Value>(&mut self) -> &'b T {
        // SAFETY: The caller's promise.
        unsafe { &*self.take().0 }
    }
}

/// A buffer as a kernel sees it, or a struct of those.
///
/// # Safety
/// Each thread may have a copy of its bits.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is neither a buffer nor a struct of buffers",
    note = "a buffer is a `&[T]`, a `&mut Global<T>` or a `&[Atomic<T>]`",
    note = "a struct of buffers has `#[device(host = Name)]`, which declares the host's struct too"
)]
pub unsafe trait Unpack: Sized {
    /// # Safety
    /// The next arguments are of this type, and the result does not outlive their launch.
    unsafe fn unpack(fields: &mut Fields<'_>) -> Self;

    /// Gives the length of each buffer.
    fn lengths(&self, visit: &mut impl FnMut(usize));
}

// SAFETY: It is `Copy`.
unsafe impl<T> Unpack for &[T] {
    unsafe fn unpack(fields: &mut Fields<'_>) -> Self {
        let (start, length) = fields.take();
        // SAFETY: The caller's promise.
        unsafe { slice::from_raw_parts(start, length) }
    }

    #[inline(always)]
    fn lengths(&self, visit: &mut impl FnMut(usize)) {
        visit(self.len());
    }
}

// SAFETY: A `&mut Global` need not be unique.
unsafe impl<T> Unpack for &mut Global<T> {
    unsafe fn unpack(fields: &mut Fields<'_>) -> Self {
        let (start, length) = fields.take();
        // SAFETY: The caller's promise.
        unsafe { &mut *Global::from_raw(start, length) }
    }

    #[inline(always)]
    fn lengths(&self, visit: &mut impl FnMut(usize)) {
        visit(self.len());
    }
}

/// The original, of which each thread gets a copy.
pub struct Unpacked<'a, P>(P, PhantomData<&'a [Place]>);

impl<'a, P: Unpack> Unpacked<'a, P> {
    /// # Safety
    /// The places start with those of a `P`.
    pub(super) unsafe fn new(places: &'a [Place]) -> Self {
        // SAFETY: The caller's promise; and the result borrows the arguments.
        Self(unsafe { P::unpack(&mut Fields::new(places)) }, PhantomData)
    }

    pub fn length(&self) -> usize {
        let mut shortest = usize::MAX;
        self.0.lengths(&mut |length| shortest = shortest.min(length));
        shortest
    }

    /// # Safety
    /// The result must not outlive the launch, and [`Threads::run`](super::entry::Threads::run) has been told its length.
    #[inline(always)]
    pub unsafe fn get(&self, context: impl Context) -> P {
        // SAFETY: `Unpack` allows the copy.
        let copy = unsafe { ptr::read(&self.0) };
        if context.is_inside() {
            // SAFETY: The caller's promise.
            copy.lengths(&mut |length| unsafe { assume_inside(length, context) });
        }
        copy
    }
}
