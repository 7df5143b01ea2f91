//! Write a GPU kernel once, in ordinary Rust, and run it on CUDA, HIP, WGSL or the CPU.
//!
//! ```
//! use isokern::prelude::*;
//!
//! #[kernel]
//! fn saxpy(a: f32, x: &[f32], y: &mut Global<f32>) {
//!     let i = get_global_id(0);
//!     if i < y.len() {
//!         y[i] += a * x[i];
//!     }
//! }
//!
//! let device = Device::from_env()?;
//! let x = device.upload(&[1.0, 2.0, 3.0])?;
//! let mut y = device.upload(&[10.0, 20.0, 30.0])?;
//! saxpy::launch(&device, Grid::covering(y.len()), 2.0, &x, &mut y)?;
//! assert_eq!(y.to_vec()?, [12.0, 24.0, 36.0]);
//! # Ok::<(), isokern::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | Write a kernel | [`macro@kernel`], [`macro@device`], [`derive@DeviceType`], [`Global`], [`shared!`], [`barrier!`], [`Atomic`] |
//! | Group its data | [`macro@device`] with `host`, [`derive@Columns`], [`ColumnBuffer`] |
//! | Share work between threads | [`warp`], [`block`] |
//! | Run it | [`Device`], [`Buffer`], [`Grid`], [`Stream`], [`Graph`] |
//! | Test and debug it | [`macro@test`], [`Fault`], [`device_trace!`], [`Kernel::emit`] |
//! | Make it faster | [`Device::inspect`], [`Kernel::inspect`], [`Device::autotune`] |
//!
//! The manual is the `docs` folder of the source. Search here for a C++ qualifier, such as `GPUd`, to find
//! its replacement.
//!
//! # Cargo features
//!
//! `cuda`, `hip` and `wgpu` are on by default, and load their drivers at run time. Without them there are
//! `cpu` and `check`, and the build is far shorter. `mint` converts vectors and matrices to `mint`'s types.
//! `num-complex` lets buffers hold that crate's `Complex`, and kernels compute with it.
//!
//! # Errors
//!
//! Beside the [reasons](Reason) that a call lists, any call on a GPU can fail with `DriverError` or `DeviceLost`.

#![warn(clippy::missing_errors_doc)]

// The library of device functions uses the macros too.
extern crate self as isokern;

mod backend;
mod base;
mod config;
mod debug;
mod host;
mod kernel;
mod library;
#[doc(hidden)]
mod native;
#[doc(hidden)]
mod reflect;
#[doc(hidden)]
mod thread;
mod types;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use base::error::{Error, Fault, FaultKind, Reason, Result};
pub use config::{
    AbsentBackend, Backend, DeviceInfo, DeviceList, DeviceOptions, Features, Inspection, Limits, MathMode,
    RemainingCheck, Target, Tuning, TuningTable,
};
pub use debug::{TensorStorage, TensorView};
#[doc(no_inline)]
pub use half::{bf16, f16};
pub use host::{
    AppendBuffer, Appended, Appender, Buffer, BufferRange, BufferRangeMut, Column, ColumnBuffer, ColumnRange,
    ColumnRangeMut, Columns, Device, DeviceSlice, Event, Graph, Grid, MemoryStats, PinnedBuffer, Queue,
    Stream,
};
pub use isokern_macros::{Columns, DeviceType, device, kernel, test};
pub use kernel::Kernel;
pub use library::containers::{ArrayVec, AtomicVec};
pub use library::indexing::*;
pub use library::matrix::{Matrix, SymmetricMatrix, Vector};
pub use library::random::Philox;
pub use library::real::Real;
pub use library::special::{erf, erfc, ln_gamma};
pub use library::vector::*;
pub use library::{block, warp};
pub use types::{Atomic, AtomicInteger, AtomicNumber, DeviceType, Element, Global, Shared, Value, View};

/// What kernels and their launches need.
pub mod prelude {
    pub use crate::library::indexing::*;
    pub use crate::library::vector::*;
    pub use crate::{
        AppendBuffer, Appended, Appender, ArrayVec, AtomicVec, Matrix, Philox, SymmetricMatrix, Vector,
        block, warp,
    };
    pub use crate::{
        Atomic, Buffer, ColumnBuffer, Columns, Device, DeviceSlice, DeviceType, Global, Grid, Queue, Shared,
        Stream, View, barrier, fence, shared, warp_barrier,
    };
    pub use crate::{TensorView, device_trace, warp_println};
    #[doc(no_inline)]
    pub use half::{bf16, f16};
    pub use isokern_macros::{device, kernel};
}
