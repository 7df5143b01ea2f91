//! Faults and printed lines of native threads.

use std::any::Any;
use std::panic::{self, Location};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use isokern_compiler::ir::{self, Event, Message};
use isokern_compiler::report::{Record, panic_text};

use super::context::{Block, Careful, Context};

/// The lines that one launch keeps.
const MAX_LINES: u64 = 1 << 16;

/// Unwinds a thread that has faulted.
struct Unwinding {
    location: &'static Location<'static>,
    event: Event,
    arguments: Vec<u64>,
}

fn message(text: String) -> Message {
    Message(Arc::new(move |_| text.clone()))
}

/// Ends the thread. Unlike a panic, this calls no hook and prints nothing.
#[cold]
#[track_caller]
pub(crate) fn fault(event: Event, arguments: &[u64]) -> ! {
    // Nothing can catch it there, so the process should at least say why it ends.
    if cfg!(panic = "abort") {
        panic!(
            "a kernel faulted on `cpu`, in a build with `panic = \"abort\"`: {}",
            event.describe(arguments)
        );
    }
    panic::resume_unwind(Box::new(Unwinding {
        location: Location::caller(),
        event,
        arguments: arguments.to_vec(),
    }))
}

#[cold]
#[track_caller]
pub fn panic<Values>(values: Values, render: impl Fn(&Values) -> String) -> ! {
    fault(Event::Panic(message(render(&values))), &[])
}

#[track_caller]
pub fn print<Values>(values: Values, render: impl Fn(&Values) -> String, is_error: bool, _: impl Context) {
    let context = Careful::current();
    let Some(block) = context.block() else { return };
    if block.launch.printed.fetch_add(1, Relaxed) < MAX_LINES {
        let line = block.record(
            Some(Location::caller()),
            Event::Line { message: message(render(&values)), is_error },
            Vec::new(),
        );
        block.launch.outcome.lock().lines.push(line);
    } else {
        block.launch.outcome.lock().dropped_lines += 1;
    }
}

impl Block<'_> {
    fn record(
        &self,
        location: Option<&'static Location<'static>>,
        event: Event,
        arguments: Vec<u64>,
    ) -> Record {
        let location = location.map(|at| ir::Location { file: at.file(), line: at.line() });
        Record { thread: self.position().id(), site: (self.launch.site)(location, event), arguments }
    }

    /// Notes why the current thread unwound.
    #[cold]
    pub(crate) fn note_fault(&self, payload: Box<dyn Any + Send>) {
        self.launch.faults.fetch_add(1, Relaxed);
        let record = match payload.downcast::<Unwinding>() {
            Ok(fault) => self.record(Some(fault.location), fault.event, fault.arguments),
            Err(panic) => self.record(None, Event::Panic(message(panic_text(&*panic).into())), Vec::new()),
        };
        let mut outcome = self.launch.outcome.lock();
        if outcome.fault.as_ref().is_none_or(|lowest| record.thread.rank() < lowest.thread.rank()) {
            outcome.fault = Some(record);
        }
    }
}
