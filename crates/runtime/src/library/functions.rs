//! Free functions that the macros call on a kernel's behalf.

use std::sync::atomic::{self, Ordering};

use isokern_compiler::ir::Scope;
use isokern_compiler::syntax::{Intrinsic, Twin};

pub use super::iterator::sources::{once, repeat};
use crate::device;
use crate::reflect::Reflect;
use crate::reflect::bits::read;
use crate::reflect::cloning::{self, Call};
use crate::reflect::defaults::{self, Purpose};
use crate::reflect::slot::{self, Describes, data};
use crate::thread::context::Context;

/// Waits for all threads of the block, and orders their accesses to shared and global memory.
///
/// Every thread that has not returned must reach the same barrier, and `check` reports one that skips it.
/// What a thread wrote before it returned is ordered too.
#[macro_export]
#[doc(alias("GPUbarrier", "__syncthreads"))]
macro_rules! barrier {
    () => {
        $crate::__private::functions::barrier()
    };
}

/// Like [`barrier!`], for the threads of one warp.
#[macro_export]
#[doc(alias("GPUbarrierWarp", "__syncwarp"))]
macro_rules! warp_barrier {
    () => {
        $crate::__private::functions::warp_barrier()
    };
}

/// Orders this thread's accesses to global memory, as every other block sees them.
///
/// WGSL has no such fence, so there the launch is an `Err`.
#[macro_export]
#[doc(alias = "__threadfence")]
macro_rules! fence {
    () => {
        $crate::__private::functions::fence()
    };
}

/// Native code with a barrier only runs in blocks of one thread.
#[device(__builtin)]
#[twin(Intrinsic::Barrier(Scope::Block), context)]
pub fn barrier() {
    _ = context.block();
}

#[device(__builtin)]
#[twin(Intrinsic::Barrier(Scope::Warp), context)]
pub fn warp_barrier() {
    _ = context.block();
}

#[device(__builtin)]
#[twin(Intrinsic::Fence)]
pub fn fence() {
    atomic::fence(Ordering::SeqCst);
}

/// As in the next, the native form only runs if it comes to a copy.
#[device(__builtin)]
#[twin(cloning::twin::<T>(Call::Clone))]
pub fn clone<T: Reflect + Clone>(value: &T) -> T {
    read(value, false)
}

/// What `clone_from` leaves in its receiver.
#[device(__builtin)]
#[twin(cloning::twin::<T>(Call::CloneFrom))]
pub fn clone_onto<T: Reflect + Clone>(source: &T) -> T {
    read(source, false)
}

/// Whether that is a plain copy.
#[device(__builtin)]
#[twin(Twin::Constant(data(&matches!(cloning::twin::<T>(Call::CloneFrom), Twin::Clone(_, impls) if impls.is_empty()))))]
pub fn clones_by_copying<T: Reflect + Clone>() -> bool {
    true
}

/// A copy, even of what is not `Copy`.
#[device(__builtin)]
#[twin(Intrinsic::Read)]
pub fn duplicate<T: Reflect>(value: &T) -> T {
    read(value, false)
}

#[device(__builtin)]
pub fn replace<T: Reflect>(place: &mut T, value: T) -> T {
    let earlier = duplicate(&*place);
    *place = value;
    earlier
}

#[device(__builtin)]
pub fn swap<T: Reflect>(a: &mut T, b: &mut T) {
    *a = replace(b, duplicate(&*a));
}

#[device(__builtin)]
pub fn default<T: Default>() -> T {
    T::default()
}

/// What a sum starts from: `T::default()`, in which a `dim3` is zeros.
pub fn zero<T: Default>() -> T {
    defaults::for_purpose(Purpose::Zero, T::default)
}

/// Its sibling is written out, since only that may ask for `T: Reflect`.
#[allow(non_camel_case_types)]
pub struct zero {}

impl zero {
    #[inline(always)]
    pub fn __call<T: Reflect + Default>(_: impl Context) -> slot::Call<impl Describes, T> {
        slot::Call::new(|| defaults::twin::<T>(Purpose::Zero), defaults::value(Purpose::Zero))
    }
}

#[device(__builtin)]
pub fn take<T: Reflect + Default>(place: &mut T) -> T {
    replace(place, T::default())
}

/// # Safety
/// As for std's, which the host's form of the caller has too, so the sizes are equal.
#[device(__builtin)]
#[twin(Twin::Transmute(B::__ty(), size_of::<B>() as u64))]
pub unsafe fn transmute<A: Reflect, B: Reflect>(value: A) -> B {
    // SAFETY: The caller vouches for the value.
    unsafe { std::mem::transmute_copy(&value) }
}

#[device(__builtin)]
pub fn min<T: Ord>(a: T, b: T) -> T {
    a.min(b)
}

#[device(__builtin)]
pub fn max<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

#[device(__builtin)]
pub fn clamp<T: Ord>(value: T, min: T, max: T) -> T {
    value.clamp(min, max)
}

#[device(__builtin)]
#[twin(Twin::FromFn(<[T; N]>::__ty()))]
pub fn from_fn<T: Reflect, const N: usize, F: FnMut(usize) -> T>(element: F) -> [T; N] {
    std::array::from_fn(element)
}
