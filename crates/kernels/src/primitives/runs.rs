//! Forms of the algorithms in which each thread works through a run of elements alone.
//!
//! They suit `cpu`, where a barrier costs more than many elements, and elements that are too large
//! for a tile in shared memory.

use isokern::prelude::*;
use isokern::{Backend, Kernel, MathMode, Result};

use super::compact::Odd;
use super::histogram::bin_of;
use super::{Binning, Operator, Predicate, Sum, exclusive_scan};

const CPU_RUN: usize = 4096;
/// How many of the bins a thread counts without atomics.
const OWN_BINS: usize = 4096;
const LARGE_ELEMENT_RUN: usize = 4;
/// 256 of these fit in the shared memory of any device.
const LARGEST_IN_A_TILE: usize = 56;

/// How a buffer is cut into runs.
#[derive(Clone, Copy)]
pub struct Runs {
    length: usize,
    count: usize,
    grid: Grid,
}

impl Runs {
    /// Long runs, if the device is `cpu`.
    pub fn on_cpu(stream: &Stream, len: usize) -> Option<Self> {
        let count = len.div_ceil(CPU_RUN);
        let is_cpu = stream.device().info().backend == Backend::Cpu;
        is_cpu.then(|| Self { length: CPU_RUN, count, grid: Grid::new(count, 1) })
    }

    /// Short runs, if a `T` is too large for a tile.
    pub fn of_large<T>(len: usize) -> Option<Self> {
        let count = len.div_ceil(LARGE_ELEMENT_RUN);
        (size_of::<T>() > LARGEST_IN_A_TILE).then(|| Self {
            length: LARGE_ELEMENT_RUN,
            count,
            grid: Grid::covering(count),
        })
    }

    /// The total of each run.
    pub fn totals<T: DeviceType, O: Operator<T>>(
        self,
        stream: &Stream,
        input: &DeviceSlice<T>,
        operator: O,
    ) -> Result<Buffer<T>> {
        let mut totals = stream.uninit(self.count)?;
        total_runs::launch(stream, self.grid, input, self.length, &mut totals, operator)?;
        Ok(totals)
    }

    pub fn scan<T: DeviceType, O: Operator<T>>(
        self,
        stream: &Stream,
        input: &DeviceSlice<T>,
        output: &mut DeviceSlice<T>,
        operator: O,
        is_inclusive: bool,
    ) -> Result<()> {
        let mut carries = stream.uninit(if self.count > 1 { self.count } else { 0 })?;
        if self.count > 1 {
            exclusive_scan(stream, &self.totals(stream, input, operator)?, &mut carries, operator)?;
        }
        scan_runs::launch(stream, self.grid, input, self.length, &carries, output, operator, is_inclusive)
    }

    /// `input` is not empty.
    pub fn compact<T: DeviceType, P: Predicate<T>>(
        self,
        stream: &Stream,
        input: &DeviceSlice<T>,
        output: &mut DeviceSlice<T>,
        count: &mut DeviceSlice<u32>,
        predicate: P,
    ) -> Result<()> {
        let (mut counts, mut starts) = (stream.uninit(self.count)?, stream.uninit(self.count)?);
        count_kept::launch(stream, self.grid, input, self.length, &mut counts, predicate)?;
        exclusive_scan(stream, &counts, &mut starts, Sum)?;
        compact_runs::launch(stream, self.grid, input, self.length, &starts, output, count, predicate)
    }

    /// Adds to `counts`.
    pub fn histogram<T: DeviceType, B: Binning<T>>(
        self,
        stream: &Stream,
        input: &DeviceSlice<T>,
        counts: &mut DeviceSlice<u32>,
        binning: B,
        is_fitted: bool,
    ) -> Result<()> {
        // Each run ends by adding its counts to the atomics. Longer runs amortise that.
        const JOINED: usize = 16;
        let grid = Grid::new(self.count.div_ceil(JOINED), 1);
        bin_runs::launch(stream, grid, input, JOINED * self.length, counts, binning, is_fitted)
    }
}

/// Whether a device may associate the operations in its own way. In `strict` mode, floats must be combined in
/// the same order on every device.
pub fn may_regroup<T: DeviceType, O: Operator<T>>(stream: &Stream) -> bool {
    O::IS_EXACT || stream.device().math() != MathMode::Strict
}

/// This thread's elements. A thread past the end has none.
#[device]
fn own_run<T: DeviceType>(input: &[T], length: usize) -> &[T] {
    let start = input.len().min(get_global_id(0) * length);
    &input[start..input.len().min(start + length)]
}

#[kernel]
fn total_runs<T: DeviceType, O: Operator<T>>(
    input: &[T],
    length: usize,
    totals: &mut Global<T>,
    operator: O,
) {
    if get_global_id(0) < totals.len() {
        let items = own_run(input, length).iter();
        totals[get_global_id(0)] =
            items.fold(operator.identity(), |total, item| operator.combine(total, *item));
    }
}

/// `carries` is empty if there is only one run.
#[kernel]
fn scan_runs<T: DeviceType, O: Operator<T>>(
    input: &[T],
    length: usize,
    carries: &[T],
    output: &mut Global<T>,
    operator: O,
    is_inclusive: bool,
) {
    let number = get_global_id(0);
    let mut running = if number < carries.len() { carries[number] } else { operator.identity() };
    for (j, item) in own_run(input, length).iter().enumerate() {
        let next = operator.combine(running, *item);
        output[number * length + j] = if is_inclusive { next } else { running };
        running = next;
    }
}

#[kernel]
fn count_kept<T: DeviceType, P: Predicate<T>>(
    input: &[T],
    length: usize,
    counts: &mut Global<u32>,
    predicate: P,
) {
    if get_global_id(0) < counts.len() {
        counts[get_global_id(0)] =
            own_run(input, length).iter().map(|item| predicate.keeps(*item) as u32).sum();
    }
}

#[kernel]
fn compact_runs<T: DeviceType, P: Predicate<T>>(
    input: &[T],
    length: usize,
    starts: &[u32],
    output: &mut Global<T>,
    count: &mut Global<u32>,
    predicate: P,
) {
    let (number, room) = (get_global_id(0), output.len());
    if number >= starts.len() {
        return;
    }
    let mut place = starts[number] as usize;
    for item in own_run(input, length) {
        if predicate.keeps(*item) {
            assert!(place < room, "`output` has length {room}, which is too short");
            output[place] = *item;
            place += 1;
        }
    }
    if number + 1 == starts.len() {
        count[0] = place as u32;
    }
}

#[kernel]
fn bin_runs<T: DeviceType, B: Binning<T>>(
    input: &[T],
    length: usize,
    counts: &[Atomic<u32>],
    binning: B,
    #[specialize] is_fitted: bool,
) {
    let mut own = [0_u32; OWN_BINS];
    for item in own_run(input, length) {
        let bin = bin_of(*item, binning, is_fitted, counts.len()).unwrap_or(u32::MAX) as usize;
        if bin < own.len() {
            own[bin] += 1;
        } else if bin < counts.len() {
            counts[bin].fetch_add(1);
        }
    }
    for (count, own) in counts.iter().zip(own.iter()) {
        count.fetch_add(*own);
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![
        total_runs::kernel::<u32, Sum>(),
        scan_runs::kernel::<u32, Sum>(),
        count_kept::kernel::<u32, Odd>(),
        compact_runs::kernel::<u32, Odd>(),
    ]
}
