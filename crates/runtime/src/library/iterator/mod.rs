//! The methods of iterators and ranges.
//!
//! The native forms are std's own iterators, so a kernel's types are the host's. A twin is either an adapter that the
//! compiler has, or device code in [`generators`].

pub mod adapters;
pub mod consumers;
mod generators;
pub mod ranges;
pub mod sources;

/// Any type, an iterator included. A type parameter with this bound does not get that of `Reflect`.
pub trait __Item {}

impl<T> __Item for T {}

/// The twin of a device function, for a method whose native form is std's.
macro_rules! twin_of {
    ($function:ident $(::<$($ty:ty),*>)? ($($argument:ident),*)) => {
        $crate::reflect::slot::twin_of_call(|| {
            $function::__call $(::<$($ty),*>)? ($({ let $argument = $crate::reflect::slot::never(); $argument },)* $crate::thread::context::Outside)
        })
    };
}

pub(super) use twin_of;
