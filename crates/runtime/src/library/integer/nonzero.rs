//! The methods of `NonZero`.

use std::num::NonZero;

use crate::device;
use crate::library::functions;

/// One trait for all widths, so that `NonZero::new(x)` can take its type from `x`.
#[device(__builtin)]
pub trait NonZeroMethods<T>: Copy {
    fn new(value: T) -> Option<Self>;

    /// # Safety
    /// The value is not zero.
    unsafe fn new_unchecked(value: T) -> Self;

    fn get(self) -> T;
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        #[device(__builtin)]
        impl NonZeroMethods<$ty> for NonZero<$ty> {
            fn new(value: $ty) -> Option<Self> {
                // SAFETY: It is not zero.
                if value == 0 { None } else { Some(unsafe { functions::transmute(value) }) }
            }

            unsafe fn new_unchecked(value: $ty) -> Self {
                // SAFETY: The caller vouches for it.
                unsafe { functions::transmute(value) }
            }

            fn get(self) -> $ty {
                // SAFETY: Any bits are an integer.
                unsafe { functions::transmute(self) }
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
