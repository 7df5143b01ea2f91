//! `From`, `TryFrom`, `AsRef` and their kin. Where no `#[device]` impl is behind one, the compiler knows std's.

use std::ops::{Deref, DerefMut};

use isokern_compiler::syntax::{Operator, Twin};

use crate::device;
use crate::native::operators;
use crate::reflect::overload::{COMPLEX, find, find_first, find_unary, method};
use crate::reflect::{Pointee, Reflect};

fn conversion<A: Reflect, B: Reflect>(convert: fn(A) -> B) -> Twin {
    let mut overloads = find_unary::<B, A, B>("from", convert);
    if overloads.is_empty() && B::__ty().name() == COMPLEX {
        overloads = find::<B, A, B>("from", drop);
    }
    if overloads.is_empty() {
        overloads = find_first(&["into"], |value| drop(convert(value)));
    }
    Twin::Operator(Operator::Convert(B::__ty()), overloads)
}

fn attempt<A: Reflect, B: Reflect, E: Reflect>(convert: fn(A) -> Result<B, E>) -> Twin {
    // An impl without the attribute may call a `from` that has it, but cannot be infallible as std's is.
    let methods = &["try_from", "try_into", "from"][..2 + usize::from(E::__IS_EMPTY)];
    let mut overloads = find_first(methods, |value| drop(convert(value)));
    overloads
        .retain(|it| [it.owner, it.operand].contains(&std::any::type_name::<B>().trim_start_matches('&')));
    Twin::Operator(Operator::TryConvert(Result::<B, E>::__ty()), overloads)
}

#[device(__extends = FromMethods)]
impl<A, B: From<A>> B {
    #[twin(conversion::<A, B>(B::from))]
    fn from(value: A) -> B {
        operators::from(value)
    }
}

#[device(__extends = IntoMethods)]
impl<A: Into<B>, B> A {
    #[twin(conversion::<A, B>(A::into))]
    fn into(self) -> B {
        A::into(self)
    }
}

#[device(__extends = TryFromMethods)]
impl<A, B: TryFrom<A, Error: Reflect>> B {
    #[twin(attempt::<A, B, _>(B::try_from))]
    fn try_from(value: A) -> Result<B, B::Error> {
        B::try_from(value)
    }
}

#[device(__extends = TryIntoMethods)]
impl<A: TryInto<B, Error: Reflect>, B> A {
    #[twin(attempt::<A, B, _>(A::try_into))]
    fn try_into(self) -> Result<B, A::Error> {
        A::try_into(self)
    }
}

#[device(__extends = AsRefMethods)]
impl<T: AsRef<U>, U: Pointee + ?Sized> T {
    #[twin(method("AsRef::as_ref", |it: T| _ = T::as_ref(&it)))]
    fn as_ref(&self) -> &U {
        T::as_ref(self)
    }
}

#[device(__extends = AsMutMethods)]
impl<T: AsMut<U>, U: Pointee + ?Sized> T {
    #[twin(method("AsMut::as_mut", |mut it: T| _ = T::as_mut(&mut it)))]
    fn as_mut(&mut self) -> &mut U {
        T::as_mut(self)
    }
}

#[device(__extends = DerefMethods)]
impl<T: Deref> T {
    #[twin(method("Deref::deref", |it: T| _ = T::deref(&it)))]
    fn deref(&self) -> &T::Target {
        T::deref(self)
    }
}

#[device(__extends = DerefMutMethods)]
impl<T: DerefMut> T {
    #[twin(method("DerefMut::deref_mut", |mut it: T| _ = T::deref_mut(&mut it)))]
    fn deref_mut(&mut self) -> &mut T::Target {
        T::deref_mut(self)
    }
}
