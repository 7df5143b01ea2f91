//! Picks the one error that a launch reports, preferring a cause to its consequences.

use crate::ir::{Event, Finding, Site};
use crate::report::{Record, ThreadId};

pub struct Verdict {
    /// The failed check of the lowest thread.
    fault: Option<Record>,
    finding: Option<(Finding, Record)>,
    is_settled: bool,
    keeps_findings: bool,
}

impl Verdict {
    pub fn new(keeps_findings: bool) -> Self {
        Self { fault: None, finding: None, is_settled: false, keeps_findings }
    }

    pub fn fault(&mut self, thread: ThreadId, record: impl FnOnce() -> Record) {
        if self.fault.as_ref().is_none_or(|lowest| thread.rank() < lowest.thread.rank()) {
            self.fault = Some(record());
        }
    }

    /// Whether a finding of this kind would be kept. After a fault no first finding is, since the faulted
    /// thread leaves memory unwritten and other threads waiting.
    pub fn wants(&self, kind: Finding) -> bool {
        match &self.finding {
            Some((found, _)) => !self.is_settled && kind > *found,
            None => self.keeps_findings && self.fault.is_none(),
        }
    }

    pub fn find(&mut self, kind: Finding, thread: ThreadId, site: &Site, text: impl FnOnce() -> String) {
        if self.wants(kind) {
            self.finding = Some((kind, finding(kind, thread, site, text())));
        }
    }

    /// Called when a block passes a barrier or ends. A race found by now may be the cause of any later
    /// finding, so it becomes final. An unwritten read does not: it may still turn out to be half of a race.
    pub fn end_phase(&mut self) {
        self.is_settled |= self.finding.as_ref().is_some_and(|(kind, _)| *kind >= Finding::DataRace);
    }

    pub fn finish(self) -> Option<Record> {
        self.finding.map(|(_, record)| record).or(self.fault)
    }
}

fn finding(kind: Finding, thread: ThreadId, site: &Site, text: String) -> Record {
    let site = Site { location: site.location, function: site.function, event: Event::Finding(kind, text) };
    Record { thread, site, arguments: Vec::new() }
}
