//! The other implementations that ours are timed beside.

pub mod cubecl;
pub mod cuda;
pub mod job;
pub mod opencl;
pub mod portable;
pub mod rayon;
pub mod wgsl;
