//! Methods of std that kernels do not have. Each has a sibling that cannot be called, for the sake of its error: rustc
//! would otherwise ask for `#[device]` on a method that is not the user's.

use isokern_compiler::syntax::Twin;

use super::iterator::__Item;
use crate::device;
use crate::reflect::slot::never;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method of std",
    label = "not among the methods that kernels have",
    note = "write a loop or a `#[device]` function in its place; `docs/language.md` lists the methods"
)]
pub trait InKernels {}

#[diagnostic::on_unimplemented(
    message = "a kernel has no heap: use an array, a buffer or `shared!`",
    label = "this makes a `Vec`"
)]
pub trait WithoutHeap {}

/// Each letter is an argument.
macro_rules! lacking {
    ($($name:ident for [$($generics:tt)*] $ty:ty: $bound:ident { $($method:ident($($argument:ident)*))* })*) => {$(
        #[device(__extends = $name)]
        impl<$($generics)*> $ty {$(
            #[twin(never::<Twin>())]
            fn $method<$($argument: __Item,)* Output: __Item>(&self $(, _: $argument)*) -> Output
            where
                Self: $bound,
            {
                never()
            }
        )*}
    )*};
}

lacking! {
    OfIterators for [I: Iterator] I: InKernels {
        cycle() fuse() inspect(A) is_sorted() is_sorted_by(A) is_sorted_by_key(A) partition(A) peekable() size_hint()
        try_fold(A B) try_for_each(A) unzip()
    }
    OfSlices for [T] [T]: InKernels {
        align_to() as_chunks() as_chunks_mut() as_mut_ptr() as_ptr() chunk_by(A) first_chunk_mut() get_disjoint_mut(A)
        is_sorted_by(A) is_sorted_by_key(A) rchunks(A) rchunks_exact(A) rchunks_mut(A) rsplit(A) select_nth_unstable(A)
        select_nth_unstable_by(A B) split(A) split_first_chunk() split_inclusive(A) split_last_mut() split_mut(A)
        splitn(A B) strip_prefix(A) strip_suffix(A)
    }
    Allocating for [T] [T]: WithoutHeap { concat() join(A) repeat(A) to_vec() }
    OfOptions for [T] Option<T>: InKernels {
        as_deref() as_slice() inspect(A) iter() iter_mut() take_if(A) transpose() unzip()
    }
    OfResults for [T, E] Result<T, E>: InKernels {
        and(A) as_mut() as_ref() cloned() copied() inspect(A) inspect_err(A) is_err_and(A) iter() or(A)
        transpose() unwrap_err()
    }
}
