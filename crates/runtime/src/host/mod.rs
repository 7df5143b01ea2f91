//! The host's API, and everything behind it that is the same on every backend.

mod device;
mod emit;
mod faults;
mod interop;
mod launch;
mod lock;
pub(crate) mod log;
mod memory;
mod once_map;
mod stream;

pub use device::Device;
pub use device::info::{AbsentBackend, Backend, DeviceInfo, DeviceList, Features, Limits};
pub use device::math::MathMode;
pub use device::options::DeviceOptions;
#[cfg(any(feature = "cuda", feature = "hip", feature = "wgpu"))]
pub(crate) use device::options::{cache_limit, forced_coarsening};
pub use emit::Target;
pub use launch::argument::Argument;
pub use launch::grid::Grid;
pub use launch::launch;
pub use launch::tuning::{Tuning, TuningTable};
pub(crate) use lock::Lock;
pub use memory::buffer::{Buffer, BufferRange, BufferRangeMut};
pub use memory::pinned::PinnedBuffer;
pub use memory::pool::MemoryStats;
pub use memory::slice::DeviceSlice;
pub(crate) use once_map::OnceMap;
pub use stream::event::Event;
pub use stream::graph::Graph;
pub use stream::{Queue, Stream};
