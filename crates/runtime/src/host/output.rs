//! Shows what kernels printed, and turns their faults into errors.

use crate::backend::Report;
use crate::debug::line::cut;
use crate::{Error, Result};

use isokern_compiler::report;

/// Prints through `println!` on the calling thread, which is what `cargo test` captures.
pub(super) fn deliver(reports: Vec<Report>) -> Result<()> {
    let (mut first_fault, mut dropped, mut last_was_error) = (None, 0, false);
    for Report { kernel, outcome } in reports {
        for line in report::lines(&outcome.lines) {
            last_was_error = line.is_error;
            print_line(&cut(line.text), last_was_error);
        }
        dropped += outcome.dropped_lines;
        first_fault = first_fault.or_else(|| Some(Error::from_fault(kernel, &outcome.fault?)));
    }
    if dropped > 0 {
        print_line(&format!("[{dropped} more lines were dropped]"), last_was_error);
    }
    first_fault.map_or(Ok(()), Err)
}

fn print_line(text: &str, is_error: bool) {
    if is_error { eprintln!("{text}") } else { println!("{text}") }
}
