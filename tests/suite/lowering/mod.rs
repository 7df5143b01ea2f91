//! What the translation to CUDA, HIP and WGSL has to get right, as kernels on every device.

mod arithmetic;
mod control;
mod fast_math;
mod functions;
mod memory;
mod rounding;
mod source;
mod speed;
mod unrolling;

use crate::support::compiles;
