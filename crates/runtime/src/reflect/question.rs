//! Questions that only some types answer. Method lookup tries the traits that a [`Slot`] has for those
//! types before [`Fallback`].

use half::{bf16, f16};
use isokern_compiler::syntax::{Describe, Fact, Type};

use super::Reflect;
use super::slot::{Never, Slot};
use crate::native::access::MutableSubscript;

pub trait HasType {
    fn stated_type(&self) -> Fact;
}

impl<T: Reflect> HasType for Slot<T> {
    fn stated_type(&self) -> Fact {
        self.ty()
    }
}

/// The type of what never ends is only settled after method lookup.
impl HasType for Slot<Never> {
    fn stated_type(&self) -> Fact {
        Fact::Type(Type::Opaque, "")
    }
}

pub trait IsCopy {
    fn is_copy(&self) -> bool {
        true
    }
}

impl<T: Copy> IsCopy for Slot<T> {}

pub trait HasMutableSubscript {
    fn mutable_subscript(&self) -> Option<Describe>;
}

impl<T: MutableSubscript<I> + ?Sized, I> HasMutableSubscript for Slot<(*const T, I)> {
    fn mutable_subscript(&self) -> Option<Describe> {
        Some(T::describe())
    }
}

/// A reference, or several, to a number that is not a type parameter.
pub trait NumberReference {
    const NUMBER: &'static str;
}

macro_rules! number_references {
    ($($number:ident)*) => {$(
        impl NumberReference for &$number {
            const NUMBER: &'static str = stringify!($number);
        }
    )*};
}

number_references!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 bf16 f32 f64);

impl<T: NumberReference> NumberReference for &T {
    const NUMBER: &'static str = T::NUMBER;
}

impl<T: NumberReference> NumberReference for &mut T {
    const NUMBER: &'static str = T::NUMBER;
}

pub trait HasNumber {
    fn number_behind_reference(&self) -> Fact;
}

impl<T: NumberReference> HasNumber for Slot<&T> {
    fn number_behind_reference(&self) -> Fact {
        Fact::Type(Type::Opaque, T::NUMBER)
    }
}

pub trait Fallback {
    fn number_behind_reference(&self) -> Fact {
        Fact::Type(Type::Opaque, "")
    }

    fn is_copy(&self) -> bool {
        false
    }

    fn stated_type(&self) -> Fact {
        Fact::Type(Type::Opaque, "")
    }

    fn mutable_subscript(&self) -> Option<Describe> {
        None
    }
}

impl<T> Fallback for &Slot<T> {}
