//! A number that threads update together.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomPinned;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use isokern_compiler::ir::{AtomicOp, BinaryOp, Constant, Scalar, eval};
use isokern_compiler::syntax::{Intrinsic, Twin, Type};

use super::{DeviceType, Element, Storable};
use crate::device;
use crate::reflect::bits::from_bits;
use crate::reflect::{Reflect, Scalars, Source};

/// A number that any thread may update, in a buffer (`&[Atomic<T>]`), in shared memory, or as a field of
/// a struct in either.
///
/// The methods are those of std's atomics, with relaxed ordering: use [`barrier!`](crate::barrier)
/// or [`fence!`](crate::fence) to order other accesses. The `fetch_` methods return the earlier value.
///
/// A kernel may make one, but a `static` or a `const` cannot hold one. A device without 64-bit atomics
/// refuses a launch that has them, with an error that names `atomic64`. On `wgpu`, every access to a buffer
/// of structs with atomics is atomic, and 32-bit atomics are slower in a struct that has a 64-bit one too.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel]
/// fn count_digits(digits: &[u8], counts: &[Atomic<u32>]) {
///     counts[digits[get_global_id(0)] as usize].fetch_add(1);
/// }
///
/// let device = Device::from_env()?;
/// let (digits, mut counts) = (device.upload(&[2, 0, 2, 2])?, device.zeros(3)?);
/// count_digits::launch(&device, Grid::new(1, 4), &digits, &mut counts)?;
/// assert_eq!(counts.to_vec()?, [1, 0, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[doc(alias = "GPUAtomic")]
#[repr(transparent)]
pub struct Atomic<T>(
    UnsafeCell<T>,
    /// Several threads may have a `&mut` to it, which rustc does not take to be unique for a pinned type.
    PhantomPinned,
);

mod sealed {
    pub trait Sealed {}
}

/// What an [`Atomic`] can hold: integers and floats of 32 or 64 bits.
pub trait AtomicNumber: DeviceType + PartialEq + sealed::Sealed {}

/// The integers among the [`AtomicNumber`]s.
pub trait AtomicInteger: AtomicNumber {}

macro_rules! implement {
    ($name:path: $($ty:ty)*) => { $(impl $name for $ty {})* };
}

implement!(sealed::Sealed: u32 i32 u64 i64 f32 f64);
implement!(AtomicNumber: u32 i32 u64 i64 f32 f64);
implement!(AtomicInteger: u32 i32 u64 i64);

// SAFETY: Every access through `&Atomic` is atomic.
unsafe impl<T: AtomicNumber> Sync for Atomic<T> {}

/// Runs the same code on the atomic of either width, with `word` turning bits into its type.
macro_rules! with_word {
    ($this:expr, |$cell:ident, $word:ident| $body:expr) => {
        from_bits(if size_of::<T>() == 4 {
            let ($cell, $word) =
                // SAFETY: The number has this atomic's layout, and is only accessed atomically.
                (unsafe { AtomicU32::from_ptr($this.0.get().cast()) }, |bits: u64| bits as u32);
            u64::from($body)
        } else {
            // SAFETY: As above.
            let ($cell, $word) = (unsafe { AtomicU64::from_ptr($this.0.get().cast()) }, |bits: u64| bits);
            $body
        })
    };
}

impl<T: AtomicNumber> Atomic<T> {
    const SCALAR: Scalar = T::__NUMBER.expect("an atomic holds a number");

    #[inline]
    fn update(&self, op: BinaryOp, value: T) -> T {
        let bits = T::__bits(&value);
        let combine =
            |old| eval::binary(op, Constant::new(Self::SCALAR, old), Constant::new(Self::SCALAR, bits)).bits;
        with_word!(self, |cell, word| match op {
            BinaryOp::Add if Self::SCALAR.is_integer() => cell.fetch_add(word(bits), Relaxed),
            _ => cell
                .fetch_update(Relaxed, Relaxed, |old| Some(word(combine(old as _))))
                .unwrap_or_else(|old| old),
        })
    }
}

#[device(__builtin)]
impl<T: AtomicNumber> Atomic<T> {
    /// An atomic that holds `value`.
    #[twin(Twin::Newtype(Self::__ty()))]
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value), PhantomPinned)
    }

    /// Reads the value.
    #[twin(Intrinsic::Atomic(AtomicOp::Load))]
    pub fn load(&self) -> T {
        with_word!(self, |cell, _word| cell.load(Relaxed))
    }

    /// Writes a value.
    #[twin(Intrinsic::Atomic(AtomicOp::Store))]
    pub fn store(&self, value: T) {
        self.swap(value);
    }

    /// Writes a value, and returns the earlier one.
    #[twin(Intrinsic::Atomic(AtomicOp::Swap))]
    pub fn swap(&self, value: T) -> T {
        with_word!(self, |cell, word| cell.swap(word(T::__bits(&value)), Relaxed))
    }

    /// Adds, wrapping on overflow.
    #[twin(Intrinsic::Atomic(AtomicOp::Add))]
    pub fn fetch_add(&self, value: T) -> T {
        self.update(BinaryOp::Add, value)
    }

    /// Subtracts, wrapping on overflow.
    #[twin(Intrinsic::Atomic(AtomicOp::Sub))]
    pub fn fetch_sub(&self, value: T) -> T {
        self.update(BinaryOp::Sub, value)
    }

    /// Keeps the lesser value. A NaN loses.
    #[twin(Intrinsic::Atomic(AtomicOp::Min))]
    pub fn fetch_min(&self, value: T) -> T {
        self.update(BinaryOp::Min, value)
    }

    /// Keeps the greater value. A NaN loses.
    #[twin(Intrinsic::Atomic(AtomicOp::Max))]
    pub fn fetch_max(&self, value: T) -> T {
        self.update(BinaryOp::Max, value)
    }
}

#[device(__builtin)]
impl<T: AtomicInteger> Atomic<T> {
    /// Bitwise and.
    #[twin(Intrinsic::Atomic(AtomicOp::And))]
    pub fn fetch_and(&self, value: T) -> T {
        self.update(BinaryOp::And, value)
    }

    /// Bitwise or.
    #[twin(Intrinsic::Atomic(AtomicOp::Or))]
    pub fn fetch_or(&self, value: T) -> T {
        self.update(BinaryOp::Or, value)
    }

    /// Bitwise exclusive or.
    #[twin(Intrinsic::Atomic(AtomicOp::Xor))]
    pub fn fetch_xor(&self, value: T) -> T {
        self.update(BinaryOp::Xor, value)
    }

    /// Writes `new` if the value is `current`. Gives the earlier value, as `Ok` if it wrote.
    ///
    /// # Errors
    /// The value, if it was not `current`.
    pub fn compare_exchange(&self, current: T, new: T) -> Result<T, T> {
        let earlier = self.exchange_if_equal(current, new);
        if earlier == current { Ok(earlier) } else { Err(earlier) }
    }

    /// The same as [`compare_exchange`](Self::compare_exchange), which never fails spuriously.
    ///
    /// # Errors
    /// The value, if it was not `current`.
    pub fn compare_exchange_weak(&self, current: T, new: T) -> Result<T, T> {
        self.compare_exchange(current, new)
    }

    #[twin(Intrinsic::Atomic(AtomicOp::CompareExchange))]
    fn exchange_if_equal(&self, current: T, new: T) -> T {
        let (current, new) = (T::__bits(&current), T::__bits(&new));
        with_word!(self, |cell, word| cell
            .compare_exchange(word(current), word(new), Relaxed, Relaxed)
            .unwrap_or_else(|old| old))
    }
}

impl<T: AtomicNumber + fmt::Debug> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load().fmt(f)
    }
}

impl<T: AtomicNumber> Default for Atomic<T> {
    fn default() -> Self {
        Self::new(from_bits(0))
    }
}

// SAFETY: It has no destructor, and `cpu` keeps other cores away from one that a kernel moves.
unsafe impl<T: AtomicNumber> Reflect for Atomic<T> {
    const __HAS_PLAIN_DEFAULT: bool = true;

    fn __ty() -> Type {
        Type::Atomic(Self::SCALAR)
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        T::__flatten(&this.load(), scalars);
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        Self::new(T::__rebuild(source))
    }

    #[inline(always)]
    unsafe fn __copy_relaxed(from: *const Self, to: *mut Self) {
        // SAFETY: It is a transparent `T`, and the caller vouches for the pointers.
        unsafe { T::__copy_relaxed(from.cast(), to.cast()) }
    }
}

// SAFETY: Zero is a number.
unsafe impl<T: AtomicNumber> Storable for Atomic<T> {
    #[inline]
    fn write_bytes(&self, bytes: &mut [u8]) {
        self.load().write_bytes(bytes);
    }
}

// SAFETY: Any bits are a number. It is not plain, since another thread may update it during an upload.
unsafe impl<T: AtomicNumber> Element for Atomic<T> {
    const IS_PLAIN: bool = false;

    #[inline]
    fn validate(_: &[u8]) -> Result<(), super::Flaw> {
        Ok(())
    }
}
