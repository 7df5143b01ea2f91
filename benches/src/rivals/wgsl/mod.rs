//! WGSL written by hand, on plain wgpu: the ceiling for our `wgpu` backend.

#![cfg_attr(not(feature = "wgpu"), allow(dead_code, reason = "nothing runs the shaders"))]

#[cfg(feature = "wgpu")]
mod program;

use anyhow::Result;
use isokern::Device;

#[cfg(not(feature = "wgpu"))]
pub use left_out::{Gpu, Program};
#[cfg(feature = "wgpu")]
pub use program::{Gpu, Program};

pub const NAME: &str = "wgsl-plain";

/// A shader with one entry point. Its immediates are the numbers among the arguments, and its bindings the buffers.
pub struct Source<'a> {
    pub text: &'a str,
    pub blocks: [usize; 2],
    /// The bindings that each run begins by zeroing.
    pub zeroed: &'a [usize],
}

pub enum Argument<'a> {
    Number([u8; 4]),
    Input(&'a dyn Bytes),
    Output(&'a mut dyn Bytes),
}

/// One of our buffers. The rival has a device of its own, and so works on a copy.
pub trait Bytes {
    fn read(&self) -> Result<Vec<u8>>;

    /// `bytes` may go on past the buffer's end.
    fn write(&mut self, device: &Device, bytes: &[u8]) -> Result<()>;
}

#[cfg(not(feature = "wgpu"))]
mod left_out {
    use std::time::Duration;

    use super::*;
    use crate::rivals::job::OrAbsent;

    pub enum Gpu {}

    pub struct Program(Gpu);

    impl Gpu {
        pub fn beside(_: &Device) -> OrAbsent<Self> {
            Err("this build leaves out wgpu".to_owned())
        }
    }

    impl Program {
        /// # Safety
        /// There is no `Gpu` to call it with.
        pub unsafe fn new(gpu: Gpu, _: &Source, _: &[Argument]) -> Result<Self> {
            match gpu {}
        }

        pub fn time(&self, _: u32) -> Result<Duration> {
            match self.0 {}
        }

        pub fn hand_back(&self, _: &Device, _: Vec<Argument>) -> Result<()> {
            match self.0 {}
        }
    }
}
