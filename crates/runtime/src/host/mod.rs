//! The host's API, and everything behind it that is the same on every backend.

mod argument;
mod buffer;
mod device;
mod discovery;
mod emit;
mod event;
mod graph;
mod grid;
mod info;
mod interop;
mod launch;
mod lock;
pub(crate) mod log;
mod math;
mod memory;
mod options;
mod output;
mod pinned;
mod pool;
mod programs;
mod stream;
mod timeline;
mod transfer;
mod tuning;

pub use argument::Argument;
pub use buffer::{Buffer, BufferSlice, BufferSliceMut};
pub use device::Device;
pub use emit::Target;
pub use event::Event;
pub use graph::Graph;
pub use grid::Grid;
pub use info::{AbsentBackend, Backend, DeviceInfo, DeviceList, Features, Limits};
pub use launch::launch;
pub(crate) use lock::{Lock, OnceMap};
pub use math::MathMode;
pub use options::DeviceOptions;
#[cfg(any(feature = "cuda", feature = "hip", feature = "wgpu"))]
pub(crate) use options::{cache_limit, forced_coarsening};
pub use pinned::PinnedBuffer;
pub use pool::MemoryStats;
pub use stream::{Queue, Stream};
pub use tuning::{Tuning, TuningTable};
