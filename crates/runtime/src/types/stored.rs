//! Which types may be in buffers, in shared memory and among a kernel's parameters.

use half::{bf16, f16};

use crate::reflect::Reflect;

/// What shared memory can hold.
///
/// # Safety
/// All zeros is a valid value.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold a `{Self}`",
    note = "it holds numbers, atomics, arrays, and types with `#[derive(DeviceType)]`"
)]
pub unsafe trait Storable: Reflect + 'static {
    /// Writes its bytes to the start of `bytes`, and leaves the padding as it is.
    #[doc(hidden)]
    fn write_bytes(&self, bytes: &mut [u8]);
}

/// What a kernel can take as a parameter, and what the functions of [`block`](crate::block) work on:
/// any [`DeviceType`], `usize`, `isize`, and arrays of these.
///
/// It is for bounds. Only `#[derive(DeviceType)]` implements it for a type of your own.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be a kernel's parameter, nor a value of a `block::` function",
    note = "these are numbers, arrays, and types with `#[derive(DeviceType)]`",
    note = "in place of a tuple, use a `#[repr(C)]` struct with that derive",
    note = "a struct of buffers has `#[device(host = Name)]`, and a kernel names it with its lifetime: `Event<'_>`"
)]
pub trait Value: Storable + Copy + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: Storable + Copy + Send + Sync> Value for T {}

/// A type whose bytes are the same on the host and on every device, so that buffers can hold it.
///
/// Numbers (except `usize` and `isize`), `bool`, vectors and arrays have it. Derive it for a
/// `#[repr(C)]` struct, or for an enum with a `repr` and a variant equal to 0:
///
/// ```
/// use isokern::prelude::*;
///
/// #[derive(Clone, Copy, DeviceType)]
/// #[repr(C)]
/// struct Hit {
///     position: float3,
///     layer: u8,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is not plain data for a buffer",
    note = "put `#[derive(Clone, Copy, DeviceType)]` and `#[repr(C)]` on a struct of your own",
    note = "a kernel takes a buffer of structs with atomics as `&mut Global<T>`, even to read it",
    note = "`usize` and `isize` are never stored: use `u32` or `u64`"
)]
pub trait DeviceType: Element + Value {}

#[diagnostic::do_not_recommend]
impl<T: Element + Copy> DeviceType for T {}

/// What a buffer can hold: any [`DeviceType`], and what lacks only `Copy` since it holds an
/// [`Atomic`](crate::Atomic).
///
/// It is for bounds. `#[derive(DeviceType)]` implements it.
///
/// # Safety
/// Only the derive may implement it.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold a `{Self}`",
    note = "put `#[derive(DeviceType)]` and `#[repr(C)]` on a struct of your own",
    note = "`usize` and `isize` are never stored: use `u32` or `u64`"
)]
pub unsafe trait Element: Storable + Send + Sync {
    /// Whether it has no padding and no atomics, and any bits are a valid value.
    #[doc(hidden)]
    const IS_PLAIN: bool;

    /// Checks the value that `bytes` start with.
    #[doc(hidden)]
    fn validate(bytes: &[u8]) -> Result<(), Flaw>;
}

/// Why the host cannot be given an element. The greatest of a buffer's is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// A vector in it has lost items.
    Overflow {
        /// How many were pushed.
        needed: u32,
        /// How many fit.
        capacity: usize,
    },
    /// A `bool` or an enum in it has none of its values.
    NoValue,
}

/// A struct whose fields can be valid while it is not has an inherent function of this name, which Rust prefers.
#[doc(hidden)]
pub trait NoOwnFlaw {
    #[inline]
    fn __own_flaw(_bytes: &[u8]) -> Option<Flaw> {
        None
    }
}

impl<T> NoOwnFlaw for T {}

macro_rules! values {
    ($($ty:ty)*) => {$(
        // SAFETY: Zero is a number.
        unsafe impl Storable for $ty {
            #[inline]
            fn write_bytes(&self, bytes: &mut [u8]) {
                bytes[..size_of::<Self>()].copy_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}

macro_rules! plain {
    ($($ty:ty)*) => {$(
        values!($ty);

        // SAFETY: Any bits are a number.
        unsafe impl Element for $ty {
            const IS_PLAIN: bool = true;

            #[inline]
            fn validate(_: &[u8]) -> Result<(), Flaw> {
                Ok(())
            }
        }
    )*};
}

values!(usize isize);
plain!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64 f16 bf16);

// SAFETY: Zero is `false`.
unsafe impl Storable for bool {
    #[inline]
    fn write_bytes(&self, bytes: &mut [u8]) {
        bytes[0] = u8::from(*self);
    }
}

// SAFETY: `validate` accepts the two values of a `bool`.
unsafe impl Element for bool {
    const IS_PLAIN: bool = false;

    #[inline]
    fn validate(bytes: &[u8]) -> Result<(), Flaw> {
        if bytes[0] <= 1 { Ok(()) } else { Err(Flaw::NoValue) }
    }
}

// SAFETY: Each element is valid as zeros.
unsafe impl<T: Storable, const N: usize> Storable for [T; N] {
    #[inline]
    fn write_bytes(&self, bytes: &mut [u8]) {
        self.iter()
            .enumerate()
            .for_each(|(i, element)| element.write_bytes(&mut bytes[i * size_of::<T>()..]));
    }
}

// SAFETY: An array is its elements, with nothing between them.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const IS_PLAIN: bool = T::IS_PLAIN;

    #[inline]
    fn validate(bytes: &[u8]) -> Result<(), Flaw> {
        (0..N).filter_map(|i| T::validate(&bytes[i * size_of::<T>()..]).err()).max().map_or(Ok(()), Err)
    }
}

/// Its bound keeps atomics out of an enum.
#[inline]
pub fn is_valid_in_variant<T: DeviceType>(bytes: &[u8]) -> bool {
    T::validate(bytes).is_ok()
}
