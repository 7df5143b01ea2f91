//! What a workload is written with. `docs/internals/workloads.md` has an example.

mod arguments;
mod contest;
mod for_wgsl;
mod numbers;
mod on_host;
mod sizes;
mod workload;

pub use anyhow::{Result, ensure};

pub(super) use crate::rivals::cuda::source;
pub use crate::rivals::rayon::atomics;
pub(super) use crate::rivals::rayon::{par_fill, par_for_each};
pub use arguments::Arguments;
pub use contest::Contest;
pub use for_wgsl::ForWgsl;
pub use numbers::*;
pub use on_host::{ForOpenCl, ForRust, memory};
pub use sizes::*;
pub(super) use workload::workload;
pub use workload::{Setup, Workload};
