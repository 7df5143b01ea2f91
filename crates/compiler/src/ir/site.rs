//! Where in the user's source a statement comes from, and what it reports.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A line of the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// As `file!()` gives it.
    pub file: &'static str,
    /// Counted from 1.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Turns the bits of a statement's arguments into text.
#[derive(Clone)]
pub struct Message(pub Arc<Render>);

type Render = dyn Fn(&[u64]) -> String + Send + Sync;

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// Only the host runs it, so it has no part in generated code.
impl Hash for Message {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// A kind of mistake that only the interpreter sees. Of two in one launch, the later kind is
/// reported, since it tends to cause the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Finding {
    /// A loop ran past the step limit.
    StepLimit,
    /// A NaN appeared, and the settings ask for the first.
    Nan,
    /// An access that no check guarded lies outside its region.
    StrayAccess,
    /// A read of shared or device memory that nothing wrote.
    UnwrittenRead,
    /// Two accesses to one location that nothing orders, of which one writes and one is not atomic.
    DataRace,
    /// A barrier or a warp operation that only some of its threads reach.
    Divergence,
}

/// What a site reports.
#[derive(Clone, Debug, Hash)]
pub enum Event {
    /// Nothing: the site only locates an access, a loop or a barrier.
    None,
    /// Nothing: a barrier or a warp operation lies in the library's function of this name.
    LibraryCall(&'static str),
    /// Nothing: the site is that of a loop, of which the source tells this.
    Loop(super::LoopNotes),
    /// The check is `index < length`, and those two `U64` are its arguments.
    IndexOutOfBounds {
        /// The indexed expression, as the user wrote it.
        name: &'static str,
    },
    /// The arguments are the start, the end and the length, each a `U64`.
    RangeOutOfBounds {
        /// The indexed expression, as the user wrote it.
        name: &'static str,
    },
    /// An integer `/` or `%` by zero.
    DivisionByZero,
    /// An integer overflowed. The text completes "attempt to … with overflow".
    Overflow(&'static str),
    /// `panic!` or a failed assertion.
    Panic(Message),
    /// A fault in a function. The first argument is the id of its site, and the others are its own.
    Relayed,
    /// The driver ended a loop early.
    LoopCutShort,
    /// What the `check` device found, and its account of it.
    Finding(Finding, String),
    /// One lane's part of a `warp_println!`; `report::lines` has the layout of its arguments.
    WarpLine {
        /// The lane's text.
        message: Message,
        /// How many arguments say when the lane got here.
        moment_words: usize,
    },
    /// Begins a line of this kind, whose number of arguments is only known at run time. The one
    /// argument is that number.
    LongLine(Box<Event>),
    /// Begins in the same way the arguments of the thread's fault, which replace that one's own.
    Attachment,
    /// The next arguments of a long line or of an attachment.
    AttachedArguments,
    /// A line for standard output, or for standard error.
    Line {
        /// Its text.
        message: Message,
        /// Whether it goes to standard error.
        is_error: bool,
    },
}

impl Event {
    /// The event in words. The same on every backend.
    pub fn describe(&self, arguments: &[u64]) -> String {
        let argument = |i: usize| arguments.get(i).copied().unwrap_or_default();
        match self {
            Self::None
            | Self::LibraryCall(_)
            | Self::Loop(_)
            | Self::Relayed
            | Self::WarpLine { .. }
            | Self::LongLine(_)
            | Self::Attachment
            | Self::AttachedArguments => String::new(),
            Self::IndexOutOfBounds { name } => {
                format!(
                    "index {} is out of bounds for `{name}`, whose length is {}",
                    argument(0),
                    argument(1)
                )
            }
            Self::RangeOutOfBounds { name } => format!(
                "range {}..{} is out of bounds for `{name}`, whose length is {}",
                argument(0),
                argument(1),
                argument(2)
            ),
            Self::DivisionByZero => "attempt to divide by zero".into(),
            Self::Overflow(operation) => format!("attempt to {operation} with overflow"),
            Self::LoopCutShort => "this driver ends a thread's loops after a fixed number of iterations, \
                 and the kernel needs more: spread the work over more threads, or use another device"
                .into(),
            Self::Finding(_, text) => text.clone(),
            Self::Panic(message) | Self::Line { message, .. } => message.0(arguments),
        }
    }
}

/// The origin of a statement.
#[derive(Clone, Debug, Hash)]
pub struct Site {
    /// The user's line.
    pub location: Location,
    /// The user's function that holds the line.
    pub function: &'static str,
    /// What the statement reports.
    pub event: Event,
}
