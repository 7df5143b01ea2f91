//! `num_complex::Complex`. Buffers hold it for any stored part, and kernels compute with those of `f32` and `f64`.
//!
//! Each function goes through the same operations as the crate's own, which `cpu` runs for the operators. So the
//! results differ only as far as those of `sin` and its kin do.

mod methods;
mod operators;

use isokern_compiler::ir::Scalar;
use isokern_compiler::syntax::{Compound, Derives, Type};
pub use methods::{ComplexConstructor, ComplexMethods};
use num_complex::Complex;

use crate::reflect::namesake::Concrete;
use crate::reflect::overload::COMPLEX;
use crate::reflect::{Reflect, Scalars, Source};
use crate::types::{DeviceType, Element, Storable};

// SAFETY: It is `Copy`, and its `Default` is derived.
unsafe impl<T: Reflect + Copy> Reflect for Complex<T> {
    const __HAS_PLAIN_DEFAULT: bool = T::__HAS_PLAIN_DEFAULT;

    fn __ty() -> Type {
        let derives = Derives { order: false, total_order: false, copy: true, ..Derives::ALL };
        let compound = Compound::new(COMPLEX, derives, vec![("re", T::__ty()), ("im", T::__ty())]);
        Compound { has_host_layout: true, ..compound }.into()
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        <[T; 2]>::__flatten(&[this.re, this.im], scalars);
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        match T::__NUMBER {
            Some(Scalar::F32) => operators::offer_all::<f32>(),
            Some(Scalar::F64) => operators::offer_all::<f64>(),
            _ => {}
        }
        Self::new(T::__rebuild(source), T::__rebuild(source))
    }

    #[inline(always)]
    unsafe fn __copy_relaxed(from: *const Self, to: *mut Self) {
        // SAFETY: It has the layout of that array, and the caller vouches for the pointers.
        unsafe { <[T; 2]>::__copy_relaxed(from.cast(), to.cast()) }
    }
}

impl<T> Concrete for Complex<T> {}

// SAFETY: Each part is valid as zeros.
unsafe impl<T: Storable + Copy> Storable for Complex<T> {
    #[inline]
    fn write_bytes(&self, bytes: &mut [u8]) {
        [self.re, self.im].write_bytes(bytes);
    }
}

// SAFETY: It is `repr(C)`, so it has the layout of an array of its two parts.
unsafe impl<T: DeviceType> Element for Complex<T> {
    const IS_PLAIN: bool = T::IS_PLAIN;

    #[inline]
    fn validate(bytes: &[u8]) -> Result<(), crate::types::Flaw> {
        <[T; 2]>::validate(bytes)
    }
}
