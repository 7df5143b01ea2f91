//! How many threads a launch has.

use crate::base::refuse;
use crate::{DeviceInfo, Result, dim3};

/// The blocks and threads of a launch. A launch with no threads does nothing.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel]
/// fn count_threads(count: &[Atomic<u32>]) {
///     count[0].fetch_add(1);
/// }
///
/// let device = Device::from_env()?;
/// let mut count = device.zeros(1)?;
/// count_threads::launch(&device, Grid::new_3d(dim3(2, 3, 1), dim3(4, 4, 1)), &mut count)?;
/// assert_eq!(count.to_vec()?, [6 * 16]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Grid(Shape);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Shape {
    Covering(u64),
    Exact { blocks: [u64; 3], threads: [u64; 3] },
}

impl Grid {
    /// At least `threads` threads along x, so the kernel must compare its id with the length.
    ///
    /// The block size is the kernel's own, or else that in the device's tuning table, or else 256.
    pub fn covering(threads: usize) -> Self {
        Self(Shape::Covering(threads as u64))
    }

    /// `blocks` blocks of `threads` threads each, along x.
    pub fn new(blocks: usize, threads: usize) -> Self {
        Self(Shape::Exact { blocks: [blocks as u64, 1, 1], threads: [threads as u64, 1, 1] })
    }

    /// Blocks and threads on three axes.
    pub fn new_3d(blocks: dim3, threads: dim3) -> Self {
        let widen = |size: dim3| [size.x, size.y, size.z].map(u64::from);
        Self(Shape::Exact { blocks: widen(blocks), threads: widen(threads) })
    }

    pub(in crate::host) fn leaves_block_open(self) -> bool {
        matches!(self.0, Shape::Covering(_))
    }

    /// The blocks and the threads on each axis, checked against the device's limits.
    pub(in crate::host) fn resolve(self, open_block: u32, info: &DeviceInfo) -> Result<([u32; 3], [u32; 3])> {
        let (blocks, threads) = match self.0 {
            Shape::Covering(count) => {
                let block = u64::from(open_block);
                if block == 0 {
                    refuse!(InvalidArgument, "the tuning table gives this kernel blocks of 0 threads");
                }
                ([count.div_ceil(block), 1, 1], [block, 1, 1])
            }
            Shape::Exact { blocks, threads } => (blocks, threads),
        };
        let product = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul);
        let exceeds =
            |sizes: [u64; 3], most: [u32; 3]| (0..3).any(|axis| sizes[axis] > u64::from(most[axis]));
        let (id, limits) = (&info.id, &info.limits);
        if product(threads) > u64::from(limits.threads_per_block) || exceeds(threads, limits.block_size) {
            refuse!(
                TooManyThreads,
                "a block of {threads:?} threads is past the limit on `{id}`: {} in all, and {:?} by axis",
                limits.threads_per_block,
                limits.block_size
            );
        }
        if exceeds(blocks, limits.grid_size) {
            refuse!(
                TooManyBlocks,
                "a grid of {blocks:?} blocks is past the limit on `{id}`: {:?}",
                limits.grid_size
            );
        }
        if product(blocks).saturating_mul(product(threads)) > i64::MAX as u64 {
            refuse!(TooManyBlocks, "a grid of {blocks:?} blocks is past the limit of 2^63 threads");
        }
        Ok((blocks.map(|size| size as u32), threads.map(|size| size as u32)))
    }
}
