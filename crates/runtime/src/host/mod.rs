//! The host's API, and everything behind it that is the same on every backend.

mod device;
mod emit;
mod faults;
mod interop;
mod launch;
mod memory;
mod stream;

pub use device::Device;
pub use launch::argument::{Arguments, Erased};
pub use launch::grid::Grid;
pub use launch::hooks;
pub use launch::launch;
pub use launch::parameter::{Argument, Mentioning, Mode, Parameter, Reads, Writes, has_mode};
pub use launch::review::{REVIEWER, review};
pub use memory::append::{AppendBuffer, Appended, Appender};
pub use memory::buffer::{Buffer, BufferRange, BufferRangeMut};
pub use memory::column_range::{ColumnRange, ColumnRangeMut};
pub use memory::columns::{Column, ColumnBuffer, Columns, Field, ViewOfColumns, column};
pub use memory::pinned::PinnedBuffer;
pub use memory::pool::MemoryStats;
pub use memory::slice::DeviceSlice;
pub use memory::transfer::{discard, retire, set_ready};
pub use stream::capture::Capture;
pub use stream::event::Event;
pub use stream::graph::Graph;
pub use stream::{Queue, Stream};
