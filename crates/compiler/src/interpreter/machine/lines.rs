//! Printed lines in bounded memory. Those of the lowest threads are kept, whatever order they ran in.

use std::collections::BTreeMap;

use crate::ir::{Kernel, SiteId};
use crate::report::{Record, ThreadId};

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
    /// The attachments that wait for their lines or faults, by the thread's rank.
    attachments: BTreeMap<[u32; 6], Vec<u64>>,
}

impl Lines {
    pub fn attach(&mut self, thread: ThreadId, arguments: Vec<u64>) {
        self.attachments.entry(thread.rank()).or_default().extend(arguments);
    }

    pub fn take_attachment(&mut self, thread: ThreadId) -> Option<Vec<u64>> {
        self.attachments.remove(&thread.rank())
    }

    pub fn print(&mut self, thread: ThreadId, site: SiteId, arguments: impl FnOnce() -> Vec<u64>) {
        let (key, attachment) = ((thread.rank(), self.printed), self.take_attachment(thread));
        self.printed += 1;
        if self.first_dropped.is_some_and(|dropped| dropped < key) {
            return;
        }
        let arguments = attachment.unwrap_or_else(arguments);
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
        let record = |(thread, site, arguments): (_, SiteId, _)| Record {
            thread,
            site: kernel[site].clone(),
            arguments,
        };
        (self.kept.into_values().map(record).collect(), dropped)
    }
}
