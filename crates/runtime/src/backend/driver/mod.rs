//! The `cuda` and `hip` backends. HIP mirrors CUDA's driver API call for call, so they are one
//! adapter, and every test on either runs the host logic of both. `api` holds the differences.

mod api;
mod compiler;
mod gpu;
mod graph;
mod library;
mod records;
mod resources;
mod staging;
mod stream;
mod uncached;
mod usage;

use std::fmt;

use super::{Candidate, Context};
use crate::Result;
use crate::base::OnceMap;
pub(super) use compiler::compiler;
use gpu::Gpu;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[allow(dead_code, reason = "a feature that is off never names its vendor")]
pub(super) enum Vendor {
    Cuda,
    Hip,
}

impl Vendor {
    fn pick<T>(self, cuda: T, hip: T) -> T {
        match self {
            Self::Cuda => cuda,
            Self::Hip => hip,
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.pick("CUDA", "HIP"))
    }
}

pub(super) fn candidates(vendor: Vendor) -> Result<Vec<Candidate>> {
    Ok(vec![Candidate { is_hardware_gpu: true }; api::driver(vendor)?.device_count])
}

pub(super) fn context(vendor: Vendor, index: usize) -> Result<&'static dyn Context> {
    static GPUS: OnceMap<(Vendor, usize), Gpu> = OnceMap::new();
    Ok(GPUS.get_or_make((vendor, index), || Gpu::open(vendor, index))?)
}
