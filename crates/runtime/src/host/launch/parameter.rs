//! Which of the host's values can be passed for a struct of buffers, and for each of its fields.
//!
//! Lifetimes play no part in this, so every kernel-side type here has `'static` for them.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::argument::{Arguments, Erased};
use crate::host::memory::block::Access;
use crate::{
    Atomic, AtomicNumber, Buffer, BufferRange, BufferRangeMut, DeviceSlice, DeviceType, Element, Global,
};

/// A buffer as a kernel sees it, or a struct of those.
///
/// # Safety
/// `Mode` is [`Reads`] only if a kernel can write nothing through it.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is neither a buffer nor a struct of buffers",
    note = "a buffer is a `&[T]`, a `&mut Global<T>` or a `&[Atomic<T>]`",
    note = "a struct of buffers has `#[device(host = Name)]`, which declares the host's struct too"
)]
pub unsafe trait Parameter: 'static {
    /// The host's type that owns its memory.
    type Owner;
    /// Whether a kernel can write through it.
    type Mode: Mode;
}

/// What the host can pass for a `P`.
///
/// # Safety
/// It lends the fields of a `P` in their order. Whoever has it by `&mut` is alone in having those that are written.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be passed for a `{P}`",
    note = "a slice takes a `Buffer` of its element type, columns a `ColumnBuffer`, and `Appender` or `Appended` an `AppendBuffer`",
    note = "a buffer that the kernel may write is passed by value or as `&mut`, and so is a struct that holds one"
)]
pub unsafe trait Argument<P> {
    /// Adds those fields to the list.
    fn lend<'a>(&'a self, list: &mut Arguments<'a>);
}

/// Whether a launch must borrow an argument mutably.
pub trait Mode {
    /// Whether it is [`Writes`].
    const WRITES: bool;
    /// That of a struct with a field of each.
    type With<M: Mode>: Mode;
    /// What `launch` takes for a `P`.
    type Lent<'a, P: 'static>: Deref<Target = dyn Argument<P> + 'a>;
}

/// A shared borrow will do.
pub enum Reads {}

/// It takes a mutable borrow.
pub enum Writes {}

impl Mode for Reads {
    const WRITES: bool = false;
    type With<M: Mode> = M;
    type Lent<'a, P: 'static> = &'a (dyn Argument<P> + 'a);
}

impl Mode for Writes {
    const WRITES: bool = true;
    type With<M: Mode> = Self;
    type Lent<'a, P: 'static> = &'a mut (dyn Argument<P> + 'a);
}

/// Confirms what the macros take from the look of a type, behind which an alias may hide atomics.
pub fn has_mode<P: Parameter<Mode = M>, M>() {}

/// `T`. It lets the host's struct have type parameters that only its defaults mention.
pub type Mentioning<T, Others> = <PhantomData<Others> as Ignored<T>>::Instead;

pub trait Ignored<T> {
    type Instead;
}

impl<T, Others> Ignored<T> for PhantomData<Others> {
    type Instead = T;
}

macro_rules! buffers {
    ($($parameter:ty where T: $bound:path => $mode:ty, $access:ident from $($holder:ty),*;)*) => {$(
        // SAFETY: only a plain slice has `Reads`.
        unsafe impl<T: $bound> Parameter for $parameter {
            type Owner = Buffer<T>;
            type Mode = $mode;
        }

        // SAFETY: it is one buffer, and each type that lends it for writing dereferences mutably to it.
        $(unsafe impl<T: $bound> Argument<$parameter> for $holder {
            #[inline]
            fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
                list.push(Erased::buffer::<T>(self, Access::$access));
            }
        })*
    )*};
}

buffers! {
    &'static [T] where T: DeviceType => Reads, Read from DeviceSlice<T>, Buffer<T>, BufferRangeMut<'_, T>, BufferRange<'_, T>;
    &'static mut Global<T> where T: Element => Writes, Write from DeviceSlice<T>, Buffer<T>, BufferRangeMut<'_, T>;
    &'static [Atomic<T>] where T: AtomicNumber => Writes, Write from DeviceSlice<T>, Buffer<T>, BufferRangeMut<'_, T>;
}

macro_rules! pointers {
    ($($pointer:ty $(where $bound:path)?;)*) => {$(
        // SAFETY: a shared pointer lends only what is read.
        unsafe impl<P $(: $bound)?, A: Argument<P> + ?Sized> Argument<P> for $pointer {
            #[inline]
            fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
                A::lend(self, list);
            }
        }
    )*};
}

pointers! {
    &mut A;
    &A where ReadOnly;
    Arc<A> where ReadOnly;
}

#[diagnostic::on_unimplemented(
    message = "a kernel may write a `{Self}`, so the host passes it by value or as `&mut`",
    note = "a range from `slice` is only read: take it with `slice_mut`"
)]
pub trait ReadOnly {}

#[diagnostic::do_not_recommend]
impl<P: Parameter<Mode = Reads>> ReadOnly for P {}
