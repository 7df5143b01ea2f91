//! The methods of `Option`, `Result` and `bool`.

use std::fmt::Debug;

use isokern_compiler::syntax::Intrinsic;

use super::functions::clone;
use crate::device;

#[device(__extends = BoolMethods)]
impl bool {
    fn then<T>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[device(__extends = OptionMethods)]
impl<T> Option<T> {
    /// `expect` takes text, so the macro turns it into this and a `panic!`.
    fn __into_option(self) -> Option<T> {
        self
    }

    /// For `?`: `Err` has the value to go on with, and `Ok` what `__into_failure` takes.
    #[twin(Intrinsic::Branch)]
    fn __branch(self) -> Result<(), T> {
        self.map_or(Ok(()), Err)
    }

    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn unwrap(self) -> T {
        if let Some(value) = self { value } else { panic!("called `Option::unwrap()` on a `None` value") }
    }

    unsafe fn unwrap_unchecked(self) -> T {
        self.unwrap()
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { default() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        if let Some(value) = self { value } else { T::default() }
    }

    fn map<U>(self, transform: impl FnOnce(T) -> U) -> Option<U> {
        Some(transform(self?))
    }

    fn map_or<U>(self, default: U, transform: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { transform(value) } else { default }
    }

    fn map_or_else<U>(self, default: impl FnOnce() -> U, transform: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { transform(value) } else { default() }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    fn and_then<U>(self, next: impl FnOnce(T) -> Option<U>) -> Option<U> {
        next(self?)
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        if self.is_some() == other.is_some() { None } else { self.or(other) }
    }

    fn filter(self, keeps: impl FnOnce(&T) -> bool) -> Option<T> {
        let value = self?;
        keeps(&value).then_some(value)
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    fn ok_or_else<E>(self, error: impl FnOnce() -> E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        if self.is_none() {
            *self = Some(value);
        }
        self.as_mut().unwrap()
    }

    fn get_or_insert_with(&mut self, value: impl FnOnce() -> T) -> &mut T {
        if self.is_none() {
            *self = Some(value());
        }
        self.as_mut().unwrap()
    }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    fn take(&mut self) -> Option<T> {
        mem::replace(self, None)
    }

    fn replace(&mut self, value: T) -> Option<T> {
        mem::replace(self, Some(value))
    }
}

#[device(__extends = OptionOfReferenceMethods)]
impl<'a, T: Clone> Option<&'a T> {
    fn copied(self) -> Option<T>
    where
        T: Copy,
    {
        Some(*self?)
    }

    fn cloned(self) -> Option<T> {
        Some(clone(self?))
    }
}

#[device(__extends = NestedOptionMethods)]
impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[device(__extends = ResultMethods)]
impl<T, E> Result<T, E> {
    fn __into_option(self) -> Option<T> {
        self.ok()
    }

    fn __branch(self) -> Result<(E,), T> {
        match self {
            Ok(value) => Err(value),
            Err(error) => Ok((error,)),
        }
    }

    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    fn unwrap(self) -> T
    where
        E: Debug,
    {
        match self {
            Ok(value) => value,
            Err(error) => panic!("called `Result::unwrap()` on an `Err` value: {error:?}"),
        }
    }

    fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    fn unwrap_or_else(self, recover: impl FnOnce(E) -> T) -> T {
        match self {
            Ok(value) => value,
            Err(error) => recover(error),
        }
    }

    fn map<U>(self, transform: impl FnOnce(T) -> U) -> Result<U, E> {
        match self {
            Ok(value) => Ok(transform(value)),
            Err(error) => Err(error),
        }
    }

    fn map_err<F>(self, transform: impl FnOnce(E) -> F) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(transform(error)),
        }
    }

    fn map_or<U>(self, default: U, transform: impl FnOnce(T) -> U) -> U {
        self.ok().map_or(default, transform)
    }

    fn and_then<U>(self, next: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        match self {
            Ok(value) => next(value),
            Err(error) => Err(error),
        }
    }

    fn map_or_else<U>(self, recover: impl FnOnce(E) -> U, transform: impl FnOnce(T) -> U) -> U {
        self.map(transform).unwrap_or_else(recover)
    }

    fn or_else<F>(self, recover: impl FnOnce(E) -> Result<T, F>) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => recover(error),
        }
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }
}

#[device(__extends = NoneMethods)]
impl () {
    fn __into_failure<T>(self) -> Option<T> {
        None
    }
}

#[device(__extends = ErrorMethods)]
impl<E> (E,) {
    fn __into_failure<T, F: From<E>>(self) -> Result<T, F> {
        Err(F::from(self.0))
    }
}
