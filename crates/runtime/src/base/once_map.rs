//! A cache whose entries are made once, and kept for the life of the process.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{OnceLock, PoisonError, RwLock};

use rustc_hash::FxBuildHasher;

use super::Lock;
use crate::{Reason, Result};

/// Making an entry holds up only the threads that want the same one.
pub(crate) struct OnceMap<K, V: 'static>(RwLock<HashMap<K, &'static Entry<V>, FxBuildHasher>>);

struct Entry<V> {
    made: OnceLock<Result<V>>,
    making: Lock<()>,
}

impl<V> Entry<V> {
    fn get(&self) -> Option<Result<&V>> {
        Some(self.made.get()?.as_ref().map_err(Clone::clone))
    }
}

impl<K: Hash + Eq, V> OnceMap<K, V> {
    pub const fn new() -> Self {
        Self(RwLock::new(HashMap::with_hasher(FxBuildHasher)))
    }

    pub fn get(&self, key: &K) -> Option<Result<&'static V>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).copied()?.get()
    }

    /// An error is kept too, unless it may pass.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<&'static V> {
        if let Some(known) = self.get(&key) {
            return known;
        }
        let empty = || &*Box::leak(Box::new(Entry { made: OnceLock::new(), making: Lock::new(()) }));
        let entry = *self.0.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(empty);
        let _making = entry.making.lock();
        entry.get().unwrap_or_else(|| match make() {
            Err(error) if matches!(error.reason(), Reason::OutOfMemory | Reason::DriverError) => Err(error),
            made => entry.made.get_or_init(|| made).as_ref().map_err(Clone::clone),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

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
