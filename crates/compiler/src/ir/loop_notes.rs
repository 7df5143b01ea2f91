//! What the source tells of a loop besides its meaning. It lies in the loop's site, which every pass keeps.

use super::{Event, Kernel, Site, SiteId};

/// The notes on one loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopNotes {
    /// What `#[unroll]` asks of it.
    pub unrolling: Option<Unrolling>,
    /// False for a loop over a slice or a range with an end, and for the library's and the compiler's own.
    pub may_be_endless: bool,
}

/// What `#[unroll]` asks of a loop. It never changes the loop's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unrolling {
    /// One copy of the body for each trip, if their number is a constant.
    Fully,
    /// So many copies of the body in each trip, and at least two.
    By(u32),
    /// The loop stays as it is.
    Never,
}

impl Kernel {
    /// The notes on the loop at this site.
    pub fn loop_notes(&self, site: SiteId) -> LoopNotes {
        match self.sites.get(site.0 as usize).map(|site| &site.event) {
            Some(&Event::Loop(notes)) => notes,
            _ => LoopNotes::default(),
        }
    }

    /// What is asked of the loop at this site.
    pub fn unrolling(&self, site: SiteId) -> Option<Unrolling> {
        self.loop_notes(site).unrolling
    }

    /// A site at the same line, for a loop with these notes.
    pub fn with_loop_notes(&mut self, site: SiteId, notes: LoopNotes) -> SiteId {
        let Site { location, function, .. } = self[site];
        self.add_site(Site { location, function, event: Event::Loop(notes) })
    }
}
