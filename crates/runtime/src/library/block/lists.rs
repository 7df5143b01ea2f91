//! A list of items for each key, which the threads of a block build in shared memory.

use std::ops::Range;

use super::{Workers, exclusive_scan_and_total, workers};
use crate::types::Cells;
use crate::{Atomic, DeviceType, View, barrier, device};

/// A one-to-many association: for each of `KEYS` keys a list of items, with room for `N` in all. The lists lie end to end.
///
/// The block builds it in four steps: [`clear`](Self::clear), [`count`](Self::count) each item,
/// [`scan`](Self::scan), and [`fill`](Self::fill) in each item. After a barrier it can be read.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel(block = 64)]
/// fn count_namesakes(keys: &[u8], namesakes: &mut Global<u32>) {
///     let (mut threads, i) = (shared!(block::Lists<u16, 256, 64>), get_global_id(0));
///     let key = keys[i] as usize;
///     threads.clear();
///     threads.count(key);
///     threads.scan();
///     threads.fill(key, get_local_id(0) as u16);
///     barrier!();
///     namesakes[i] = threads.get(key).len() as u32;
/// }
/// ```
#[doc(alias("OneToManyAssoc", "HistoContainer"))]
#[derive(DeviceType)]
#[repr(C)]
pub struct Lists<T, const KEYS: usize, const N: usize> {
    /// For each key its count and, after the scan, its next free slot.
    cursors: [Atomic<u32>; KEYS],
    ends: Cells<u32, KEYS>,
    items: Cells<T, N>,
}

#[device(__builtin)]
impl<T: Copy, const KEYS: usize, const N: usize> Lists<T, KEYS, N> {
    /// Sets every count to zero. All threads call it, and it begins and ends with a barrier.
    pub fn clear(&mut self) {
        let Workers { own, count } = workers();
        barrier!();
        for key in (own..KEYS).step_by(count) {
            self.cursors[key].store(0);
        }
        barrier!();
    }

    /// Counts one item for a key.
    pub fn count(&self, key: usize) {
        self.cursors[key].fetch_add(1);
    }

    /// Gives each list room for its count. All threads call it, and it begins and ends with a barrier.
    ///
    /// # Panics
    /// If more than `N` items were counted. The message says how many.
    pub fn scan(&mut self) {
        let Workers { own, count } = workers();
        let share = KEYS.div_ceil(count);
        let (first, ends) = (own * share, self.ends.view_mut());
        barrier!();
        let mut sum = 0;
        for key in first..KEYS.min(first + share) {
            sum += self.cursors[key].load();
        }
        let (mut end, total) = exclusive_scan_and_total(sum, 0_u32, |a, b| a + b);
        assert!(total as usize <= N, "the lists need room for {total} items, and have room for {}", N);
        for key in first..KEYS.min(first + share) {
            let start = end;
            end += self.cursors[key].load();
            self.cursors[key].store(start);
            ends[key] = end;
        }
        barrier!();
    }

    /// Adds an item to a key's list, at no particular place.
    ///
    /// # Panics
    /// If the list has as many as were counted.
    pub fn fill(&mut self, key: usize, item: T) {
        let (slot, ends) = (self.cursors[key].fetch_add(1), self.ends.view());
        assert!(slot < ends[key], "key {key} is given more items than were counted");
        let items = self.items.view_mut();
        items[slot as usize] = item;
    }

    /// The list of a key.
    pub fn get(&self, key: usize) -> &View<T> {
        self.span(key..key + 1)
    }

    /// The lists of several keys, end to end.
    pub fn span(&self, keys: Range<usize>) -> &View<T> {
        let items = self.items.view();
        &items[self.start(keys.start)..self.start(keys.end)]
    }

    fn start(&self, key: usize) -> usize {
        let ends = self.ends.view();
        if key == 0 { 0 } else { ends[key - 1] as usize }
    }
}
