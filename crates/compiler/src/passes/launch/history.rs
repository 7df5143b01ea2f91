//! Keeps the variants of a kernel few, since each costs a compilation.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// The sets of assumptions that launches have had, apart from the full set.
#[derive(Debug, Default)]
pub struct History {
    first: [OnceLock<u64>; 3],
    /// The assumptions that have failed in some launch after those.
    broken: AtomicU64,
}

impl History {
    /// A subset of the assumptions that hold. The first few sets are taken as they are. After
    /// those, an assumption that has failed once is dropped for good, so the answers settle.
    pub fn settle(&self, holding: u64) -> u64 {
        if self.first.iter().any(|slot| *slot.get_or_init(|| holding) == holding) {
            return holding;
        }
        holding & !self.broken.fetch_or(!holding, Ordering::Relaxed)
    }
}
