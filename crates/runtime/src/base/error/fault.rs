//! What a kernel's thread reports when it stops.

use std::fmt;

use isokern_compiler::ir::{Event, Finding};
use isokern_compiler::report::Record;

/// Where and why a kernel's thread stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What sort of fault it is.
    pub kind: FaultKind,
    /// The kernel that was launched.
    pub kernel: &'static str,
    /// The function that holds the line: the kernel, or a device function that it calls.
    pub function: &'static str,
    /// The source file, as `file!()` gives it.
    pub file: &'static str,
    /// The line, counted from 1.
    pub line: u32,
    /// The block's id on each axis.
    pub block: [u32; 3],
    /// The thread's id within its block on each axis.
    pub thread: [u32; 3],
    /// What the thread did.
    pub message: String,
}

/// What sort of thing stopped a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index or a range lies outside what it indexes.
    OutOfBounds,
    /// An integer was divided by zero.
    DivisionByZero,
    /// An integer overflowed.
    ///
    /// `check` reports this for the operators on integers and their vectors, and for `sum`, `product`, `pow`,
    /// `abs`, `next_multiple_of` and `next_power_of_two`. Atomics and the sums of `warp` and `block` wrap
    /// there too.
    Overflow,
    /// `panic!`, or a failed assertion.
    Panic,
    /// The driver ended a loop early.
    LoopCutShort,
    /// On `check`: a loop ran past the step limit.
    /// This ends the launch.
    StepLimit,
    /// On `check`, on request: a NaN appeared.
    ///
    /// An operation made one out of numbers, or an `f32` or `f64` NaN was read from or written to shared or
    /// device memory. Shared memory may hold the NaN whose every bit but the sign is set, with which the
    /// sorts pad.
    Nan,
    /// On `check`: shared or device memory was read before anything wrote it.
    ///
    /// That includes an atomic operation that is not ordered after the store that initialises it.
    UnwrittenRead,
    /// On `check`: two accesses to one place, one of them a write, that nothing orders.
    ///
    /// Writing the same value counts, and two atomic accesses never race. Chains of fences and atomics order
    /// accesses, and a barrier may lie between a fence and its atomic. The message names both accesses.
    DataRace,
    /// On `check`: a thread that had not returned skipped a barrier, or a function of `block`.
    /// It went on working, waited at another one, or reached it in another iteration.
    Divergence,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OutOfBounds => "out of bounds",
            Self::DivisionByZero => "division by zero",
            Self::Overflow => "overflow",
            Self::Panic => "panic",
            Self::LoopCutShort => "loop cut short",
            Self::StepLimit => "step limit",
            Self::Nan => "NaN",
            Self::UnwrittenRead => "unwritten read",
            Self::DataRace => "data race",
            Self::Divergence => "divergence",
        })
    }
}

impl FaultKind {
    /// What to do about it, where the message does not make that plain.
    pub(super) fn remedy(self) -> Option<&'static str> {
        match self {
            Self::DataRace => Some(
                "within a block, put a `barrier!()` between the two accesses (in a loop, also at its end); \
                 otherwise use an `Atomic`, or give each thread a place of its own",
            ),
            Self::Divergence => Some(
                "move the call out of any branch or loop that only some of the threads take, or have the others return first",
            ),
            _ => None,
        }
    }
}

impl Fault {
    pub(crate) fn new(kernel: &'static str, record: &Record) -> Self {
        let kind = match record.site.event {
            Event::IndexOutOfBounds { .. }
            | Event::RangeOutOfBounds { .. }
            | Event::Finding(Finding::StrayAccess, _) => FaultKind::OutOfBounds,
            Event::DivisionByZero => FaultKind::DivisionByZero,
            Event::Overflow(_) => FaultKind::Overflow,
            Event::LoopCutShort => FaultKind::LoopCutShort,
            Event::Finding(Finding::StepLimit, _) => FaultKind::StepLimit,
            Event::Finding(Finding::Nan, _) => FaultKind::Nan,
            Event::Finding(Finding::UnwrittenRead, _) => FaultKind::UnwrittenRead,
            Event::Finding(Finding::DataRace, _) => FaultKind::DataRace,
            Event::Finding(Finding::Divergence, _) => FaultKind::Divergence,
            _ => FaultKind::Panic,
        };
        Self {
            kind,
            kernel,
            function: record.site.function,
            file: record.site.location.file,
            line: record.site.location.line,
            block: record.thread.block,
            thread: record.thread.thread,
            message: crate::base::line::cut(record.text()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, file, line, block, thread, message, .. } = self;
        write!(f, "kernel `{kernel}` faulted at {file}:{line}, block {block:?}, thread {thread:?}: {message}")
    }
}
