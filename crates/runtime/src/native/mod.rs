//! Runs a kernel's native form on the CPU.

pub mod access;
pub mod context;
mod interpreted;
pub mod operators;
mod program;
pub mod report;
pub(crate) mod rows;
mod scheduler;
mod shares;
mod stack;
mod stack_store;
mod threads;

pub(crate) use program::Program;
pub use threads::Threads;

pub(crate) const WARP_SIZE: u32 = 32;
