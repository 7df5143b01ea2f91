//! What a call of a function without `#[device]` resolves to, for the sake of its error.

use std::marker::PhantomData;

use isokern_compiler::syntax::Describe;

pub use super::named::NoFunction;
use super::slot::{Call, never};

#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function, which runs on the host only",
    label = "not a device function",
    note = "put `#[device]` on the function"
)]
pub trait DeviceFunction {}

macro_rules! arities {
    ($($name:ident($($argument:ident)*))*) => {$(
        pub struct $name<Callee>(PhantomData<Callee>);

        impl<Callee> $name<Callee> {
            #[allow(clippy::too_many_arguments)]
            pub fn __call<$($argument,)* Context, Output>($(_: $argument,)* _: Context) -> Call<Describe, Output>
            where
                Callee: DeviceFunction,
            {
                never()
            }
        }
    )*};
}

arities! {
    Arity0() Arity1(A) Arity2(A B) Arity3(A B C) Arity4(A B C D) Arity5(A B C D E) Arity6(A B C D E F)
    Arity7(A B C D E F G) Arity8(A B C D E F G H) Arity9(A B C D E F G H I) Arity10(A B C D E F G H I J)
    Arity11(A B C D E F G H I J K) Arity12(A B C D E F G H I J K L)
}
