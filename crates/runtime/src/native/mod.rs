//! Runs a kernel's native form on the CPU.

pub mod access;
pub mod context;
mod interpreted;
pub mod operators;
mod program;
pub mod report;
mod scheduler;
mod threads;

pub(crate) use program::Program;
pub use threads::Threads;

pub(crate) const WARP_SIZE: u32 = 32;
