//! Counts how many elements fall in each bin.

use isokern::Value;
use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::EvenBins;
use super::arguments::check_countable;
use super::runs::Runs;
use super::tile::{THREADS, load};

const ITEMS: usize = 16;
const TILE: usize = ITEMS * THREADS;
/// Enough to keep the memory busy, and few enough that adding up the blocks' counts costs little.
const BLOCKS_PER_UNIT: usize = 4;
/// For a device that does not say how many compute units it has.
const ASSUMED_UNITS: u32 = 512;
/// Up to so many bins, a block counts in shared memory.
const SHARED_BINS: usize = 4096;

/// Which bin of a [`histogram`] an element belongs to.
#[device]
pub trait Binning<T: DeviceType>: Value {
    /// The bin of `item`, of `bins` in all. With `None`, or `bins` and above, it is not counted.
    fn bin(&self, item: T, bins: u32) -> Option<u32>;

    /// Precomputes the part of `bin` that is the same for every item. `None` if there is no fast path for
    /// this many bins.
    #[doc(hidden)]
    fn fitted(&self, _bins: u32) -> Option<Self> {
        Some(*self)
    }

    /// The fast path of `bin`, to be called on the result of `fitted`.
    #[doc(hidden)]
    fn fitted_bin(&self, item: T, bins: u32) -> Option<u32> {
        self.bin(item, bins)
    }
}

/// An integer is the number of its own bin.
#[derive(Clone, Copy, Debug, Default, DeviceType)]
pub struct ByValue;

macro_rules! by_value {
    ($($ty:ty)*) => {$(
        #[device]
        impl Binning<$ty> for ByValue {
            fn bin(&self, item: $ty, bins: u32) -> Option<u32> {
                if (item as u64) < bins as u64 { Some(item as u32) } else { None }
            }
        }
    )*};
}

by_value!(u8 i8 u16 i16 u32 i32 u64 i64);

/// The bin of `item`, by the quicker way if `binning` is fitted.
#[device(inline = always)]
pub(super) fn bin_of<T: DeviceType, B: Binning<T>>(
    item: T,
    binning: B,
    is_fitted: bool,
    bins: usize,
) -> Option<u32> {
    if is_fitted { binning.fitted_bin(item, bins as u32) } else { binning.bin(item, bins as u32) }
}

/// Sets each of `counts` to the number of elements that `binning` puts in that bin.
///
/// # Errors
/// `InvalidArgument` for 2³² elements or more.
pub fn histogram<T: DeviceType, B: Binning<T>>(
    queue: &impl Queue,
    input: &DeviceSlice<T>,
    counts: &mut DeviceSlice<u32>,
    binning: B,
) -> Result<()> {
    check_countable("histogram", input.len().max(counts.len()))?;
    let (stream, fitted) = (queue.stream(), binning.fitted(counts.len() as u32));
    let (binning, is_fitted) = (fitted.unwrap_or(binning), fitted.is_some());
    stream.fill(counts, 0)?;
    if let Some(runs) = Runs::on_cpu(stream, input.len()) {
        return runs.histogram(stream, input, counts, binning, is_fitted);
    }
    let device = stream.device();
    let most_blocks = BLOCKS_PER_UNIT * device.info().compute_units.unwrap_or(ASSUMED_UNITS) as usize;
    let grid = Grid::new(input.len().div_ceil(TILE).min(most_blocks), THREADS);
    let has_room = device.info().limits.shared_bytes > size_of::<[u32; SHARED_BINS]>() as u64;
    match counts.len() {
        0 => Ok(()),
        1..=SHARED_BINS if has_room => {
            count_in_shared::launch(stream, grid, input, counts, binning, is_fitted)
        }
        _ => count_in_global::launch(stream, grid, input, counts, binning, is_fitted),
    }
}

#[kernel(block = THREADS)]
fn count_in_shared<T: DeviceType, B: Binning<T>>(
    input: &[T],
    counts: &[Atomic<u32>],
    binning: B,
    #[specialize] is_fitted: bool,
) {
    let (own, bins) = (shared!([Atomic<u32>; SHARED_BINS]), counts.len().min(SHARED_BINS));
    for bin in (get_local_id(0)..bins).step_by(THREADS) {
        own[bin].store(0);
    }
    barrier!();
    for_each_bin(input, binning, is_fitted, bins, |bin| _ = own[bin].fetch_add(1));
    barrier!();
    for bin in (get_local_id(0)..bins).step_by(THREADS) {
        let count = own[bin].load();
        if count != 0 {
            counts[bin].fetch_add(count);
        }
    }
}

#[kernel(block = THREADS)]
fn count_in_global<T: DeviceType, B: Binning<T>>(
    input: &[T],
    counts: &[Atomic<u32>],
    binning: B,
    #[specialize] is_fitted: bool,
) {
    for_each_bin(input, binning, is_fitted, counts.len(), |bin| _ = counts[bin].fetch_add(1));
}

/// Calls `count` with the bin of each of this thread's elements that has one.
#[device]
fn for_each_bin<T: DeviceType, B: Binning<T>>(
    input: &[T],
    binning: B,
    is_fitted: bool,
    bins: usize,
    count: impl Fn(usize),
) {
    let count_item = |item: T| {
        if let Some(bin) = bin_of(item, binning, is_fitted, bins)
            && (bin as usize) < bins
        {
            count(bin as usize);
        }
    };
    for start in (get_group_id(0) * TILE..input.len()).step_by(get_num_groups(0) * TILE) {
        let first = start + get_local_id(0);
        if start + TILE <= input.len() {
            for item in load::<T, ITEMS>(input, first, THREADS, input[start]) {
                count_item(item);
            }
        } else {
            for i in (first..input.len()).step_by(THREADS) {
                count_item(input[i]);
            }
        }
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![count_in_shared::kernel::<f32, EvenBins<f32>>(), count_in_global::kernel::<f32, EvenBins<f32>>()]
}
