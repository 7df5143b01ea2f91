//! The events that a file has had so far.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

/// A set of event numbers, stored as runs of consecutive ones: a map from each run's first to its last.
#[derive(Default)]
pub struct Runs(BTreeMap<i64, i64>);

impl Runs {
    /// Records that an event's rows start at `line`. Fails if the event has been seen before.
    pub fn start(&mut self, event: i64, line: u64) -> Result<()> {
        match self.0.range_mut(..=event).next_back() {
            Some((_, last)) if event <= *last => {
                bail!("line {line}: event {event} has rows further up too; sort the file by event")
            }
            Some((_, last)) if event - 1 == *last => *last = event,
            _ => drop(self.0.insert(event, event)),
        }
        Ok(())
    }
}
