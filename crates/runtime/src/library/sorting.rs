//! The methods that put a slice in order, and search one that is.

use std::cmp::Ordering;

use crate::device;

/// By insertion, which needs no memory and suits the short arrays of a thread. As in std, the order is that of `<`.
#[device(__builtin)]
fn sort<T>(elements: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for next in 1..elements.len() {
        let mut place = next;
        while place > 0 && is_less(&elements[place], &elements[place - 1]) {
            elements.swap(place, place - 1);
            place -= 1;
        }
    }
}

#[device(__extends = SortingMethods)]
impl<T> [T] {
    fn sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        sort(self, |a, b| compare(a, b).is_lt());
    }

    fn sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        sort(self, |a, b| key(a) < key(b));
    }

    fn sort(&mut self)
    where
        T: Ord,
    {
        sort(self, |a, b| a < b);
    }

    fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) {
        self.sort_by(compare);
    }

    fn sort_unstable_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        self.sort_by_key(key);
    }

    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort();
    }

    /// Of several matches it finds the last, as std does today.
    fn binary_search_by(&self, mut compare: impl FnMut(&T) -> Ordering) -> Result<usize, usize> {
        match self.partition_point(|element| compare(element).is_le()) {
            end if end > 0 && compare(&self[end - 1]).is_eq() => Ok(end - 1),
            end => Err(end),
        }
    }

    fn binary_search(&self, wanted: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|element| element.cmp(wanted))
    }

    fn binary_search_by_key<K: Ord>(&self, wanted: &K, mut key: impl FnMut(&T) -> K) -> Result<usize, usize> {
        self.binary_search_by(|element| key(element).cmp(wanted))
    }

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        (1..self.len()).all(|i| self[i - 1] <= self[i])
    }

    fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if is_before(&self[middle]) { low = middle + 1 } else { high = middle }
        }
        low
    }
}
