//! Shows what kernels printed, and turns their faults into errors.

use std::panic;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern_compiler::report;

use crate::backend::Report;
use crate::debug::line::cut;
use crate::{Error, Result};

/// Prints through `println!` on the calling thread, which is what `cargo test` captures.
pub(in crate::host) fn deliver(reports: Vec<Report>) -> Result<()> {
    let (mut first_fault, mut dropped, mut last_was_error) = (None, 0, false);
    for Report { kernel, outcome } in reports {
        let (lines, unprintable) = report::lines(&outcome.lines);
        for line in lines {
            last_was_error = line.is_error;
            print_line(&cut(line.text), last_was_error);
        }
        dropped += outcome.dropped_lines;
        let fault = unprintable.into_iter().chain(outcome.fault).min_by_key(|fault| fault.thread.rank());
        first_fault = first_fault.or_else(|| Some(Error::from_fault(kernel, &fault?)));
    }
    if dropped > 0 {
        print_line(&format!("[{dropped} more lines were dropped]"), last_was_error);
    }
    first_fault.map_or(Ok(()), Err)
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
