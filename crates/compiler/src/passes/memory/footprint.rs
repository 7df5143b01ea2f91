//! The offsets in its region that an address can reach.

use crate::ir::{Address, gcd};

/// The offsets `first`, `first + step`, and so on; only `first` if the step is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Footprint {
    first: u64,
    step: u64,
}

impl Footprint {
    pub fn of(address: &Address) -> Self {
        Self {
            first: address.offset,
            step: address.terms.iter().fold(0, |step, term| gcd(step, term.stride)),
        }
    }

    /// Whether two accesses of the same type may alias.
    pub fn meets(self, other: Self) -> bool {
        let (low, high) = if self.first <= other.first { (self, other) } else { (other, self) };
        let gap = high.first - low.first;
        gap == 0 || (low.step != 0 && gap.is_multiple_of(gcd(low.step, high.step)))
    }
}
