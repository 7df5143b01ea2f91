//! Finds a type's impls of the traits that Rust calls unasked. Method lookup tries [`HasNone`] last.

use std::ops::{Deref, DerefMut};

use isokern_compiler::syntax::Describe;

use super::Reflect;
use super::overload::method;
use super::slot::Slot;

macro_rules! implicit {
    ($($own:ident::$question:ident for $bound:ident::$method:ident, |$it:pat_param| $call:expr;)*) => {
        $(
            pub trait $own {
                fn $question(&self) -> Option<Describe>;
            }

            impl<T: $bound + Reflect> $own for Slot<T> {
                fn $question(&self) -> Option<Describe> {
                    Some(|| method(concat!(stringify!($bound), "::", stringify!($method)), |$it: T| _ = $call))
                }
            }
        )*

        pub trait HasNone {
            $(fn $question(&self) -> Option<Describe> {
                None
            })*
        }
    };
}

implicit! {
    HasDeref::implicit_deref for Deref::deref, |it| T::deref(&it);
    HasDerefMut::implicit_deref_mut for DerefMut::deref_mut, |mut it| T::deref_mut(&mut it);
    HasNext::implicit_next for Iterator::next, |mut it| T::next(&mut it);
    HasNextBack::implicit_next_back for DoubleEndedIterator::next_back, |mut it| T::next_back(&mut it);
    HasIntoIter::implicit_into_iter for IntoIterator::into_iter, |it| T::into_iter(it);
}

impl<T> HasNone for &Slot<T> {}
