//! Names for host threads.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::base::Lock;

/// Like a `ThreadId`, but it costs a launch one load, and can tell that its thread has ended.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::host) struct Thread(u64);

static LIVING: Lock<BTreeSet<Thread>> = Lock::new(BTreeSet::new());

thread_local! {
    static CURRENT: Cell<Option<Thread>> = const { Cell::new(None) };
    static FAREWELL: Farewell = const { Farewell };
}

/// Dropped when its thread ends.
struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        LIVING.lock().remove(&Thread::current());
    }
}

impl Thread {
    #[inline]
    pub fn current() -> Self {
        CURRENT.get().unwrap_or_else(Self::name_current)
    }

    #[cold]
    fn name_current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let thread = Self(NEXT.fetch_add(1, Relaxed));
        CURRENT.set(Some(thread));
        if FAREWELL.try_with(|_| ()).is_ok() {
            LIVING.lock().insert(thread);
        }
        thread
    }

    pub fn is_alive(self) -> bool {
        LIVING.lock().contains(&self)
    }
}
