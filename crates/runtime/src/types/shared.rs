//! A block's shared memory.

use std::alloc::Layout;
use std::any::TypeId;
use std::fmt;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::ptr::NonNull;
use std::sync::Arc;

use isokern_compiler::syntax::{PointerKind, Type};

use super::{Global, Storable};
use crate::reflect::namesake::{Concrete, Namesakes};
use crate::reflect::{Reflect, Scalars, Source};
use crate::thread::context::Context;

/// A `T` that the threads of a block share. [`shared!`](crate::shared) makes one.
///
/// It dereferences to the `T`. A device function takes it as `&mut Shared<T>`, or takes a
/// [`View`](crate::View) of a range.
#[doc(alias = "GPUsharedref")]
pub struct Shared<T> {
    value: NonNull<T>,
    /// Outside a launch there is no block to own it.
    is_owned: bool,
}

/// Declares a [`Shared`] value: `let mut tile = shared!([f32; 256]);`.
///
/// Each block has its own, whose contents are unspecified until a thread writes them. Each
/// `shared!` in the source is one value, however often its function is called. So a kernel that
/// may hold two results of one `shared!` at once is refused.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel(block = 4)]
/// fn reverse(x: &mut Global<u32>) {
///     let (mut tile, t) = (shared!([u32; 4]), get_local_id(0));
///     tile[t] = x[t];
///     barrier!();
///     x[t] = tile[3 - t];
/// }
///
/// let device = Device::from_env()?;
/// let mut x = device.upload(&[1, 2, 3, 4])?;
/// reverse::launch(&device, Grid::new(1, 4), &mut x)?;
/// assert_eq!(x.to_vec()?, [4, 3, 2, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[macro_export]
#[doc(alias("GPUshared", "__shared__"))]
macro_rules! shared {
    ($ty:ty) => {
        $crate::__private::shared::<$ty>(&0, $crate::__private::Outside)
    };
}

/// `shared!`
#[inline(always)]
pub fn shared<T: Storable>(site: &'static u8, context: impl Context) -> Shared<T> {
    let Some(block) = context.block() else { return Shared::zeroed() };
    // SAFETY: The memory fits a `T`, has only ever held zeros or `T`s, and outlives the thread.
    unsafe { Shared::of_block(block.shared((site, TypeId::of::<T>()), Layout::new::<T>()).cast()) }
}

impl<T: Storable> Shared<T> {
    /// `value` must stay valid for as long as the result is used.
    #[inline(always)]
    unsafe fn of_block(value: NonNull<T>) -> Self {
        Self { value, is_owned: false }
    }

    fn zeroed() -> Self {
        // SAFETY: All zeros is a valid `Storable`.
        let value = unsafe { Box::<T>::new_zeroed().assume_init() };
        Self { value: NonNull::from(Box::leak(value)), is_owned: true }
    }
}

impl<T> Drop for Shared<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: `zeroed` leaked this box.
            drop(unsafe { Box::from_raw(self.value.as_ptr()) });
        }
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: A block's threads take turns at barriers only, and no reference lives across one.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Shared<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: As for `deref`.
        unsafe { self.value.as_mut() }
    }
}

impl<T, I, const N: usize> Index<I> for Shared<[T; N]>
where
    Global<T>: Index<I>,
{
    type Output = <Global<T> as Index<I>>::Output;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &Self::Output {
        // SAFETY: The array has `N` elements, and the reference borrows `self`.
        unsafe { &(&*Global::from_raw(self.value.as_ptr().cast::<T>(), N))[index] }
    }
}

impl<T, I, const N: usize> IndexMut<I> for Shared<[T; N]>
where
    Global<T>: IndexMut<I>,
{
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut Self::Output {
        // SAFETY: The array has `N` elements, and the reference borrows `self` mutably.
        unsafe { &mut (&mut *Global::from_raw(self.value.as_ptr().cast::<T>(), N))[index] }
    }
}

impl<T: fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

// SAFETY: Inside a launch it owns nothing.
unsafe impl<T: Reflect> Reflect for Shared<T> {
    fn __ty() -> Type {
        Type::Pointer(PointerKind::Shared, Arc::new(T::__ty()))
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        T::__flatten(this, scalars);
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        Self { value: NonNull::from(Box::leak(Box::new(T::__rebuild(source)))), is_owned: true }
    }
}

impl<T: Concrete> Concrete for Shared<T> {
    fn __namesakes() -> Namesakes {
        T::__namesakes()
    }
}
