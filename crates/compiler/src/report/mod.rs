//! What a launch tells the host, in the same form from every backend.

mod warp_lines;

pub use warp_lines::{Line, lines};

use crate::ir::{Event, Site};

/// A thread's place in a launch. Ranks count along x first, then y, then z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct ThreadId {
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

impl ThreadId {
    /// Sorts by the rank of the block, then by that of the thread.
    pub fn rank(self) -> [u32; 6] {
        let (block, thread) = (self.block, self.thread);
        [block[2], block[1], block[0], thread[2], thread[1], thread[0]]
    }
}

/// One thread's report from one site.
#[derive(Clone, Debug)]
pub struct Record {
    /// Who reported.
    pub thread: ThreadId,
    /// Where, and what.
    pub site: Site,
    /// The bits of the event's arguments.
    pub arguments: Vec<u64>,
}

impl Record {
    /// Once it has all its arguments, a long line is like any other.
    pub(crate) fn of_line(thread: ThreadId, mut site: Site, arguments: Vec<u64>) -> Self {
        if let Event::LongLine(line) = site.event {
            site.event = *line;
        }
        Self { thread, site, arguments }
    }

    /// The report in words.
    pub fn text(&self) -> String {
        self.site.event.describe(&self.arguments)
    }
}

/// Everything that a launch reported.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The fault of the lowest block and thread.
    pub fault: Option<Record>,
    /// Printed lines, ordered by block and thread, and then as each thread printed them.
    pub lines: Vec<Record>,
    /// How many lines found no room.
    pub dropped_lines: u64,
}
