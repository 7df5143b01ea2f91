//! How the compiler learns about Rust types, constants and callees.

pub mod bits;
pub(crate) mod cloning;
pub mod compound;
pub(crate) mod defaults;
pub mod host_function;
pub mod implicit;
mod named;
pub mod namesake;
pub mod overload;
pub mod question;
pub mod slot;
pub(crate) mod standard;
mod wrappers;

use std::ptr;

use isokern_compiler::ir::Scalar;
use isokern_compiler::syntax::Type;

pub type Scalars = Vec<u64>;

/// A type that kernels can hold.
///
/// # Safety
/// Inside a launch, dropping a value has no effect, so it may be copied bit by bit. If `__NUMBER`
/// is set, the type is that primitive or a reference to it. `cpu`'s proofs rest on `__HAS_PLAIN_DEFAULT`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    label = "not a type for kernels",
    note = "put `#[derive(DeviceType)]` or `#[device]` on a struct or an enum of your own",
    note = "a kernel has no heap and no function pointers, and a function that it passes needs `#[device]`"
)]
pub unsafe trait Reflect: Sized {
    #[doc(hidden)]
    const __NUMBER: Option<Scalar> = None;

    /// For `u128`, `i128` and references to them: whether it is signed.
    #[doc(hidden)]
    const __WIDE: Option<bool> = None;

    /// Whether it has no values, so that `__rebuild` must not be called.
    #[doc(hidden)]
    const __IS_EMPTY: bool = false;

    /// Whether its `Default`, if it has one, is known to give one value and do nothing else.
    #[doc(hidden)]
    const __HAS_PLAIN_DEFAULT: bool = false;

    #[doc(hidden)]
    fn __ty() -> Type;

    /// Appends the value's scalars, as [`Data`](isokern_compiler::syntax::Data) wants them.
    #[doc(hidden)]
    fn __flatten(this: &Self, scalars: &mut Scalars);

    /// Builds a value from the scalars of every field, those of all variants included.
    #[doc(hidden)]
    fn __rebuild(source: &mut Source<'_>) -> Self;

    /// The bits of a number, extended by its signedness.
    #[doc(hidden)]
    fn __bits(_: &Self) -> u64 {
        0
    }

    /// The upper half of a 128-bit integer, whose `__bits` are the lower.
    #[doc(hidden)]
    fn __high_bits(_: &Self) -> u64 {
        0
    }

    /// Copies a value that other threads may be accessing, one relaxed atomic for each scalar.
    ///
    /// # Safety
    /// Both pointers are aligned and valid, and `from` points to a value.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn __copy_relaxed(from: *const Self, to: *mut Self) {
        // SAFETY: A type that keeps this default is never in a buffer, so no other thread has it.
        unsafe { ptr::copy_nonoverlapping(from, to, 1) }
    }
}

/// What a reference in a kernel can point to.
#[diagnostic::on_unimplemented(message = "a kernel cannot hold a reference to `{Self}`")]
pub trait Pointee {
    const NUMBER: Option<Scalar> = None;
    const WIDE: Option<bool> = None;

    fn high_bits(&self) -> u64 {
        0
    }

    fn bits(&self) -> u64 {
        0
    }
    fn ty() -> Type;
    fn flatten(&self, scalars: &mut Scalars);
    /// A value that lives as long as `source`.
    fn rebuild(source: &mut Source<'_>) -> *mut Self;
}

type Free = unsafe fn(*mut u8);

/// The scalars of a record that a thread sent, or stand-ins for the operands of an operator.
#[derive(Default)]
pub struct Source<'a> {
    record: Option<std::slice::Iter<'a, u64>>,
    /// What the rebuilt references point to, each with the function that frees it.
    kept: Vec<(*mut u8, Free)>,
    /// Whether a slice had more elements than it sent.
    pub(crate) is_cut: bool,
}

impl<'a> Source<'a> {
    pub(crate) fn record(scalars: &'a [u64]) -> Self {
        Self { record: Some(scalars.iter()), kept: Vec::new(), is_cut: false }
    }

    /// Stand-ins are zero, `true`, `Some` and `Ordering::Equal`, so that a comparison of two of
    /// them reaches every field.
    pub(crate) fn next(&mut self, ty: Scalar) -> u64 {
        let stand_in = u64::from(ty == Scalar::Bool);
        self.record.as_mut().and_then(Iterator::next).map_or(stand_in, |bits| *bits)
    }

    /// The length of the slice whose elements follow. A stand-in has one.
    pub(crate) fn next_length(&mut self) -> u64 {
        if self.record.is_none() {
            return 1;
        }
        let length = self.next(Scalar::U64);
        self.is_cut |= self.next(Scalar::Bool) != 0;
        // A kernel's stray write can damage a record.
        length.min(u16::MAX.into())
    }

    pub(crate) fn keep<T>(&mut self, value: T) -> *mut T {
        let pointer = Box::into_raw(Box::new(value));
        // SAFETY: `drop` calls this once, with the pointer of that box.
        self.kept.push((pointer.cast(), |pointer| drop(unsafe { Box::from_raw(pointer.cast::<T>()) })));
        pointer
    }
}

impl Drop for Source<'_> {
    fn drop(&mut self) {
        for (pointer, free) in self.kept.drain(..).rev() {
            // SAFETY: Each pointer is paired with the function that frees its box.
            unsafe { free(pointer) }
        }
    }
}
