//! Printed lines in bounded memory. Those of the lowest threads are kept, whatever order they ran in.

use std::collections::btree_map::{BTreeMap, Entry};

use super::{Record, ThreadId};
use crate::ir::{Event, Kernel, SiteId};

/// The room for lines, in words.
const CAPACITY: usize = 1 << 19;
/// What a line takes besides its arguments.
const OVERHEAD: usize = 6;

/// A thread's rank, then the order of printing.
type Key = ([u32; 6], u64);

#[derive(Default)]
pub struct Lines {
    kept: BTreeMap<Key, (ThreadId, SiteId, Vec<u64>)>,
    words: usize,
    printed: u64,
    first_dropped: Option<Key>,
    /// The long lines and attachments that have begun, by the thread's rank.
    open: BTreeMap<[u32; 6], Open>,
}

struct Open {
    /// The site and the number of arguments of a long line. `None` for a fault's attachment.
    line: Option<(SiteId, u64)>,
    arguments: Vec<u64>,
}

impl Lines {
    /// Takes what a `Print` with this event hands over.
    pub fn add(
        &mut self,
        thread: ThreadId,
        site: SiteId,
        event: &Event,
        arguments: impl FnOnce() -> Vec<u64>,
    ) {
        match event {
            Event::LongLine(_) => self.begin(thread, Some((site, arguments()[0]))),
            Event::Attachment => self.begin(thread, None),
            Event::AttachedArguments => self.attach(thread, arguments()),
            _ => self.print(thread, site, arguments),
        }
    }

    /// Whether any thread has begun a long line or an attachment.
    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    fn begin(&mut self, thread: ThreadId, line: Option<(SiteId, u64)>) {
        self.open.insert(thread.rank(), Open { line, arguments: Vec::new() });
    }

    fn attach(&mut self, thread: ThreadId, arguments: Vec<u64>) {
        let Entry::Occupied(mut open) = self.open.entry(thread.rank()) else { return };
        open.get_mut().arguments.extend(arguments);
        if let Some((site, count)) = open.get().line
            && open.get().arguments.len() as u64 == count
        {
            let arguments = open.remove().arguments;
            self.print(thread, site, || arguments);
        }
    }

    pub fn take_attachment(&mut self, thread: ThreadId) -> Option<Vec<u64>> {
        self.open.remove(&thread.rank()).map(|open| open.arguments)
    }

    fn print(&mut self, thread: ThreadId, site: SiteId, arguments: impl FnOnce() -> Vec<u64>) {
        let key = (thread.rank(), self.printed);
        self.printed += 1;
        if self.first_dropped.is_some_and(|dropped| dropped < key) {
            return;
        }
        let arguments = arguments();
        self.words += OVERHEAD + arguments.len();
        self.kept.insert(key, (thread, site, arguments));
        while self.words > CAPACITY
            && let Some((last, (.., arguments))) = self.kept.pop_last()
        {
            self.words -= OVERHEAD + arguments.len();
            self.first_dropped = Some(last);
        }
    }

    /// The lines in order, and how many were dropped.
    pub fn finish(self, kernel: &Kernel) -> (Vec<Record>, u64) {
        let dropped = self.printed - self.kept.len() as u64;
        let record = |(thread, site, arguments): (_, SiteId, _)| {
            Record::of_line(thread, kernel[site].clone(), arguments)
        };
        (self.kept.into_values().map(record).collect(), dropped)
    }
}
