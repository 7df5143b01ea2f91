//! The user's wish for how a loop is unrolled. It lies in the loop's site, which every pass keeps.

use super::{Event, Kernel, Site, SiteId};

/// What `#[unroll]` asks of a loop. It never changes the loop's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unrolling {
    /// One copy of the body for each trip, if their number is a constant.
    Fully,
    /// So many copies of the body in each trip.
    By(u32),
}

impl Unrolling {
    /// The loop stays as it is.
    pub const NEVER: Self = Self::By(1);
}

impl Kernel {
    /// What is asked of the loop at this site.
    pub fn unrolling(&self, site: SiteId) -> Option<Unrolling> {
        match self.sites.get(site.0 as usize)?.event {
            Event::Unroll(unrolling) => Some(unrolling),
            _ => None,
        }
    }

    /// A site at the same line, for a loop of which this is asked.
    pub fn with_unrolling(&mut self, site: SiteId, unrolling: Unrolling) -> SiteId {
        let Site { location, function, .. } = self[site];
        self.add_site(Site { location, function, event: Event::Unroll(unrolling) })
    }
}
