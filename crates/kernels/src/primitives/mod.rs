//! Algorithms on whole buffers: reduce, scan, compact, histogram, sort, and lists by key.
//!
//! Each queues its kernels on a device or a stream and returns without waiting. It takes scratch
//! memory from the device's pool, and accepts any length from 0 up.
//!
//! ```
//! use isokern::prelude::*;
//! use isokern_kernels::primitives::{Sum, exclusive_scan, sort};
//!
//! let device = Device::from_env()?;
//! let mut sizes = device.upload(&[3_u32, 1, 2])?;
//! let mut offsets = device.zeros(3)?;
//! sort(&device, &mut sizes)?;
//! exclusive_scan(&device, &sizes, &mut offsets, Sum)?;
//! assert_eq!(offsets.to_vec()?, [0, 1, 3]);
//! # Ok::<(), isokern::Error>(())
//! ```

mod arguments;
mod chain;
mod compact;
mod even_bins;
mod histogram;
mod lists;
mod operator;
mod reduce;
mod runs;
mod scan;
mod sort;
mod tile;

pub use compact::{Predicate, compact};
pub use even_bins::EvenBins;
pub use histogram::{Binning, ByValue, histogram};
pub(crate) use lists::SaturatingSum;
pub use lists::{FilledLists, ListBuffer, ListsMut};
pub use operator::{Max, Min, Number, Operator, Sum};
pub use reduce::{reduce, segmented_reduce};
pub use scan::{exclusive_scan, inclusive_scan};
pub use sort::{
    Comparison, Key, SortKey, segmented_sort, segmented_sort_pairs, sort, sort_by, sort_by_key, sort_pairs,
};

/// The kernels that GPUs run, instantiated for common types.
pub(crate) fn kernels() -> Vec<isokern::Kernel> {
    [
        reduce::kernels(),
        scan::kernels(),
        compact::kernels(),
        histogram::kernels(),
        sort::kernels(),
        runs::kernels(),
        lists::kernels(),
    ]
    .concat()
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/primitives.md")]
struct Manual;
