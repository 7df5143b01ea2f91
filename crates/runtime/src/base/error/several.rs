//! The faults of several launches, as one error.

use std::fmt::Write;

use super::{Details, Error, Fault, Reason, Result};

/// Further faults are only counted.
const KEPT: usize = 256;
/// How many faults a message shows.
const SHOWN: usize = 8;

#[derive(Default)]
pub(crate) struct Faults {
    kept: Vec<Fault>,
    count: u64,
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Self { kept: vec![fault], count: 1 }
    }
}

impl Faults {
    pub fn append(&mut self, later: &Self) {
        self.kept.extend(later.kept.iter().take(KEPT - self.kept.len()).cloned());
        self.count += later.count;
    }

    /// An error, unless there is no fault.
    pub fn into_result(self) -> Result<()> {
        let Some(first) = self.kept.first() else { return Ok(()) };
        let mut message = first.to_string();
        if self.count > 1 {
            let more = self.count - 1;
            let _ = write!(
                message,
                "\n  and {more} more {} faulted:",
                if more == 1 { "launch" } else { "launches" }
            );
            self.kept.iter().take(SHOWN).skip(1).for_each(|fault| _ = write!(message, "\n    {fault}"));
        }
        if self.count > SHOWN as u64 {
            message.push_str("\n    …");
        }
        Err(Error(Box::new(Details { reason: Reason::KernelFault, message, faults: self.kept })))
    }
}
