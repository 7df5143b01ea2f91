//! Checked indexing, and reads and writes of elements.

use std::mem::MaybeUninit;
use std::ops::{Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::{hint, ptr};

use isokern_compiler::ir::Event;
use isokern_compiler::syntax::{Describe, Intrinsic, Twin};

use super::context::Context;
use super::report::fault;
use crate::Global;
use crate::reflect::Reflect;
use crate::reflect::slot::{Call, Describes};

/// What a kernel can index with an `I`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index a `{Self}` with a `{I}`",
    note = "put `#[device]` on the impl of `Index`"
)]
pub trait Subscript<I> {
    /// What then stands between the brackets.
    type Checked: Checked;

    fn __subscript(
        &self,
        index: I,
        name: &'static str,
        context: impl Context,
    ) -> Call<impl Describes, Self::Checked>;
}

/// A `#[device]` impl of `IndexMut`.
pub trait MutableSubscript<I> {
    fn describe() -> Describe;
}

/// An index that has been checked.
///
/// # Safety
/// It can be copied bit by bit.
pub unsafe trait Checked {
    /// Whether it leads into memory that other cores write.
    const IS_RACY: bool = false;
}

/// An index of a `Global`.
pub struct InRange(usize);

/// An index for a user's impl of `Index`, which does its own checks.
pub struct Native<I>(pub I);

// SAFETY: It is `Copy`.
unsafe impl Checked for usize {}
// SAFETY: It is two `usize`.
unsafe impl Checked for Range<usize> {}
// SAFETY: `Reflect` promises it.
unsafe impl<I: Reflect> Checked for Native<I> {}
// SAFETY: It is a `usize`.
unsafe impl Checked for InRange {
    const IS_RACY: bool = true;
}

#[inline(always)]
pub fn again<C: Checked>(checked: &C) -> C {
    // SAFETY: `Checked` promises it.
    unsafe { ptr::read(checked) }
}

#[inline(always)]
pub fn is_racy<C: Checked, X: Context>(_: &C, _: X) -> bool {
    C::IS_RACY && !X::IS_PROVEN
}

/// The macros call this only where the function as written copies or just looks at the value.
#[inline(always)]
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

#[inline(always)]
pub fn write<T: Reflect>(place: &mut T, value: T, is_racy: bool) {
    if is_racy {
        // SAFETY: Both are references, and `Reflect` allows the copy.
        unsafe { T::__copy_relaxed(&value, place) }
    } else {
        *place = value;
    }
}

#[inline(always)]
#[track_caller]
fn require<X: Context>(holds: bool, _: X, event: impl FnOnce() -> Event, arguments: &[u64]) {
    if X::IS_PROVEN {
        // SAFETY: A launch is proven only if the compiler has removed every check of its kernel.
        unsafe { hint::assert_unchecked(holds) }
    } else if !holds {
        fault(event(), arguments);
    }
}

/// An index or a range.
#[diagnostic::on_unimplemented(message = "an index is a `usize` or a range of them, not a `{Self}`")]
pub trait Selector {
    type OfSlice: Checked;
    type OfGlobal: Checked;

    fn check(self, length: usize, name: &'static str, context: impl Context) -> Self::OfSlice;
    fn of_global(checked: Self::OfSlice) -> Self::OfGlobal;
}

impl Selector for usize {
    type OfSlice = usize;
    type OfGlobal = InRange;

    #[inline(always)]
    #[track_caller]
    fn check(self, length: usize, name: &'static str, context: impl Context) -> usize {
        require(self < length, context, || Event::IndexOutOfBounds { name }, &[self as u64, length as u64]);
        self
    }

    #[inline(always)]
    fn of_global(index: usize) -> InRange {
        InRange(index)
    }
}

macro_rules! ranges {
    ($($range:ty => |$it:pat_param, $length:pat_param| $start:expr, $last:expr, $is_inclusive:literal;)*) => {$(
        impl Selector for $range {
            type OfSlice = Range<usize>;
            type OfGlobal = Range<usize>;

            #[inline(always)]
            #[track_caller]
            fn check(self, length: usize, name: &'static str, context: impl Context) -> Range<usize> {
                let ($it, $length) = (self, length);
                let (start, last): (usize, usize) = ($start, $last);
                let end = last.wrapping_add(usize::from($is_inclusive));
                let holds = start <= end && if $is_inclusive { last < length } else { last <= length };
                require(holds, context, || Event::RangeOutOfBounds { name }, &[start as u64, end as u64, length as u64]);
                start..end
            }

            #[inline(always)]
            fn of_global(range: Range<usize>) -> Range<usize> {
                range
            }
        }
    )*};
}

ranges! {
    Range<usize> => |it, _| it.start, it.end, false;
    RangeInclusive<usize> => |it, _| *it.start(), *it.end(), true;
    RangeFrom<usize> => |it, length| it.start, length, false;
    RangeTo<usize> => |it, _| 0, it.end, false;
    RangeToInclusive<usize> => |it, _| 0, it.end, true;
    RangeFull => |_, length| 0, length, false;
}

#[inline(always)]
fn builtin<C>(checked: C) -> Call<impl Describes, C> {
    Call::new(|| Twin::Intrinsic(Intrinsic::Element), checked)
}

impl<T, I: Selector> Subscript<I> for [T] {
    type Checked = I::OfSlice;

    #[inline(always)]
    #[track_caller]
    fn __subscript(
        &self,
        index: I,
        name: &'static str,
        context: impl Context,
    ) -> Call<impl Describes, Self::Checked> {
        builtin(index.check(self.len(), name, context))
    }
}

impl<T, I: Selector> Subscript<I> for Global<T> {
    type Checked = I::OfGlobal;

    #[inline(always)]
    #[track_caller]
    fn __subscript(
        &self,
        index: I,
        name: &'static str,
        context: impl Context,
    ) -> Call<impl Describes, Self::Checked> {
        builtin(I::of_global(index.check(self.len(), name, context)))
    }
}

impl<T> Index<InRange> for Global<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: InRange) -> &T {
        // SAFETY: The macros use an `InRange` only on the `Global` that checked it.
        unsafe { self.get_unchecked(index.0) }
    }
}

impl<T> IndexMut<InRange> for Global<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: InRange) -> &mut T {
        // SAFETY: As for `index`.
        unsafe { self.get_unchecked_mut(index.0) }
    }
}
