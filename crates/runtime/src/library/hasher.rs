//! The methods of `Hasher`. One that a user's impl leaves out is std's, which comes down to `write`.

use std::hash::Hasher;

use isokern_compiler::syntax::Twin;

use crate::device;
use crate::reflect::overload::method;
use crate::reflect::slot::{never, twin_of_call};
use crate::thread::context::Outside;

fn own_or(own: Twin, provided: impl FnOnce() -> Twin) -> Twin {
    if matches!(&own, Twin::Operator(_, impls) if impls.is_empty()) { provided() } else { own }
}

macro_rules! hashers {
    ($($unsigned:ident: $write:ident, $signed:ident: $write_signed:ident;)*) => {
        $(
            #[device(__builtin)]
            fn $write<H: Hasher>(hasher: &mut H, value: $unsigned) {
                hasher.write(&value.to_ne_bytes());
            }

            #[device(__builtin)]
            fn $write_signed<H: Hasher>(hasher: &mut H, value: $signed) {
                hasher.$write(value as $unsigned);
            }
        )*

        hashers!(@methods $($unsigned $write $signed $write_signed)*);
    };
    (@methods $($ty:ident $write:ident)*) => {
        #[device(__extends = HasherMethods)]
        impl<H: Hasher> H {
            #[twin(method("Hasher::finish", |it: H| _ = it.finish()))]
            fn finish(&self) -> u64 {
                self.finish()
            }

            #[twin(method("Hasher::write", |mut it: H| it.write(&[])))]
            fn write(&mut self, bytes: &[u8]) {
                self.write(bytes);
            }

            $(
                #[twin(own_or(
                    method(concat!("Hasher::", stringify!($write)), |mut it: H| it.$write(0)),
                    || twin_of_call(|| $write::__call::<H>(never(), 0, Outside)),
                ))]
                fn $write(&mut self, value: $ty) {
                    self.$write(value);
                }
            )*
        }
    };
}

hashers! {
    u8: write_u8, i8: write_i8;
    u16: write_u16, i16: write_i16;
    u32: write_u32, i32: write_i32;
    u64: write_u64, i64: write_i64;
    u128: write_u128, i128: write_i128;
    usize: write_usize, isize: write_isize;
}
