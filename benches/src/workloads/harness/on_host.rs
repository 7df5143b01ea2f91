//! A contest's arguments as the rivals of `cpu` see them. There, a buffer is ordinary memory.

use std::ptr;

use isokern::prelude::*;

use super::arguments::Output;
use crate::rivals::opencl::Argument;

pub trait ForRust {
    /// An input is a `&[T]`, an output a `&mut [T]`, and a number itself.
    type View<'a>
    where
        Self: 'a;

    /// # Safety
    /// The buffers are those of a `cpu` device that has no work queued.
    unsafe fn view(&mut self) -> Self::View<'_>;
}

pub trait ForOpenCl {
    /// A `usize` is a `ulong`.
    fn for_opencl(&mut self) -> Vec<Argument>;
}

/// Where the elements of a buffer on `cpu` are.
pub fn memory<T: DeviceType>(buffer: &DeviceSlice<T>) -> *mut [T] {
    let address = buffer.__address().expect("the buffers of `cpu` have addresses");
    ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(address as usize), buffer.len())
}

impl<T: DeviceType> ForRust for Buffer<T> {
    type View<'a> = &'a [T];

    unsafe fn view(&mut self) -> &[T] {
        // SAFETY: the caller's promise, and no work can be queued on a buffer that is borrowed.
        unsafe { &*memory(self) }
    }
}

impl<T: DeviceType> ForRust for Output<T> {
    type View<'a> = &'a mut [T];

    unsafe fn view(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { &mut *memory(self) }
    }
}

impl<T> From<*mut [T]> for Argument {
    fn from(memory: *mut [T]) -> Self {
        Self::Memory(ptr::slice_from_raw_parts_mut(memory.cast(), memory.len() * size_of::<T>()))
    }
}

impl<T: DeviceType> ForOpenCl for Buffer<T> {
    fn for_opencl(&mut self) -> Vec<Argument> {
        vec![memory(self).into()]
    }
}

impl<T: DeviceType> ForOpenCl for Output<T> {
    fn for_opencl(&mut self) -> Vec<Argument> {
        self.buffer.for_opencl()
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl ForRust for $number {
            type View<'a> = Self;

            unsafe fn view(&mut self) -> Self {
                *self
            }
        }

        impl ForOpenCl for $number {
            fn for_opencl(&mut self) -> Vec<Argument> {
                vec![Argument::Number(self.to_ne_bytes().into())]
            }
        }
    )*};
}

numbers!(usize u32 f32 f64);

/// For a tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case, reason = "each field is named after its type")]
        impl<$first: ForRust, $($rest: ForRust),*> ForRust for ($first, $($rest),*) {
            type View<'a> = ($first::View<'a>, $($rest::View<'a>),*) where Self: 'a;

            unsafe fn view(&mut self) -> Self::View<'_> {
                let ($first, $($rest),*) = self;
                // SAFETY: the caller's promise.
                unsafe { ($first.view(), $($rest.view()),*) }
            }
        }

        #[allow(non_snake_case, reason = "each field is named after its type")]
        impl<$first: ForOpenCl, $($rest: ForOpenCl),*> ForOpenCl for ($first, $($rest),*) {
            fn for_opencl(&mut self) -> Vec<Argument> {
                let ($first, $($rest),*) = self;
                [$first.for_opencl(), $($rest.for_opencl()),*].concat()
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
