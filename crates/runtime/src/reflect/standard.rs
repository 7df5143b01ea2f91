//! `Reflect` for the types of std and `half`.

use std::any::type_name;
use std::array::TryFromSliceError;
use std::cmp::Ordering;
use std::num::TryFromIntError;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use half::{bf16, f16};
use isokern_compiler::ir::Scalar;
use isokern_compiler::syntax::{Compound, Derives, PointerKind, Type};

use super::{Pointee, Reflect, Scalars, Source};

/// A float, some of whose operators are functions of the library.
pub(crate) trait Float {
    /// Offers those to a search for overloads that is in progress.
    fn offer_operators();
}

macro_rules! numbers {
    ($($ty:ty: $scalar:ident in $atomic:ident, $to_bits:expr, $from_bits:expr $(, $offer:expr)?;)*) => {$(
        // SAFETY: It is the primitive that `__NUMBER` names.
        unsafe impl Reflect for $ty {
            const __NUMBER: Option<Scalar> = Some(Scalar::$scalar);
            const __HAS_PLAIN_DEFAULT: bool = true;

            fn __ty() -> Type {
                Type::Scalar(Scalar::$scalar)
            }

            fn __flatten(this: &Self, scalars: &mut Scalars) {
                scalars.push(Self::__bits(this) & Scalar::$scalar.mask());
            }

            fn __rebuild(source: &mut Source<'_>) -> Self {
                $($offer();)?
                $from_bits(source.next(Scalar::$scalar) as _)
            }

            #[inline(always)]
            fn __bits(this: &Self) -> u64 {
                $to_bits(*this) as u64
            }

            #[inline(always)]
            unsafe fn __copy_relaxed(from: *const Self, to: *mut Self) {
                // SAFETY: The caller vouches for the pointers, and the atomic has this type's layout.
                unsafe { (*to.cast::<$atomic>()).store((*from.cast::<$atomic>()).load(Relaxed), Relaxed) }
            }
        }
    )*};
}

use std::convert::identity as same;

const _: () = assert!(
    size_of::<usize>() == 8 && cfg!(target_endian = "little"),
    "isokern needs a 64-bit little-endian host"
);

numbers! {
    bool: Bool in AtomicU8, same, (|bits: u8| bits != 0);
    u8: U8 in AtomicU8, same, same;
    i8: I8 in AtomicU8, same, same;
    u16: U16 in AtomicU16, same, same;
    i16: I16 in AtomicU16, same, same;
    u32: U32 in AtomicU32, same, same;
    i32: I32 in AtomicU32, same, same;
    u64: U64 in AtomicU64, same, same;
    i64: I64 in AtomicU64, same, same;
    usize: U64 in AtomicU64, same, same;
    isize: I64 in AtomicU64, same, same;
    f32: F32 in AtomicU32, f32::to_bits, f32::from_bits, f32::offer_operators;
    f64: F64 in AtomicU64, f64::to_bits, f64::from_bits, f64::offer_operators;
}

macro_rules! halves {
    ($($ty:ident)*) => {$(
        // SAFETY: It is `Copy`.
        unsafe impl Reflect for $ty {
            const __HAS_PLAIN_DEFAULT: bool = true;

            fn __ty() -> Type {
                let derives = Derives { copy: true, ..Derives::default() };
                let compound = Compound::new(type_name::<Self>(), derives, vec![("0", u16::__ty())]);
                Compound { has_host_layout: true, ..compound }.into()
            }

            fn __flatten(this: &Self, scalars: &mut Scalars) {
                scalars.push(this.to_bits().into());
            }

            fn __rebuild(source: &mut Source<'_>) -> Self {
                Self::offer_operators();
                Self::from_bits(u16::__rebuild(source))
            }

            #[inline(always)]
            unsafe fn __copy_relaxed(from: *const Self, to: *mut Self) {
                // SAFETY: It is a transparent `u16`, and the caller vouches for the pointers.
                unsafe { u16::__copy_relaxed(from.cast(), to.cast()) }
            }
        }
    )*};
}

halves!(f16 bf16);

// SAFETY: Its elements can be copied.
unsafe impl<T: Reflect, const N: usize> Reflect for [T; N] {
    const __HAS_PLAIN_DEFAULT: bool = T::__HAS_PLAIN_DEFAULT;

    fn __ty() -> Type {
        Type::Array(Arc::new(T::__ty()), N as u64)
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        this.iter().for_each(|element| T::__flatten(element, scalars));
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        std::array::from_fn(|_| T::__rebuild(source))
    }

    #[inline(always)]
    unsafe fn __copy_relaxed(from: *const Self, to: *mut Self) {
        for i in 0..N {
            // SAFETY: The element lies inside both arrays.
            unsafe { T::__copy_relaxed(from.cast::<T>().add(i), to.cast::<T>().add(i)) }
        }
    }
}

impl<T: Reflect> Pointee for T {
    const NUMBER: Option<Scalar> = T::__NUMBER;
    const WIDE: Option<bool> = T::__WIDE;

    #[inline(always)]
    fn high_bits(&self) -> u64 {
        T::__high_bits(self)
    }

    #[inline(always)]
    fn bits(&self) -> u64 {
        T::__bits(self)
    }

    fn ty() -> Type {
        T::__ty()
    }

    fn flatten(&self, scalars: &mut Scalars) {
        T::__flatten(self, scalars);
    }

    fn rebuild(source: &mut Source<'_>) -> *mut Self {
        let value = T::__rebuild(source);
        source.keep(value)
    }
}

impl<T: Reflect> Pointee for [T] {
    fn ty() -> Type {
        Type::Slice(Arc::new(T::__ty()))
    }

    fn flatten(&self, scalars: &mut Scalars) {
        scalars.push(self.len() as u64);
        self.iter().for_each(|element| T::__flatten(element, scalars));
    }

    fn rebuild(source: &mut Source<'_>) -> *mut Self {
        let elements: Vec<T> = (0..source.next_length()).map(|_| T::__rebuild(source)).collect();
        // SAFETY: `source` has just been given it, and nothing else refers to it.
        unsafe { (*source.keep(elements)).as_mut_slice() }
    }
}

macro_rules! references {
    ($($kind:ident $($mutability:ident)?;)*) => {$(
        // SAFETY: A reference has no destructor, and it is a number only if its target is one.
        unsafe impl<T: Pointee + ?Sized> Reflect for &$($mutability)? T {
            const __NUMBER: Option<Scalar> = T::NUMBER;
            const __WIDE: Option<bool> = T::WIDE;

            #[inline(always)]
            fn __high_bits(this: &Self) -> u64 {
                T::high_bits(this)
            }

            fn __ty() -> Type {
                Type::Pointer(PointerKind::$kind, Arc::new(T::ty()))
            }

            fn __flatten(this: &Self, scalars: &mut Scalars) {
                T::flatten(this, scalars);
            }

            fn __rebuild(source: &mut Source<'_>) -> Self {
                // SAFETY: The value is new, and whoever rebuilds is done with it before `source` drops.
                unsafe { &$($mutability)? *T::rebuild(source) }
            }

            #[inline(always)]
            fn __bits(this: &Self) -> u64 {
                T::bits(this)
            }
        }
    )*};
}

references! {
    Reference;
    MutableReference mut;
}

/// Types that are their parts in order: `Type => its description; a pattern, its parts, a constructor`.
macro_rules! products {
    ($(<$($parameter:ident),*> $ty:ty => $described:expr, |$this:pat_param| ($($part:expr),*), |$next:ident| $built:expr;)*) => {$(
        // SAFETY: Its parts can be copied, and it has no destructor of its own.
        unsafe impl<$($parameter: Reflect),*> Reflect for $ty {
            const __HAS_PLAIN_DEFAULT: bool = true $(&& $parameter::__HAS_PLAIN_DEFAULT)*;

            fn __ty() -> Type {
                $described
            }

            fn __flatten($this: &Self, _scalars: &mut Scalars) {
                $(Reflect::__flatten($part, _scalars);)*
            }

            #[allow(clippy::unused_unit)]
            fn __rebuild($next: &mut Source<'_>) -> Self {
                $built
            }
        }
    )*};
}

products! {
    <T> Range<T> => Type::range(Some(T::__ty()), Some(T::__ty()), false), |it| (&it.start, &it.end), |s| T::__rebuild(s)..T::__rebuild(s);
    <T> RangeInclusive<T> => Type::range(Some(T::__ty()), Some(T::__ty()), true), |it| (it.start(), it.end()), |s| T::__rebuild(s)..=T::__rebuild(s);
    <T> RangeFrom<T> => Type::range(Some(T::__ty()), None, false), |it| (&it.start), |s| T::__rebuild(s)..;
    <T> RangeTo<T> => Type::range(None, Some(T::__ty()), false), |it| (&it.end), |s| ..T::__rebuild(s);
    <T> RangeToInclusive<T> => Type::range(None, Some(T::__ty()), true), |it| (&it.end), |s| ..=T::__rebuild(s);
    <> RangeFull => Type::range(None, None, false), |_| (), |_s| ..;
    <> Ordering => Type::ordering(), |it| (&(*it as i32)), |s| i32::__rebuild(s).cmp(&0);
    <> TryFromSliceError => Type::marker("TryFromSliceError"), |_| (), |_s| <[u8; 1]>::try_from(&[][..]).expect_err("it is empty");
    <> TryFromIntError => Type::marker("TryFromIntError"), |_| (), |_s| u8::try_from(-1_i8).expect_err("it is negative");
    <> () => Type::tuple([]), |_| (), |_s| ();
}

// SAFETY: It is `Copy`.
unsafe impl<T: ?Sized> Reflect for std::marker::PhantomData<T> {
    const __HAS_PLAIN_DEFAULT: bool = true;

    fn __ty() -> Type {
        Type::marker("PhantomData")
    }

    fn __flatten(_: &Self, _: &mut Scalars) {}

    fn __rebuild(_: &mut Source<'_>) -> Self {
        Self
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($part:ident)*) => {
        #[allow(non_snake_case)]
        const _: () = {
            products! {
                <$($part),*> ($($part,)*) => Type::tuple([$($part::__ty()),*]), |($($part,)*)| ($($part),*), |s| ($($part::__rebuild(s),)*);
            }
        };
    };
}

tuples!(A B C D E F G H I J K L);

// SAFETY: Its payload can be copied.
unsafe impl<T: Reflect> Reflect for Option<T> {
    const __HAS_PLAIN_DEFAULT: bool = true;

    fn __ty() -> Type {
        Type::option(T::__ty())
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        scalars.push(this.is_some().into());
        this.iter().for_each(|payload| T::__flatten(payload, scalars));
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        bool::__rebuild(source).then_some(T::__rebuild(source))
    }
}

// SAFETY: Both payloads can be copied.
unsafe impl<T: Reflect, E: Reflect> Reflect for Result<T, E> {
    fn __ty() -> Type {
        Type::result(T::__ty(), E::__ty())
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        scalars.push(this.is_err().into());
        match this {
            Ok(value) => T::__flatten(value, scalars),
            Err(error) => E::__flatten(error, scalars),
        }
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        if E::__IS_EMPTY {
            return Ok(<(bool, T)>::__rebuild(source).1);
        }
        let (is_err, value, error) = Reflect::__rebuild(source);
        if is_err { Err(error) } else { Ok(value) }
    }
}
