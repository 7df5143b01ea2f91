//! Runs a kernel's native form on the CPU.

pub mod access;
pub mod context;
mod interpreted;
pub mod operators;
mod program;
pub mod report;
mod rows;
mod scheduler;
mod stack;
mod threads;

pub(crate) use program::Program;
pub use threads::Threads;

pub(crate) const WARP_SIZE: u32 = 32;
