//! Keeps what kernels printed until a sync or a read shows it.

use isokern_compiler::report::{self, Line};

use crate::Fault;
use crate::backend::{MOST_LINES, Report, Serial};
use crate::base::line::{cut, print_line};

#[derive(Default)]
pub(in crate::host) struct Output {
    lines: Vec<Line>,
    dropped: u64,
}

impl Output {
    /// Formats and keeps the reports' lines, and gives their faults. A line that panics is a fault too.
    pub fn take_in(&mut self, reports: Vec<Report>) -> Vec<(Serial, Fault)> {
        let mut faults = Vec::new();
        for Report { kernel, serial, outcome } in reports {
            let (lines, unprintable) = report::lines(&outcome.lines);
            let room = MOST_LINES - self.lines.len();
            self.dropped += outcome.dropped_lines + lines.len().saturating_sub(room) as u64;
            self.lines.extend(lines.into_iter().take(room).map(|line| Line { text: cut(line.text), ..line }));
            let fault = unprintable.into_iter().chain(outcome.fault).min_by_key(|fault| fault.thread.rank());
            faults.extend(fault.map(|fault| (serial, Fault::new(kernel, &fault))));
        }
        faults
    }

    /// Prints through `println!` on the calling thread, which is what `cargo test` captures.
    pub fn print(self) {
        self.lines.iter().for_each(|line| print_line(&line.text, line.is_error));
        if self.dropped > 0 {
            let is_error = self.lines.last().is_some_and(|line| line.is_error);
            print_line(&format!("[{} more lines were dropped]", self.dropped), is_error);
        }
    }
}
