//! The other implementations that ours are timed beside.

pub mod cuda;
