//! Write a GPU kernel once, in ordinary Rust, and run it on CUDA, HIP, WGSL or the CPU.

mod backend;
mod error;
mod host;
mod seam;

pub use error::{Error, Fault, FaultKind, Reason, Result};
pub use host::{
    AbsentBackend, Backend, Buffer, BufferSlice, BufferSliceMut, Device, DeviceInfo, DeviceList,
    DeviceOptions, Event, Features, Graph, Grid, Limits, MemoryStats, PinnedBuffer, Queue, Stream, Target,
    Tuning, TuningTable,
};
pub use isokern_compiler::ir::MathMode;
use seam::native;
pub use seam::{DeviceType, Kernel, Value, dim3};

#[doc(hidden)]
pub mod __private {
    pub use crate::host::{Argument, launch};
}
