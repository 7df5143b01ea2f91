//! Values that are made once, on first use, and a map of them.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::FxBuildHasher;

use super::Lock;
use crate::{Reason, Result};

/// A value, or the error that making it gave.
pub(crate) struct Once<V> {
    made: OnceLock<Result<V>>,
    making: Lock<()>,
}

impl<V> Default for Once<V> {
    fn default() -> Self {
        Self { made: OnceLock::new(), making: Lock::new(()) }
    }
}

impl<V> Once<V> {
    pub fn get(&self) -> Option<Result<&V>> {
        Some(self.made.get()?.as_ref().map_err(Clone::clone))
    }

    /// An error is kept too, unless it may pass.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<V>) -> Result<&V> {
        if let Some(known) = self.get() {
            return known;
        }
        let _making = self.making.lock();
        self.get().unwrap_or_else(|| match make() {
            Err(error) if matches!(error.reason(), Reason::OutOfMemory | Reason::DriverError) => Err(error),
            made => self.made.get_or_init(|| made).as_ref().map_err(Clone::clone),
        })
    }
}

type Entries<K, V> = HashMap<K, Arc<Entry<K, V>>, FxBuildHasher>;

/// Its entries live as long as it does. Making one holds up only the threads that want the same one.
pub(crate) struct OnceMap<K, V> {
    entries: RwLock<Entries<K, V>>,
    /// By hash, an entry that was asked for, or null. It spares each launch two locks.
    recent: [AtomicPtr<Entry<K, V>>; RECENT],
}

type Entry<K, V> = (K, Once<V>);

const RECENT: usize = 64;

impl<K: Hash + Eq + Copy, V> OnceMap<K, V> {
    pub const fn new() -> Self {
        let recent = [const { AtomicPtr::new(std::ptr::null_mut()) }; RECENT];
        Self { entries: RwLock::new(HashMap::with_hasher(FxBuildHasher)), recent }
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<Result<&V>> {
        let slot = &self.recent[FxBuildHasher.hash_one(key) as usize % RECENT];
        // SAFETY: the map holds each `Arc` until it is dropped itself, since nothing removes an entry.
        if let Some((_, once)) = unsafe { slot.load(Acquire).as_ref() }.filter(|(known, _)| known == key) {
            return once.get();
        }
        let entry = Arc::as_ptr(self.entries.read().unwrap_or_else(PoisonError::into_inner).get(key)?);
        slot.store(entry.cast_mut(), Release);
        // SAFETY: as above.
        unsafe { &*entry }.1.get()
    }

    /// As [`Once::get_or_make`].
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<&V> {
        if let Some(known) = self.get(&key) {
            return known;
        }
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        let entry = Arc::as_ptr(entries.entry(key).or_insert_with(|| Arc::new((key, Once::default()))));
        drop(entries);
        // SAFETY: as in `get`.
        unsafe { &*entry }.1.get_or_make(make)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn keys_that_share_a_slot_keep_their_values() {
        let (map, keys) = (OnceMap::new(), 0..4 * RECENT);
        keys.clone().for_each(|key| _ = map.get_or_make(key, || Ok(key)));
        for key in keys.clone().chain(keys) {
            assert_eq!([map.get(&key), map.get(&key)].map(|it| it?.ok().copied()), [Some(key); 2]);
        }
    }

    #[test]
    fn an_error_that_may_pass_is_not_kept() {
        let map = OnceMap::new();
        let make = |key, made: Result<u8, Reason>| {
            let made = map.get_or_make(key, || made.map_err(|reason| Error::new(reason, "")));
            made.copied().map_err(|error| error.reason())
        };
        assert_eq!(make(0, Err(Reason::OutOfMemory)), Err(Reason::OutOfMemory));
        assert_eq!([make(0, Ok(1)), make(0, Ok(2))], [Ok(1); 2]);
        assert_eq!([make(1, Err(Reason::CompileFailed)), make(1, Ok(1))], [Err(Reason::CompileFailed); 2]);
    }
}
