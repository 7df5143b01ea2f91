//! What a workload is written with. `docs/internals/workloads.md` has an example.

mod arguments;
mod contest;
mod numbers;
mod sizes;
mod workload;

pub use anyhow::{Result, ensure};

pub(super) use crate::rivals::cuda::source;
pub use arguments::Arguments;
pub use contest::Contest;
pub use numbers::*;
pub use sizes::*;
pub(super) use workload::workload;
pub use workload::{Setup, Workload};
