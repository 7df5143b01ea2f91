//! Algorithms over whole buffers.

mod scan;

pub(crate) use scan::{exclusive_sum, kernels};
