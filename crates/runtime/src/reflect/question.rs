//! Questions that only some types answer. Method lookup tries the traits that a [`Slot`] has for those
//! types before [`Fallback`].

use std::any::type_name;

use isokern_compiler::syntax::{Describe, Fact, Receiver, Type};

use super::Reflect;
use super::namesake::Concrete;
use super::slot::{Described, Lazy, Never, Slot, erased};

pub trait HasType {
    fn stated_type(&self) -> Lazy;
}

impl<T: Reflect> HasType for Slot<T> {
    fn stated_type(&self) -> Lazy {
        self.ty()
    }
}

/// The type of what never ends is only settled after method lookup.
impl HasType for Slot<Never> {
    fn stated_type(&self) -> Lazy {
        Lazy::Fact(|| Fact::Type(Type::Opaque, ""))
    }
}

pub trait IsCopy {
    fn is_copy(&self) -> bool {
        true
    }
}

impl<T: Copy> IsCopy for Slot<T> {}

/// A `#[device]` impl of `IndexMut`.
pub trait MutableSubscript<I> {
    fn describe() -> Describe;
}

pub trait HasMutableSubscript {
    fn mutable_subscript(&self) -> Option<Describe>;
}

impl<T: MutableSubscript<I> + ?Sized, I> HasMutableSubscript for Slot<(*const T, I)> {
    fn mutable_subscript(&self) -> Option<Describe> {
        Some(T::describe())
    }
}

pub trait ConcreteMethod<D> {
    fn method(&self, describe: fn() -> Described<D>) -> Lazy;
}

impl<D, R: Concrete + ?Sized> ConcreteMethod<D> for Slot<(D, *const R)> {
    fn method(&self, describe: fn() -> Described<D>) -> Lazy {
        Lazy::Method(erased(describe), receiver::<R>)
    }
}

fn receiver<R: Concrete + ?Sized>() -> Option<Receiver> {
    Some(Receiver { type_name: type_name::<R>(), namesakes: R::__namesakes() })
}

pub trait AnyMethod<D> {
    fn method(&self, describe: fn() -> Described<D>) -> Lazy;
}

impl<D, R: ?Sized> AnyMethod<D> for &Slot<(D, *const R)> {
    fn method(&self, describe: fn() -> Described<D>) -> Lazy {
        Lazy::Callee(erased(describe))
    }
}

pub trait ArePrimitive {
    fn are_primitive(&self) -> Lazy;
}

impl<A: Concrete, B: Concrete> ArePrimitive for Slot<(A, B)> {
    fn are_primitive(&self) -> Lazy {
        Lazy::Fact(|| Fact::Holds(A::__IS_PRIMITIVE && B::__IS_PRIMITIVE))
    }
}

pub trait Fallback {
    fn are_primitive(&self) -> Lazy {
        Lazy::Fact(|| Fact::Holds(false))
    }

    fn is_copy(&self) -> bool {
        false
    }

    fn stated_type(&self) -> Lazy {
        Lazy::Fact(|| Fact::Type(Type::Opaque, ""))
    }

    fn mutable_subscript(&self) -> Option<Describe> {
        None
    }
}

impl<T> Fallback for &Slot<T> {}
