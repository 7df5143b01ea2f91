//! The numbers by which a stream's reports name their launches.

use isokern_compiler::back::records::IN_GRAPH;

/// Never 0. It comes round again after 2³¹ launches, long after the host has taken its report.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Serial(pub(super) u32);

impl Serial {
    /// The launches within the driver's own graphs are counted apart from the others.
    #[cfg(any(feature = "cuda", feature = "hip"))]
    pub(super) const FIRST_IN_GRAPH: Self = Self(IN_GRAPH);

    /// That of the launch which comes `places` after this one, among those of the driver's graphs.
    pub fn later_in_graph(self, places: u32) -> Self {
        Self(self.0.wrapping_add(places) | IN_GRAPH)
    }
}

/// Numbers the launches of one stream.
#[derive(Default)]
pub(super) struct Serials {
    last: u32,
}

impl Serials {
    pub fn take(&mut self) -> Serial {
        self.last = if self.last + 1 == IN_GRAPH { 1 } else { self.last + 1 };
        Serial(self.last)
    }
}
