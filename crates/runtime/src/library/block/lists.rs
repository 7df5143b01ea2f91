//! A list of items for each key, which the threads of a block build in shared memory.

use std::ops::Range;

use super::{Workers, all_attend, exclusive_sum, size, workers};
use crate::library::warp;
use crate::types::Cells;
use crate::{Atomic, DeviceType, View, barrier, device};

/// Up to so many keys for each lane, one warp scans them all, which spares the others that work and two barriers.
const KEYS_PER_LANE: usize = 16;

/// A one-to-many association: for each of `KEYS` keys a list of items, with room for `N` in all. The lists lie end to end.
///
/// The block builds it in five steps: [`clear`](Self::clear), [`count`](Self::count) each item,
/// [`scan`](Self::scan), [`fill`](Self::fill) in each item, and [`finish`](Self::finish), which gives the lists to read.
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
///     namesakes[i] = threads.finish().get(key).len() as u32;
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
    /// Empties every list. All threads call it, and it begins and ends with a barrier.
    pub fn clear(&mut self) {
        barrier!();
        let ends = self.ends.view_mut();
        for key in own_keys(workers(), KEYS) {
            self.counts[key].store(0);
            ends[key] = 0;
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
        barrier!();
        let lanes = size().min(warp::size());
        if !all_attend() || KEYS > KEYS_PER_LANE * lanes {
            self.set_ends(workers(), exclusive_sum);
        } else if warp::index() == 0 {
            self.set_ends(Workers { own: warp::lane(), count: lanes }, warp::exclusive_sum);
        }
        barrier!();
        let total = if KEYS == 0 { 0 } else { self.ends.view()[KEYS.max(1) - 1] };
        assert!(total as usize <= N, "the lists need room for {total} items, and have room for {}", N);
    }

    fn set_ends(&mut self, workers: Workers, sum_of_earlier: impl Fn(u32) -> u32) {
        let mut end = sum_of_earlier(own_keys(workers, KEYS).map(|key| self.counts[key].load()).sum::<u32>());
        let ends = self.ends.view_mut();
        for key in own_keys(workers, KEYS) {
            end += self.counts[key].load();
            ends[key] = end;
        }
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

    /// Ends the filling. All threads call it, and it begins with a barrier.
    ///
    /// # Panics
    /// If a list has fewer items than were counted.
    pub fn finish(&mut self) -> FilledLists<'_, T> {
        barrier!();
        // One test after the loop is quicker than one in each trip.
        let note = |short, key: usize| if self.counts[key].load() == 0 { short } else { key };
        let key = own_keys(workers(), KEYS).fold(KEYS, note);
        assert!(key == KEYS, "key {key} is given fewer items than were counted");
        FilledLists { ends: self.ends.view(), items: self.items.view() }
    }
}

/// This thread's share of the keys, which follow each other.
#[device(__builtin)]
fn own_keys(Workers { own, count }: Workers, keys: usize) -> impl Iterator<Item = usize> {
    let share = keys.div_ceil(count);
    // With an odd share, the lanes of a warp use different banks of shared memory.
    let share = if share > 2 { share | 1 } else { share };
    // Every thread takes as many steps, so that loops over them are unrolled whole.
    (0..share).map(move |step| own * share + step).filter(move |&key| key < keys)
}

/// The [`Lists`] of a block, to read.
#[device(__builtin)]
#[derive(Clone, Copy)]
pub struct FilledLists<'a, T> {
    ends: &'a View<u32>,
    items: &'a View<T>,
}

#[device(__builtin)]
impl<'a, T: Copy> FilledLists<'a, T> {
    /// The list of a key.
    pub fn get(&self, key: usize) -> &'a View<T> {
        self.span(key..key + 1)
    }

    /// The lists of several keys, end to end.
    pub fn span(&self, keys: Range<usize>) -> &'a View<T> {
        let (items, ends) = (self.items, self.ends);
        assert!(
            keys.start <= keys.end && keys.end <= ends.len(),
            "there are {} keys, so {keys:?} is out of bounds",
            ends.len()
        );
        // Without a branch or another check, since this is called in a kernel's inner loops.
        let start_of = |key: usize| ends[key.max(1) - 1] as usize * (key > 0) as usize;
        let end = start_of(keys.end).min(items.len());
        &items[start_of(keys.start).min(end)..end]
    }
}
