//! Totals of a buffer, and of its segments.
//!
//! In these kernels the order of the operations depends on the lengths alone, never on the device.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::arguments::{check_countable, check_length};
use super::runs::{Runs, may_regroup};
use super::tile::{THREADS, load};
use super::{Operator, Sum};

/// How many loads a thread keeps in flight.
const ITEMS: usize = 16;
const SEGMENT_ITEMS: usize = 4;
const TILE: usize = ITEMS * THREADS;
/// The blocks' totals then fit in one tile, so a second launch can finish the reduction.
const MOST_BLOCKS: usize = TILE;
/// One thread reduces a segment of up to this length, and a block any longer one.
const SHORT_SEGMENT: usize = 64;

/// Combines all of `input`, in order, into the one element of `output`. An empty input gives the identity.
///
/// A float result is the same in every run, and in `strict` mode on every device.
///
/// # Errors
/// `InvalidArgument` unless `output` has one element.
pub fn reduce<T: DeviceType, O: Operator<T>>(
    queue: &impl Queue,
    input: &DeviceSlice<T>,
    output: &mut DeviceSlice<T>,
    operator: O,
) -> Result<()> {
    check_length("reduce", "output", output.len(), 1)?;
    let stream = queue.stream();
    if let Some(runs) = Runs::on_cpu(stream, input.len())
        && may_regroup::<T, O>(stream)
        && !input.is_empty()
    {
        let totals = runs.totals(stream, input, operator)?;
        return if totals.len() == 1 {
            stream.copy(&totals, output)
        } else {
            reduce(stream, &totals, output, operator)
        };
    }
    let blocks = input.len().div_ceil(TILE).min(MOST_BLOCKS);
    if blocks <= 1 {
        return reduce_tiles::launch(queue, Grid::new(1, THREADS), input, output, operator);
    }
    let mut totals = stream.uninit(blocks)?;
    reduce_tiles::launch(queue, Grid::new(blocks, THREADS), input, &mut totals, operator)?;
    reduce_tiles::launch(queue, Grid::new(1, THREADS), &totals, output, operator)
}

/// Combines `input[offsets[i]..offsets[i + 1]]` into `output[i]`, as [`reduce`] would.
///
/// `offsets` is one longer than `output`. An offset that is less than the one before it, or past the end of
/// `input`, is a fault.
///
/// # Errors
/// `InvalidArgument` for another length of `offsets`, and for 2³² segments or more.
pub fn segmented_reduce<T: DeviceType, O: Operator<T>>(
    queue: &impl Queue,
    input: &DeviceSlice<T>,
    offsets: &DeviceSlice<u32>,
    output: &mut DeviceSlice<T>,
    operator: O,
) -> Result<()> {
    check_length("segmented_reduce", "offsets", offsets.len(), output.len() + 1)?;
    check_countable("segmented_reduce", output.len())?;
    let (stream, segments) = (queue.stream(), output.len());
    let (mut count, mut long) = (stream.zeros(1)?, stream.uninit(segments)?);
    reduce_short::launch(
        stream,
        Grid::covering(segments),
        input,
        offsets,
        output,
        &mut count,
        &mut long,
        operator,
    )?;
    let blocks = segments.min(input.len() / (SHORT_SEGMENT + 1)).min(MOST_BLOCKS);
    reduce_long::launch(stream, Grid::new(blocks, THREADS), input, offsets, output, &count, &long, operator)
}

#[kernel(block = THREADS)]
fn reduce_tiles<T: DeviceType, O: Operator<T>>(input: &[T], totals: &mut Global<T>, operator: O) {
    let total = if O::IS_COMMUTATIVE {
        let mut own = operator.identity();
        for start in (get_group_id(0) * TILE..input.len()).step_by(get_num_groups(0) * TILE) {
            for item in load::<T, ITEMS>(input, start + get_local_id(0), THREADS, operator.identity()) {
                own = operator.combine(own, item);
            }
        }
        block::reduce(own, |a, b| operator.combine(a, b))
    } else {
        let share = input.len().div_ceil(get_num_groups(0) * TILE) * TILE;
        let start = input.len().min(get_group_id(0) * share);
        total_in_order::<T, O, ITEMS>(&input[start..input.len().min(start + share)], operator)
    };
    if get_local_id(0) == 0 {
        totals[get_group_id(0)] = total;
    }
}

/// The block's total of `items`, of which each thread takes `RUN` consecutive ones at a time.
#[device]
fn total_in_order<T: DeviceType, O: Operator<T>, const RUN: usize>(items: &[T], operator: O) -> T {
    let mut total = operator.identity();
    for start in (0..items.len()).step_by(RUN * THREADS) {
        let run = load::<T, RUN>(items, start + get_local_id(0) * RUN, 1, operator.identity());
        let own = (1..RUN).fold(run[0], |own, j| operator.combine(own, run[j]));
        total = operator.combine(total, block::reduce(own, |a, b| operator.combine(a, b)));
    }
    total
}

/// The range of a segment in a buffer of length `len`.
#[device]
pub fn segment(offsets: &[u32], number: usize, len: usize) -> (usize, usize) {
    let (start, end) = (offsets[number] as usize, offsets[number + 1] as usize);
    assert!(start <= end && end <= len, "segment {number} is {start}..{end}, which is no range of 0..{len}");
    (start, end)
}

/// Reduces the short segments, and lists the `long` ones.
#[kernel]
fn reduce_short<T: DeviceType, O: Operator<T>>(
    input: &[T],
    offsets: &[u32],
    output: &mut Global<T>,
    count: &[Atomic<u32>],
    long: &mut Global<u32>,
    operator: O,
) {
    let number = get_global_id(0);
    if number >= output.len() {
        return;
    }
    let (start, end) = segment(offsets, number, input.len());
    if end - start <= SHORT_SEGMENT {
        output[number] = (start..end).fold(operator.identity(), |total, i| operator.combine(total, input[i]));
    } else {
        long[count[0].fetch_add(1) as usize] = number as u32;
    }
}

#[kernel(block = THREADS)]
fn reduce_long<T: DeviceType, O: Operator<T>>(
    input: &[T],
    offsets: &[u32],
    output: &mut Global<T>,
    count: &[u32],
    long: &[u32],
    operator: O,
) {
    for place in (get_group_id(0)..count[0] as usize).step_by(get_num_groups(0)) {
        let number = long[place] as usize;
        let items = &input[offsets[number] as usize..offsets[number + 1] as usize];
        let total = if O::IS_COMMUTATIVE {
            let mut own = operator.identity();
            for start in (0..items.len()).step_by(SEGMENT_ITEMS * THREADS) {
                for item in
                    load::<T, SEGMENT_ITEMS>(items, start + get_local_id(0), THREADS, operator.identity())
                {
                    own = operator.combine(own, item);
                }
            }
            block::reduce(own, |a, b| operator.combine(a, b))
        } else {
            total_in_order::<T, O, SEGMENT_ITEMS>(items, operator)
        };
        if get_local_id(0) == 0 {
            output[number] = total;
        }
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![
        reduce_tiles::kernel::<u32, Sum>(),
        reduce_short::kernel::<u32, Sum>(),
        reduce_long::kernel::<u32, Sum>(),
    ]
}
