//! `Reflect` for 128-bit integers, and for the types of std that wrap one value or have none.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::num::{NonZero, Wrapping};
use std::ops::Bound;

use isokern_compiler::ir::Scalar;
use isokern_compiler::syntax::{Compound, Derives, Type};

use super::namesake::Concrete;
use super::{Reflect, Scalars, Source};

macro_rules! wide {
    ($($ty:ty)*) => {$(
        // SAFETY: It is `Copy`.
        unsafe impl Reflect for $ty {
            const __WIDE: Option<bool> = Some(<$ty>::MIN != 0);
            const __HAS_PLAIN_DEFAULT: bool = true;

            fn __ty() -> Type {
                Type::wide(<$ty>::MIN != 0)
            }

            fn __flatten(this: &Self, scalars: &mut Scalars) {
                scalars.extend([Self::__high_bits(this), Self::__bits(this)]);
            }

            fn __rebuild(source: &mut Source<'_>) -> Self {
                (u64::__rebuild(source) as $ty) << 64 | u64::__rebuild(source) as $ty
            }

            #[inline(always)]
            fn __bits(this: &Self) -> u64 {
                *this as u64
            }

            #[inline(always)]
            fn __high_bits(this: &Self) -> u64 {
                (*this >> 64) as u64
            }
        }
    )*};
}

wide!(u128 i128);

macro_rules! wrappers {
    ($([$($generics:tt)*] $name:ident<$inner:ty>, |$this:ident| $get:expr, |$value:ident| $wrap:expr;)*) => {$(
        // SAFETY: It is what it wraps.
        unsafe impl<$($generics)*> Reflect for $name<$inner> {
            const __HAS_PLAIN_DEFAULT: bool = <$inner>::__HAS_PLAIN_DEFAULT;

            fn __ty() -> Type {
                Type::wrapper(stringify!($name), <$inner>::__ty())
            }

            fn __flatten($this: &Self, scalars: &mut Scalars) {
                <$inner>::__flatten(&$get, scalars);
            }

            fn __rebuild(source: &mut Source<'_>) -> Self {
                let $value = <$inner>::__rebuild(source);
                $wrap
            }
        }

        impl<$($generics)*> Concrete for $name<$inner> {}
    )*};
    ($($integer:ident)*) => {
        wrappers!($([] NonZero<$integer>, |this| this.get(), |value| Self::new(value).unwrap_or(Self::MAX);)*);
    };
}

wrappers! {
    [T: Reflect] Wrapping<T>, |this| this.0, |value| Self(value);
    [T: Reflect] Reverse<T>, |this| this.0, |value| Self(value);
}

wrappers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

// SAFETY: It has no values.
unsafe impl Reflect for Infallible {
    const __IS_EMPTY: bool = true;

    fn __ty() -> Type {
        Type::marker("Infallible")
    }

    fn __flatten(_: &Self, _: &mut Scalars) {}

    fn __rebuild(_: &mut Source<'_>) -> Self {
        unreachable!("there is no `Infallible` to make")
    }
}

// SAFETY: Its payload can be copied.
unsafe impl<T: Reflect> Reflect for Bound<T> {
    fn __ty() -> Type {
        let end = || vec![("0", T::__ty())];
        let variants = vec![("Included", 0, end()), ("Excluded", 1, end()), ("Unbounded", 2, Vec::new())];
        Compound::enumeration("Bound", Derives::ALL, Scalar::U32, variants).into()
    }

    fn __flatten(this: &Self, scalars: &mut Scalars) {
        let (tag, end) = match this {
            Self::Included(end) => (0, Some(end)),
            Self::Excluded(end) => (1, Some(end)),
            Self::Unbounded => (2, None),
        };
        scalars.push(tag);
        end.inspect(|end| T::__flatten(end, scalars));
    }

    fn __rebuild(source: &mut Source<'_>) -> Self {
        match <(u32, T, T)>::__rebuild(source) {
            (0, end, _) => Self::Included(end),
            (1, _, end) => Self::Excluded(end),
            _ => Self::Unbounded,
        }
    }
}
