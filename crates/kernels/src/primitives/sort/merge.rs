//! A stable merge sort, for an order that only a comparison gives. Each pass merges neighbouring runs, and each
//! thread makes a stretch of the result, whose sources it finds by bisection (Green, McColl and Bader's merge path).

use std::cmp::Ordering;

use isokern::prelude::*;
use isokern::{Backend, Result, Value};

use crate::primitives::arguments::check_countable;

/// The order of [`sort_by`]. Its fields travel to the device with it.
///
/// ```
/// use std::cmp::Ordering;
///
/// use isokern::prelude::*;
/// use isokern_kernels::primitives::Comparison;
///
/// #[derive(Clone, Copy, DeviceType)]
/// struct Descending;
///
/// #[device]
/// impl Comparison<f32> for Descending {
///     fn compare(&self, a: f32, b: f32) -> Ordering {
///         b.total_cmp(&a)
///     }
/// }
/// ```
#[device]
pub trait Comparison<T: DeviceType>: Value {
    /// `Less` if `a` belongs before `b`.
    fn compare(&self, a: T, b: T) -> Ordering;
}

/// Sorts `items` by a comparison. Equal ones keep their order. It takes as much scratch memory again, and is slower
/// than [`sort_by_key`](super::sort_by_key).
///
/// A comparison that is no total order gives the same items in some order, or else a fault.
///
/// # Errors
/// `InvalidArgument` for 2³² elements or more.
pub fn sort_by<T: DeviceType, C: Comparison<T>>(
    queue: &impl Queue,
    items: &mut DeviceSlice<T>,
    comparison: C,
) -> Result<()> {
    check_countable("sort_by", items.len())?;
    let (stream, len) = (queue.stream(), items.len());
    // A long stretch spreads the cost of its bisections, and a short one keeps a GPU's threads near each other.
    let longest_stretch = if stream.device().info().backend == Backend::Cpu { 128 } else { 8 };
    let mut scratch = stream.uninit(len)?;
    let (mut from, mut to) = (items, &mut *scratch);
    let passes = len.next_power_of_two().ilog2();
    for pass in 0..passes {
        let stretch = (2_usize << pass).min(longest_stretch);
        merge_runs::launch(
            stream,
            Grid::covering(len.div_ceil(stretch)),
            from,
            comparison,
            pass,
            stretch,
            to,
        )?;
        (from, to) = (to, from);
    }
    if passes % 2 == 1 { stream.copy(from, to) } else { Ok(()) }
}

/// How many of the first `count` items of the merged runs come from `left`.
#[device]
fn taken_from_left<T: DeviceType, C: Comparison<T>>(
    left: &[T],
    right: &[T],
    count: usize,
    order: C,
) -> usize {
    let (mut low, mut high) = (count.saturating_sub(right.len()), count.min(left.len()));
    while low < high {
        let middle = (low + high) / 2;
        if order.compare(right[count - 1 - middle], left[middle]).is_lt() {
            high = middle
        } else {
            low = middle + 1
        }
    }
    low
}

/// The runs of `items` have `2^pass` elements.
#[kernel]
fn merge_runs<T: DeviceType, C: Comparison<T>>(
    items: &[T],
    order: C,
    pass: u32,
    stretch: usize,
    merged: &mut Global<T>,
) {
    let (start, run) = (get_global_id(0) * stretch, 1_usize << pass);
    if start >= items.len() {
        return;
    }
    let (base, end) = (start & !(2 * run - 1), items.len().min(start + stretch));
    let both = &items[base..items.len().min(base + 2 * run)];
    let (left, right) = both.split_at(run.min(both.len()));
    let (mut l, left_end) =
        (taken_from_left(left, right, start - base, order), taken_from_left(left, right, end - base, order));
    let (mut r, right_end) = (start - base - l, end - base - left_end);
    // Neighbours agree on the ends that they share, so no item is lost or repeated unless those cross.
    assert!(l <= left_end && r <= right_end, "the comparison of `sort_by` is not a total order");
    for place in start..end {
        if l == left_end || (r < right_end && order.compare(right[r], left[l]).is_lt()) {
            merged[place] = right[r];
            r += 1;
        } else {
            merged[place] = left[l];
            l += 1;
        }
    }
}
