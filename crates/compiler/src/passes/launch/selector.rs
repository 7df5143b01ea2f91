//! The part of a plan that each launch needs.

use serde::{Deserialize, Serialize};

use super::assumptions::{Assumptions, SMALL};
use super::history::History;
use super::inputs::{Launch, Smallness};
use super::plan::Variant;
use super::sizes::Sizes;

/// Picks the variant for a launch. It is small and serialisable, so a later process can load it and skip the
/// optimiser.
#[derive(Debug, Serialize, Deserialize)]
pub struct Selector {
    pub(super) smallness: Smallness,
    pub(super) assumptions: Assumptions,
    pub(super) sizes: Sizes,
    #[serde(skip)]
    history: History,
}

impl Selector {
    pub(super) fn new(smallness: Smallness, assumptions: Assumptions, sizes: Sizes) -> Self {
        Self { smallness, assumptions, sizes, history: History::default() }
    }

    /// Assumptions that hold for this launch. It does not read the header of the argument block.
    pub fn variant(&self, groups: [u32; 3], block: [u32; 3], arguments: &[u8]) -> Variant {
        let launch = Launch { groups, block, arguments };
        let (all, failing) = (self.assumptions.all(), self.assumptions.failing(&launch));
        let holding = if failing == 0 { all } else { self.history.settle(all & !failing) };
        Variant::assuming(holding | if self.smallness.holds(&launch) { SMALL } else { 0 })
    }

    /// Like [`Selector::variant`], and also with the sizes that have not changed so far.
    pub fn variant_with_sizes(&self, groups: [u32; 3], block: [u32; 3], arguments: &[u8]) -> Variant {
        let sizes = self.sizes.settle(&Launch { groups, block, arguments });
        Variant { sizes, ..self.variant(groups, block, arguments) }
    }
}
