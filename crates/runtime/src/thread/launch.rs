//! What all the threads of one launch share.

use std::sync::atomic::AtomicU64;

use isokern_compiler::ir::{Event, Location, MathMode, Site};
use isokern_compiler::report::Outcome;

use super::context::Position;
use crate::base::Lock;

pub(crate) struct Launch<'a> {
    /// Makes the site of an event at a line, or else at the kernel's own.
    pub site: &'a (dyn Fn(Option<Location>, Event) -> Site + Sync),
    pub math: MathMode,
    pub groups: [u32; 3],
    pub block: [u32; 3],
    pub printed: AtomicU64,
    pub faults: AtomicU64,
    pub outcome: Lock<Outcome>,
}

impl Launch<'_> {
    /// The first thread of the block with this rank.
    pub fn position(&self, rank: u64) -> Position {
        let (rank, num_groups) = (rank as usize, self.groups.map(|count| count as usize));
        let (x, rest) = (rank % num_groups[0], rank / num_groups[0]);
        let group_id = [x, rest % num_groups[1], rest / num_groups[1]];
        Position { local_id: [0; 3], local_size: self.block.map(|size| size as usize), group_id, num_groups }
    }
}
