//! What `namesakes!` needs to find the inherent functions that hide those of a trait.

use std::any::type_name;
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use half::{bf16, f16};
use isokern_compiler::syntax::Namesake;

use super::slot::Slot;

pub type Namesakes = Vec<Namesake>;

/// A type that the source names, behind any pointers. No bound implies this, so a type parameter never has it.
pub trait Concrete {
    const __IS_PRIMITIVE: bool = false;

    /// Its inherent functions that are named like a method of std's traits.
    fn __namesakes() -> Namesakes {
        Namesakes::new()
    }
}

macro_rules! primitives {
    ($($ty:ty)*) => {$(
        impl Concrete for $ty {
            const __IS_PRIMITIVE: bool = true;
        }
    )*};
}

primitives!(bool u8 u16 u32 u64 usize u128 i8 i16 i32 i64 isize i128 f32 f64);

impl Concrete for f16 {}
impl Concrete for bf16 {}
impl Concrete for Ordering {}
impl<T> Concrete for Option<T> {}
impl<T, E> Concrete for Result<T, E> {}
impl<T> Concrete for Range<T> {}
impl<T> Concrete for RangeInclusive<T> {}
impl<T, const N: usize> Concrete for [T; N] {}

macro_rules! pointers {
    ($($ty:ty),*) => {$(
        impl<T: Concrete> Concrete for $ty {
            fn __namesakes() -> Namesakes {
                T::__namesakes()
            }
        }
    )*};
}

pointers!(&T, &mut T);

/// Carries a type into a module, which cannot name one that a function declares.
pub trait Names {
    type Type;
}

/// Names `T`, or else a type that has no functions.
pub struct Unless<T, const IS_LEFT_OUT: bool>(PhantomData<T>);

impl<T> Names for Unless<T, false> {
    type Type = T;
}

impl<T> Names for Unless<T, true> {
    type Type = Absent;
}

/// What a name leads to if the type has no such function.
pub struct Absent;

pub trait IsAbsent {
    fn add_namesake(&self, _name: &'static str, _owner: &str, _found: &mut Namesakes) {}
}

impl IsAbsent for Slot<Absent> {}

pub trait TakesArguments<Arguments> {
    fn add_namesake(&self, name: &'static str, owner: &str, found: &mut Namesakes);
}

macro_rules! arities {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<Function, Output, $first, $($rest),*> TakesArguments<($first, $($rest),*)> for Slot<Function>
        where
            Function: Fn($first, $($rest),*) -> Output,
        {
            fn add_namesake(&self, name: &'static str, owner: &str, found: &mut Namesakes) {
                let receiver = type_name::<$first>().strip_suffix(owner);
                found.push(Namesake { name, receiver: receiver.filter(|it| ["", "&", "&mut "].contains(it)) });
            }
        }

        arities!($($rest)*);
    };
}

arities!(A B C D E F G H I J K L);

/// Method lookup tries this last.
pub trait TakesNothing {
    fn add_namesake(&self, name: &'static str, _owner: &str, found: &mut Namesakes) {
        found.push(Namesake { name, receiver: None });
    }
}

impl<Function> TakesNothing for &Slot<Function> {}
