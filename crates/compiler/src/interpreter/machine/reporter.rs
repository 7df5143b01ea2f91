//! Puts what is wrong with an access into words.

use super::grid::{Grid, name};
use crate::interpreter::code::{Access, AccessKind, Code, RegionInfo};
use crate::interpreter::sanitizer::{Stamp, Touch, Verdict};
use crate::ir::{AtomicOp, Finding};

pub struct Reporter<'r> {
    pub code: &'r Code,
    pub access: &'r Access,
    /// `None` if the kernel chose a region that does not exist.
    pub region: Option<&'r RegionInfo>,
    pub grid: &'r Grid,
    pub block: [u32; 3],
    pub verdict: &'r mut Verdict,
}

impl Reporter<'_> {
    fn report(&mut self, kind: Finding, thread: u16, text: impl FnOnce(&Self) -> String) {
        if self.verdict.wants(kind) {
            let (thread, text) = (self.grid.thread_id(self.block, thread), text(self));
            self.verdict.find(kind, thread, &self.code.kernel[self.access.site], || text);
        }
    }

    fn place(&self, offset: usize) -> String {
        self.region.map(|region| region.describe(offset)).unwrap_or_default()
    }

    fn origin(&self, stamp: Stamp) -> String {
        let thread = self.grid.thread_id(self.grid.group_id(stamp.block_rank()), stamp.thread);
        format!("at {} by {}", self.code.lines[usize::from(stamp.line)], name(thread))
    }

    fn writes(&self) -> bool {
        !matches!(self.access.kind, AccessKind::Load | AccessKind::Atomic(AtomicOp::Load))
    }

    #[cold]
    pub fn race(
        &mut self,
        offset: usize,
        (touch, stamp): (Touch, Stamp),
        (other, other_stamp): (Touch, Stamp),
    ) {
        self.report(Finding::DataRace, stamp.thread, |this| {
            format!(
                "data race on {}: nothing orders the {} {} and the {} {}",
                this.place(offset),
                other.name(),
                this.origin(other_stamp),
                touch.name(),
                this.origin(stamp),
            )
        });
    }

    /// Reports a read of unwritten memory. With `store`, that store did write it, but nothing orders it
    /// before the read.
    #[cold]
    pub fn unwritten(&mut self, thread: u16, offset: usize, store: Option<Stamp>) {
        self.report(Finding::UnwrittenRead, thread, |this| {
            let read = format!("read of {}, which nothing has written", this.place(offset));
            match store {
                Some(store) => {
                    format!("{read} for certain: nothing orders it after the store {}", this.origin(store))
                }
                None => read,
            }
        });
    }

    #[cold]
    pub fn stray(&mut self, thread: u16, offset: u64, length: usize) {
        self.report(Finding::StrayAccess, thread, |this| {
            let (action, able) = if this.writes() { ("write", "writable") } else { ("read", "readable") };
            match this.region {
                Some(RegionInfo { name, .. }) => {
                    format!("{action} at byte {offset} of `{name}`, which has {length} {able} bytes")
                }
                None => format!("{action} through a reference to no memory"),
            }
        });
    }

    #[cold]
    pub fn nan(&mut self, thread: u16, offset: usize) {
        self.report(Finding::Nan, thread, |this| {
            format!(
                "the first NaN is {} {}",
                if this.writes() { "written to" } else { "read from" },
                this.place(offset)
            )
        });
    }
}
