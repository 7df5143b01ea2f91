//! Counts how many elements fall in each bin.

use isokern::Value;
use isokern::prelude::*;
use isokern::{Error, Kernel, Reason, Result};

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

    /// Does the part of `bin` that is the same for every item.
    #[doc(hidden)]
    fn fitted(&self, _bins: u32) -> Self {
        *self
    }

    /// Does the rest.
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

/// Bins of equal width that cover `low..high`, for `f32` or `f64`. NaNs are not counted.
///
/// A value on the edge between two bins counts in the upper one. So may one that is within rounding of the edge.
#[derive(Clone, Copy, Debug, DeviceType)]
#[repr(C)]
pub struct EvenBins<T> {
    low: T,
    high: T,
    /// Bins to a unit.
    scale: T,
}

impl<T: isokern::Real> EvenBins<T> {
    /// The bins from `low` up to `high`.
    ///
    /// # Errors
    /// `InvalidArgument` unless `low < high`, a finite distance apart.
    pub fn new(low: T, high: T) -> Result<Self> {
        let scale = T::ONE / (high - low);
        if scale > T::ZERO && T::ONE / scale > T::ZERO {
            return Ok(Self { low, high, scale });
        }
        let message = format!("even bins need a finite range that is not empty, not {low:?}..{high:?}");
        Err(Error::new(Reason::InvalidArgument, message).logged())
    }
}

macro_rules! even_bins {
    ($($ty:ident in $bits:ident)*) => {$(
        #[device]
        impl Binning<$ty> for EvenBins<$ty> {
            fn bin(&self, item: $ty, bins: u32) -> Option<u32> {
                self.fitted(bins).fitted_bin(item, bins)
            }

            /// Rounds the scale up just so far that no edge falls short of its number.
            fn fitted(&self, bins: u32) -> Self {
                let (low, high) = (self.low, self.high);
                let width = high - low;
                let scale = bins as $ty / width;
                // An edge's distance from `low` takes one more bit than the width for each halving of it.
                let has_spare_bits = width.to_bits().trailing_zeros() >= bins.trailing_zeros();
                let subtracts_exactly = low == 0.0 || (has_spare_bits && high - width == low && width + low == high);
                // Otherwise three roundings may each go down: of that distance, of the width and of the scale.
                let steps = if subtracts_exactly { (scale.mul_add(width, -(bins as $ty)) < 0.0) as u32 } else { 3 };
                let raised = <$ty>::from_bits(scale.to_bits() + steps as $bits);
                Self { low, high, scale: raised.min(<$ty>::MAX) }
            }

            fn fitted_bin(&self, item: $ty, bins: u32) -> Option<u32> {
                let bin = ((item - self.low) * self.scale) as u32;
                // Rounding may carry an item just under `high` past the last bin.
                if item >= self.low && item < self.high { Some(bin.min(bins.wrapping_sub(1))) } else { None }
            }
        }
    )*};
}

even_bins!(f32 in u32 f64 in u64);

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
    let (stream, binning) = (queue.stream(), binning.fitted(counts.len() as u32));
    stream.fill(counts, 0)?;
    if let Some(runs) = Runs::on_cpu(stream, input.len()) {
        return runs.histogram(stream, input, counts, binning);
    }
    let device = stream.device();
    let most_blocks = BLOCKS_PER_UNIT * device.info().compute_units.unwrap_or(ASSUMED_UNITS) as usize;
    let grid = Grid::new(input.len().div_ceil(TILE).min(most_blocks), THREADS);
    let has_room = device.info().limits.shared_bytes > size_of::<[u32; SHARED_BINS]>() as u64;
    match counts.len() {
        0 => Ok(()),
        1..=SHARED_BINS if has_room => count_in_shared::launch(stream, grid, input, counts, binning),
        _ => count_in_global::launch(stream, grid, input, counts, binning),
    }
}

#[kernel(block = THREADS)]
fn count_in_shared<T: DeviceType, B: Binning<T>>(input: &[T], counts: &[Atomic<u32>], binning: B) {
    let (own, bins) = (shared!([Atomic<u32>; SHARED_BINS]), counts.len().min(SHARED_BINS));
    for bin in (get_local_id(0)..bins).step_by(THREADS) {
        own[bin].store(0);
    }
    barrier!();
    for_each_bin(input, binning, bins, |bin| _ = own[bin].fetch_add(1));
    barrier!();
    for bin in (get_local_id(0)..bins).step_by(THREADS) {
        let count = own[bin].load();
        if count != 0 {
            counts[bin].fetch_add(count);
        }
    }
}

#[kernel(block = THREADS)]
fn count_in_global<T: DeviceType, B: Binning<T>>(input: &[T], counts: &[Atomic<u32>], binning: B) {
    for_each_bin(input, binning, counts.len(), |bin| _ = counts[bin].fetch_add(1));
}

/// Calls `count` with the bin of each of this thread's elements that has one.
#[device]
fn for_each_bin<T: DeviceType, B: Binning<T>>(input: &[T], binning: B, bins: usize, count: impl Fn(usize)) {
    let count_item = |item: T| {
        if let Some(bin) = binning.fitted_bin(item, bins as u32)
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
