//! From the IR to CUDA, HIP or WGSL.

#![allow(dead_code)]

pub mod records;

mod target;

pub use target::{Binding, Dialect, Features, Source, Target};

use crate::Error;
use crate::ir::Kernel;

/// Generates the source of a specialised kernel. The same input always gives the same text.
pub fn generate(_kernel: Kernel, target: &Target) -> Result<Source, Error> {
    Err(Error::Internal(format!("{:?} is not built in", target.dialect)))
}
