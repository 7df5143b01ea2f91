//! `From` and `Into`, and `TryFrom` and `TryInto` between integers and from a slice to an array.

use std::array::TryFromSliceError;
use std::num::TryFromIntError;

use isokern_compiler::syntax::{Operator, Twin};

use super::hardware::cast;
use super::integer::Integer;
use crate::device;
use crate::native::operators;
use crate::reflect::Reflect;
use crate::reflect::overload::find_unary;
use crate::reflect::slot::data;

fn conversion<A: Reflect, B: Reflect>(convert: fn(A) -> B) -> Twin {
    Twin::Operator(Operator::Convert(B::__ty()), find_unary::<B, A, B>("from", convert))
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

#[device(__builtin)]
#[twin(Twin::Constant(data(&out_of_range())))]
pub fn out_of_range() -> TryFromIntError {
    u8::try_from(u32::MAX).expect_err("it is out of range")
}

#[device(__extends = TryFromMethods)]
impl<A: Integer, B: Integer + TryFrom<A, Error = TryFromIntError>> B {
    fn try_from(value: A) -> Result<B, TryFromIntError> {
        let result: B = cast(value);
        let fits = cast::<B, A>(result) == value && (result < B::ZERO) == (value < A::ZERO);
        if fits { Ok(result) } else { Err(out_of_range()) }
    }
}

#[device(__extends = TryIntoMethods)]
impl<A: Integer, B: Integer + TryFrom<A, Error = TryFromIntError>> A {
    fn try_into(self) -> Result<B, TryFromIntError> {
        B::try_from(self)
    }
}

#[device(__builtin)]
#[twin(Twin::Constant(data(&wrong_length())))]
pub fn wrong_length() -> TryFromSliceError {
    <[u8; 1]>::try_from(&[][..]).expect_err("the slice is empty")
}

#[device(__extends = ArrayFromSliceMethods)]
impl<T: Copy, const N: usize> [T; N] {
    fn try_from(elements: &[T]) -> Result<[T; N], TryFromSliceError> {
        if elements.len() == N { Ok(std::array::from_fn(|i| elements[i])) } else { Err(wrong_length()) }
    }
}

#[device(__extends = SliceIntoArrayMethods)]
impl<T: Copy, const N: usize> [T] {
    fn try_into(&self) -> Result<[T; N], TryFromSliceError> {
        <[T; N]>::try_from(self)
    }
}
