//! A contest's arguments as the rival in WGSL sees them.

use std::slice;

use anyhow::Result;
use isokern::prelude::*;

use super::arguments::Output;
use crate::rivals::wgsl::{Argument, Bytes};

pub trait ForWgsl {
    /// A `usize` is a `u32`.
    fn for_wgsl(&mut self) -> Vec<Argument<'_>>;
}

impl<T: DeviceType> Bytes for Buffer<T> {
    fn read(&self) -> Result<Vec<u8>> {
        const { assert!(T::IS_PLAIN) };
        let values = self.to_vec()?;
        // SAFETY: a plain type has no padding.
        Ok(unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(&values[..])) }.to_vec())
    }

    fn write(&mut self, device: &Device, bytes: &[u8]) -> Result<()> {
        const { assert!(T::IS_PLAIN) };
        let elements = bytes.chunks_exact(size_of::<T>()).take(self.len());
        // SAFETY: any bits are a value of a plain type.
        let values =
            Vec::from_iter(elements.map(|bytes| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }));
        Ok(device.write(self, &values)?)
    }
}

impl<T: DeviceType> ForWgsl for Buffer<T> {
    fn for_wgsl(&mut self) -> Vec<Argument<'_>> {
        vec![Argument::Input(self)]
    }
}

impl<T: DeviceType> ForWgsl for Output<T> {
    fn for_wgsl(&mut self) -> Vec<Argument<'_>> {
        vec![Argument::Output(&mut self.buffer)]
    }
}

macro_rules! numbers {
    ($($number:ty as $word:ty),*) => {$(
        impl ForWgsl for $number {
            fn for_wgsl(&mut self) -> Vec<Argument<'_>> {
                vec![Argument::Number((*self as $word).to_ne_bytes())]
            }
        }
    )*};
}

numbers!(usize as u32, u32 as u32, f32 as f32);

/// For a tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case, reason = "each field is named after its type")]
        impl<$first: ForWgsl, $($rest: ForWgsl),*> ForWgsl for ($first, $($rest),*) {
            fn for_wgsl(&mut self) -> Vec<Argument<'_>> {
                let ($first, $($rest),*) = self;
                [$first.for_wgsl(), $($rest.for_wgsl()),*].into_iter().flatten().collect()
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
