//! Copies of values, bit by bit.

use std::mem::MaybeUninit;
use std::ptr;

use super::Reflect;

/// The macros call this only where the function as written copies or just looks at the value.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn read<T: Reflect>(place: &T, is_racy: bool) -> T {
    let mut value = MaybeUninit::uninit();
    // SAFETY: `Reflect` allows the copy. Each scalar of a racy read is one that some thread wrote.
    unsafe {
        if !is_racy {
            return ptr::read(place);
        }
        T::__copy_relaxed(place, value.as_mut_ptr());
        value.assume_init()
    }
}

#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn write<T: Reflect>(place: &mut T, value: T, is_racy: bool) {
    if is_racy {
        // SAFETY: Both are references, and `Reflect` allows the copy.
        unsafe { T::__copy_relaxed(&value, place) }
    } else {
        *place = value;
    }
}

/// A number from the low bytes of `bits`.
#[inline(always)]
pub(crate) fn from_bits<T>(bits: u64) -> T {
    assert!(size_of::<T>() <= size_of::<u64>());
    // SAFETY: Every caller's `T` is an integer or a float, and the host is little-endian.
    unsafe { std::mem::transmute_copy(&bits) }
}
