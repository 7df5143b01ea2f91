//! Keeps what kernels printed until a sync or a read shows it.

use std::panic;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern_compiler::report::{self, Line};

use crate::Fault;
use crate::backend::{MOST_LINES, Report, Serial};
use crate::debug::line::cut;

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

/// `println!` panics on a closed pipe, and has then said so once.
pub(in crate::host) fn print_line(text: &str, is_error: bool) {
    static IS_CLOSED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let is_closed = &IS_CLOSED[usize::from(is_error)];
    let print = || if is_error { eprintln!("{text}") } else { println!("{text}") };
    if !is_closed.load(Relaxed) && panic::catch_unwind(print).is_err() {
        is_closed.store(true, Relaxed);
    }
}
