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
    /// For each key, the items that are counted and not yet filled in.
    counts: [Atomic<u32>; KEYS],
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
            self.counts[key].store(0);
        }
        barrier!();
    }

    /// Counts one item for a key.
    pub fn count(&self, key: usize) {
        self.counts[key].fetch_add(1);
    }

    /// Gives each list room for its count. All threads call it, and it begins and ends with a barrier.
    ///
    /// # Panics
    /// If more than `N` items were counted. The message says how many.
    pub fn scan(&mut self) {
        let Workers { own, count } = workers();
        let share = KEYS.div_ceil(count);
        // Every thread takes as many steps, so that the loops are unrolled whole.
        let own_keys = || (0..share).map(|step| own * share + step).filter(|&key| key < KEYS);
        barrier!();
        let sum = own_keys().map(|key| self.counts[key].load()).sum::<u32>();
        let (mut end, total) = exclusive_scan_and_total(sum, 0_u32, |a, b| a + b);
        assert!(total as usize <= N, "the lists need room for {total} items, and have room for {}", N);
        let ends = self.ends.view_mut();
        for key in own_keys() {
            end += self.counts[key].load();
            ends[key] = end;
        }
        barrier!();
    }

    /// Adds an item to a key's list, at no particular place.
    ///
    /// # Panics
    /// If the list has as many as were counted.
    pub fn fill(&mut self, key: usize, item: T) {
        let (left, ends) = (self.counts[key].fetch_sub(1), self.ends.view());
        let slot = ends[key].wrapping_sub(left) as usize;
        assert!(left as i32 > 0 && slot < N, "key {key} is given more items than were counted");
        let items = self.items.view_mut();
        items[slot] = item;
    }

    /// The list of a key.
    pub fn get(&self, key: usize) -> &View<T> {
        self.span(key..key + 1)
    }

    /// The lists of several keys, end to end.
    pub fn span(&self, keys: Range<usize>) -> &View<T> {
        let (items, ends) = (self.items.view(), self.ends.view());
        assert!(
            keys.start <= keys.end && keys.end <= KEYS,
            "there are {} keys, so {keys:?} is out of bounds",
            KEYS
        );
        // Without a branch or another check, since this is called in a kernel's inner loops.
        let start_of = |key: usize| ends[key.max(1) - 1] as usize * (key > 0) as usize;
        let end = start_of(keys.end).min(N);
        &items[start_of(keys.start).min(end)..end]
    }
}
