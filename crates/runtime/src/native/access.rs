//! Checked indexing, and reads and writes of elements.

use std::ops::{Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::{hint, ptr};

use isokern_compiler::ir::Event;
use isokern_compiler::syntax::{Intrinsic, Twin};

use crate::Global;
use crate::reflect::Reflect;
use crate::reflect::slot::{Call, Describes};
use crate::thread::context::Context;
use crate::thread::report::fault;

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

/// An index that has been checked.
///
/// # Safety
/// It can be copied bit by bit.
pub unsafe trait Checked {
    /// Whether it leads into memory that other cores write.
    const IS_RACY: bool = false;
}

/// An index that leads straight to its element, of a `Global` if `IS_RACY` and else of a slice.
/// Rust's own check would have to be assumed away, and an assumption under an `if` keeps a loop
/// from vectorising.
pub struct InRange<const IS_RACY: bool> {
    index: usize,
    /// The length that it was checked against, unless the user has promised that it fits.
    length: Option<usize>,
}

impl<const IS_RACY: bool> InRange<IS_RACY> {
    /// A user's `Index` and `IndexMut` may give slices of different lengths. Otherwise this folds away.
    #[inline(always)]
    #[track_caller]
    fn within(self, length: usize) -> usize {
        if self.length.is_some_and(|checked| checked != length) && self.index >= length {
            fault(Event::IndexOutOfBounds { name: "a slice" }, &[self.index as u64, length as u64]);
        }
        self.index
    }
}

impl InRange<false> {
    /// # Safety
    /// It is used only on something longer than `index`.
    #[inline(always)]
    pub(crate) unsafe fn unchecked(index: usize) -> Self {
        Self { index, length: None }
    }
}

/// A value that is indexed without having a name.
pub struct Temporary<'a, T>(pub &'a mut T);

/// Method lookup tries this before [`BorrowsTemporary`]: what a reference leads to outlives the reference.
impl<'b, T: ?Sized> Temporary<'_, &'b mut T> {
    #[inline(always)]
    pub fn __target(self) -> &'b mut T {
        // SAFETY: The macros make a `Temporary` only of a value that nothing else can name, so this is a move.
        unsafe { ptr::read(self.0) }
    }
}

pub trait BorrowsTemporary<'a, T> {
    fn __target(self) -> &'a mut T;
}

impl<'a, T> BorrowsTemporary<'a, T> for Temporary<'a, T> {
    #[inline(always)]
    fn __target(self) -> &'a mut T {
        self.0
    }
}

/// An index for a user's impl of `Index`, which does its own checks.
pub struct Native<I>(pub I);

// SAFETY: It is `Copy`.
unsafe impl Checked for usize {}
// SAFETY: It is two `usize`.
unsafe impl Checked for Range<usize> {}
// SAFETY: `Reflect` promises it.
unsafe impl<I: Reflect> Checked for Native<I> {}
// SAFETY: Its fields are `Copy`.
unsafe impl<const IS_RACY: bool> Checked for InRange<IS_RACY> {
    const IS_RACY: bool = IS_RACY;
}

#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn again<C: Checked>(checked: &C) -> C {
    // SAFETY: `Checked` promises it.
    unsafe { ptr::read(checked) }
}

#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn is_racy<C: Checked, X: Context>(_: &C, _: X) -> bool {
    C::IS_RACY && !X::IS_PROVEN
}

/// With `is_repeated`, Rust's own indexing will check it again.
#[inline(always)]
#[track_caller]
fn require<X: Context>(
    holds: bool,
    is_repeated: bool,
    _: X,
    event: impl FnOnce() -> Event,
    arguments: &[u64],
) {
    if X::IS_PROVEN {
        if is_repeated {
            // SAFETY: A launch is proven only if the compiler has removed every check of its kernel.
            unsafe { hint::assert_unchecked(holds) }
        }
    } else if !holds {
        fault(event(), arguments);
    }
}

/// `numbers[index]`, where the syntax shows an array or a slice.
pub trait Elements<T> {
    fn __element(&self, index: usize, name: &'static str, context: impl Context) -> T;
}

impl<T: Copy> Elements<T> for [T] {
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn __element(&self, index: usize, name: &'static str, context: impl Context) -> T {
        // SAFETY: The index has been checked, here or by the compiler.
        unsafe { *self.as_ptr().add(index.check(self.len(), false, name, context)) }
    }
}

/// An index or a range.
#[diagnostic::on_unimplemented(
    message = "an index is a `usize` or a range of them, not a `{Self}`",
    note = "convert another integer with `as usize`"
)]
pub trait Selector {
    /// For Rust's own indexing.
    type Plain: Checked;
    type Direct<const IS_RACY: bool>: Checked;

    fn check(self, length: usize, is_plain: bool, name: &'static str, context: impl Context) -> Self::Plain;
    fn direct<const IS_RACY: bool>(checked: Self::Plain, length: usize) -> Self::Direct<IS_RACY>;
}

impl Selector for usize {
    type Plain = usize;
    type Direct<const IS_RACY: bool> = InRange<IS_RACY>;

    #[inline(always)]
    #[track_caller]
    fn check(self, length: usize, is_plain: bool, name: &'static str, context: impl Context) -> usize {
        let event = || Event::IndexOutOfBounds { name };
        require(self < length, is_plain, context, event, &[self as u64, length as u64]);
        self
    }

    #[inline(always)]
    fn direct<const IS_RACY: bool>(index: usize, length: usize) -> InRange<IS_RACY> {
        InRange { index, length: Some(length) }
    }
}

macro_rules! ranges {
    ($($range:ty => |$it:pat_param, $length:pat_param| $start:expr, $last:expr, $is_inclusive:literal;)*) => {$(
        impl Selector for $range {
            type Plain = Range<usize>;
            type Direct<const IS_RACY: bool> = Range<usize>;

            #[inline(always)]
            #[track_caller]
            fn check(self, length: usize, _: bool, name: &'static str, context: impl Context) -> Range<usize> {
                let ($it, $length) = (self, length);
                let (start, last): (usize, usize) = ($start, $last);
                let end = last.wrapping_add(usize::from($is_inclusive));
                let holds = start <= end && if $is_inclusive { last < length } else { last <= length };
                require(holds, true, context, || Event::RangeOutOfBounds { name }, &[start as u64, end as u64, length as u64]);
                start..end
            }

            #[inline(always)]
            fn direct<const IS_RACY: bool>(range: Range<usize>, _: usize) -> Range<usize> {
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

macro_rules! subscripts {
    ($([$($generics:tt)*] $ty:ty => $checked:ty, is_plain: $is_plain:literal, $finish:expr;)*) => {$(
        impl<T, I: Selector, $($generics)*> Subscript<I> for $ty {
            type Checked = $checked;

            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn __subscript(&self, index: I, name: &'static str, context: impl Context) -> Call<impl Describes, Self::Checked> {
                builtin($finish(index.check(self.len(), $is_plain, name, context), self.len()))
            }
        }
    )*};
}

// What a thread can write itself keeps Rust's indexing, which lets it borrow two elements' fields at once.
subscripts! {
    [const N: usize] [T; N] => I::Plain, is_plain: true, |checked, _| checked;
    [] &mut [T] => I::Plain, is_plain: true, |checked, _| checked;
    [] [T] => I::Direct<false>, is_plain: false, I::direct::<false>;
    [] Global<T> => I::Direct<true>, is_plain: false, I::direct::<true>;
}

macro_rules! direct_indexing {
    ($($ty:ty),*) => {$(
        impl<T, const IS_RACY: bool> Index<InRange<IS_RACY>> for $ty {
            type Output = T;

            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn index(&self, index: InRange<IS_RACY>) -> &T {
                let index = index.within(self.len());
                // SAFETY: The index is below the length, and `self` is its elements.
                unsafe { &*ptr::from_ref(self).cast::<T>().add(index) }
            }
        }

        impl<T, const IS_RACY: bool> IndexMut<InRange<IS_RACY>> for $ty {
            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn index_mut(&mut self, index: InRange<IS_RACY>) -> &mut T {
                let index = index.within(self.len());
                // SAFETY: As for `index`.
                unsafe { &mut *ptr::from_mut(self).cast::<T>().add(index) }
            }
        }
    )*};
}

direct_indexing!([T], Global<T>);
