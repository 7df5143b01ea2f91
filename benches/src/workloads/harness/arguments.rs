//! The numbers and buffers that our kernels and their CUDA rivals both work on.

use std::fmt::Debug;
use std::ops::{Deref, DerefMut};

use anyhow::Result;
use isokern::prelude::*;

use super::numbers::ensure_all;
use crate::rivals::cuda::Argument;

/// Most workloads use a tuple of numbers, buffers and [`Output`]s, in the order of the rival's parameters.
pub trait Arguments {
    /// Whether our side replaces buffers, so that their addresses must be taken anew for each run of a rival.
    const MOVES_BUFFERS: bool = false;

    /// What the rival's `launch` takes after the stream.
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>>;

    /// Fills the outputs with what no implementation would write.
    fn spoil(&mut self, _device: &Device) -> Result<()> {
        Ok(())
    }
}

/// A buffer that is filled with poison before each checked run, so that none passes on another's result.
pub struct Output<T> {
    pub(super) buffer: Buffer<T>,
    pub(super) poison: T,
}

impl<T: DeviceType + Debug + PartialEq + Sync> Output<T> {
    /// Reads it, and fails if an element is still the poison, or holds a NaN.
    pub fn written(&self) -> Result<Vec<T>> {
        let (found, poison) = (self.buffer.to_vec()?, self.poison);
        #[allow(clippy::eq_op, reason = "it finds a NaN in any field")]
        ensure_all(&found, |_, value| value == value && value != poison)?;
        Ok(found)
    }
}

impl<T> Deref for Output<T> {
    type Target = DeviceSlice<T>;

    fn deref(&self) -> &DeviceSlice<T> {
        &self.buffer
    }
}

impl<T> DerefMut for Output<T> {
    fn deref_mut(&mut self) -> &mut DeviceSlice<T> {
        &mut self.buffer
    }
}

impl<T: DeviceType> Arguments for Output<T> {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        self.buffer.for_cuda(device)
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        Ok(device.fill(&mut self.buffer, self.poison)?)
    }
}

impl<T: DeviceType> Arguments for Buffer<T> {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        Ok(vec![Argument::address(device, self)?])
    }
}

impl<A: Arguments> Arguments for &mut A {
    const MOVES_BUFFERS: bool = A::MOVES_BUFFERS;

    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        A::for_cuda(self, device)
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        A::spoil(self, device)
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Arguments for $number {
            fn for_cuda(&mut self, _: &Device) -> Result<Vec<Argument>> {
                Ok(vec![(*self).into()])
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
        impl<$first: Arguments, $($rest: Arguments),*> Arguments for ($first, $($rest),*) {
            const MOVES_BUFFERS: bool = $first::MOVES_BUFFERS $(|| $rest::MOVES_BUFFERS)*;

            fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
                let ($first, $($rest),*) = self;
                Ok([$first.for_cuda(device)?, $($rest.for_cuda(device)?),*].concat())
            }

            fn spoil(&mut self, device: &Device) -> Result<()> {
                let ($first, $($rest),*) = self;
                $($rest.spoil(device)?;)*
                $first.spoil(device)
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
