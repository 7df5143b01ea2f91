//! The least of the kernel side that lets the host side build. The real types replace this file.
#![allow(missing_docs, non_camel_case_types, clippy::all, clippy::undocumented_unsafe_blocks)]

use isokern_compiler::{Error, front, ir};

pub trait Value {
    fn write_bytes(&self, out: &mut [u8]);
}
pub unsafe trait DeviceType: Copy + Send + Sync + 'static + Value {
    const IS_PLAIN: bool;
    fn is_valid(bytes: &[u8]) -> bool;
}
macro_rules! plain { ($($t:ty),*) => {$(
    impl Value for $t { fn write_bytes(&self, out: &mut [u8]) { out.copy_from_slice(bytemuck::bytes_of(self)) } }
    unsafe impl DeviceType for $t { const IS_PLAIN: bool = true; fn is_valid(_: &[u8]) -> bool { true } }
)*} }
plain!(u8, u16, u32, u64, i32, f32, f64, [u8; 3], [u32; 3], [u32; 0]);

pub struct dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

#[derive(Clone, Copy)]
pub struct Kernel(pub &'static str, pub fn() -> ir::Kernel);
impl Kernel {
    pub fn name(&self) -> &'static str {
        self.0
    }
    pub(crate) fn key(&self) -> usize {
        self.1 as usize
    }
    pub(crate) fn block(&self) -> Option<u32> {
        None
    }
    pub(crate) fn min_blocks(&self) -> Option<u32> {
        None
    }
    pub(crate) fn math(&self) -> Option<ir::MathMode> {
        None
    }
    pub(crate) fn expand(&self, _: &front::Options) -> Result<ir::Kernel, Error> {
        Ok(self.1())
    }
}

pub(crate) mod native {
    use super::*;
    pub struct Program(ir::Signature);
    impl Program {
        pub fn new(_: Kernel, _: ir::MathMode) -> Result<Self, Error> {
            Err(Error::Internal("no native form".into()))
        }
        pub fn signature(&self) -> &ir::Signature {
            &self.0
        }
        pub fn shared_bytes(&self) -> u64 {
            0
        }
        pub unsafe fn run(
            &self,
            _: [u32; 3],
            _: [u32; 3],
            _: &[u8],
            _: &[*mut u8],
        ) -> isokern_compiler::report::Outcome {
            unreachable!()
        }
    }
    pub const WARP_SIZE: u32 = 32;
}
