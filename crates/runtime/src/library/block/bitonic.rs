//! A bitonic network whose comparisons all point one way, so that it sorts any length.

use std::cmp::Ordering;

use super::{Workers, workers};
use crate::library::warp::precedes;
use crate::{View, barrier, device};

/// Sorts `items`, a range of a shared array or of a buffer, by ascending `key`. NaN keys come last.
///
/// It begins and ends with a barrier. Equal keys may change order, in the same way on every device
/// and at every block size. The threads that have not returned share the work.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel(block = 64)]
/// fn sort_by_x(points: &mut Global<float2>) {
///     let mut tile = shared!([float2; 64]);
///     tile[get_local_id(0)] = points[get_global_id(0)];
///     block::sort(&mut tile[..], |point| point.x);
///     points[get_global_id(0)] = tile[get_local_id(0)];
/// }
/// ```
#[device(__builtin)]
pub fn sort<T: Copy, K: Copy + PartialOrd>(items: &mut View<T>, key: impl Fn(&T) -> K + Copy) {
    network(items, |a, b| precedes(key(a), key(b)));
}

/// Like [`sort`], by a comparison: `block::sort_by(&mut tile[..], |a, b| b.cmp(a))`.
#[device(__builtin)]
pub fn sort_by<T: Copy>(items: &mut View<T>, compare: impl Fn(&T, &T) -> Ordering + Copy) {
    network(items, |a, b| compare(a, b).is_lt());
}

#[device(__builtin)]
fn network<T: Copy>(items: &mut View<T>, is_less: impl Fn(&T, &T) -> bool + Copy) {
    let workers = workers();
    barrier!();
    let mut run = 1;
    while run < items.len() {
        // Merges sorted runs: the first step compares mirror images, the others halve the distance.
        compare_pairs(items, workers, run, 2 * run - 1, is_less);
        let mut distance = run / 2;
        while distance > 0 {
            compare_pairs(items, workers, distance, distance, is_less);
            distance /= 2;
        }
        run *= 2;
    }
}

/// Orders each item whose index lacks `bit` with the one at `index ^ flip`.
#[device(__builtin)]
fn compare_pairs<T: Copy>(
    items: &mut View<T>,
    workers: Workers,
    bit: usize,
    flip: usize,
    is_less: impl Fn(&T, &T) -> bool + Copy,
) {
    let mut pair = workers.own;
    loop {
        let low = 2 * pair - (pair & (bit - 1));
        if low >= items.len() {
            break;
        }
        let high = low ^ flip;
        if high < items.len() {
            let (a, b) = (items[low], items[high]);
            if is_less(&b, &a) {
                (items[low], items[high]) = (b, a);
            }
        }
        pair += workers.count;
    }
    barrier!();
}
