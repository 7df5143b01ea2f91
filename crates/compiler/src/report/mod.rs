//! What a launch tells the host, in the same form from every backend.

mod lines;
mod warp_lines;

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

pub(crate) use lines::Lines;
pub use warp_lines::{Line, lines};

use crate::ir::{Event, Message, Site};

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

/// The coordinates of the thread or the block with this rank.
pub(crate) fn position(rank: u64, extent: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = extent.map(u64::from);
    [rank % x, rank / x % y, rank / x / y].map(|coordinate| coordinate as u32)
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
    /// The record of a printed line. A complete [`Event::LongLine`] is unwrapped into an ordinary one.
    pub(crate) fn of_line(thread: ThreadId, mut site: Site, arguments: Vec<u64>) -> Self {
        if let Event::LongLine(line) = site.event {
            site.event = *line;
        }
        Self { thread, site, arguments }
    }

    /// The report's message, or the panic's message if formatting it panics.
    pub fn text(&self) -> String {
        catch(|| self.site.event.describe(&self.arguments)).unwrap_or_else(|panic| panic)
    }

    /// A panic of the same thread at the same line.
    fn panic(&self, text: String) -> Self {
        let event = Event::Panic(Message(Arc::new(move |_| text.clone())));
        Self { thread: self.thread, site: Site { event, ..self.site }, arguments: Vec::new() }
    }
}

/// Formatting can panic: it runs the user's `Display` and `Debug`, and std refuses a width above 65,535.
fn catch(format: impl FnOnce() -> String) -> Result<String, String> {
    panic::catch_unwind(AssertUnwindSafe(format)).map_err(|panic| panic_text(&*panic).into())
}

/// What a caught panic says.
pub fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic without a message")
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

impl Outcome {
    /// Adds what other blocks of the launch reported. The lines need sorting afterwards.
    pub fn include(&mut self, other: Self) {
        self.fault = self.fault.take().into_iter().chain(other.fault).min_by_key(|it| it.thread.rank());
        self.lines.extend(other.lines);
        self.dropped_lines += other.dropped_lines;
    }
}
