//! Locks that a panic on another thread does not poison.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock};

use rustc_hash::FxBuildHasher;

/// A mutex for state that is consistent between any two statements.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cfg(feature = "wgpu")]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// A cache whose entries are made once and kept for the life of the process. Making one holds up
/// only the threads that want the same entry.
pub(crate) struct OnceMap<K, V: 'static>(RwLock<HashMap<K, &'static OnceLock<V>, FxBuildHasher>>);

impl<K: Hash + Eq, V> OnceMap<K, V> {
    pub const fn new() -> Self {
        Self(RwLock::new(HashMap::with_hasher(FxBuildHasher)))
    }

    pub fn get(&self, key: &K) -> Option<&'static V> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).copied()?.get()
    }

    pub fn get_or_init(&self, key: K, make: impl FnOnce() -> V) -> &'static V {
        self.get(&key).unwrap_or_else(|| {
            let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
            let entry = *entries.entry(key).or_insert_with(|| Box::leak(Box::default()));
            drop(entries);
            entry.get_or_init(make)
        })
    }
}
