//! Keeps the variants of a kernel few, since each costs a compilation.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// The sets of assumptions that have held in earlier launches, apart from the full set.
#[derive(Debug, Default)]
pub struct History {
    first: [OnceLock<u64>; 3],
    /// The assumptions that have failed in any launch whose set is not in `first`.
    broken: AtomicU64,
}

impl History {
    /// Chooses which of the `holding` assumptions to compile for. The first three distinct sets are used as
    /// they are. For any other, an assumption that has failed once stays dropped, which bounds the number of
    /// variants.
    pub fn settle(&self, holding: u64) -> u64 {
        if self.first.iter().any(|slot| *slot.get_or_init(|| holding) == holding) {
            return holding;
        }
        holding & !self.broken.fetch_or(!holding, Ordering::Relaxed)
    }
}
