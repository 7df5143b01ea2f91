//! Recording work in place of running it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::command::Command;
use crate::base::Lock;
use crate::base::refuse;
use crate::host::faults::thread::Thread;
use crate::host::memory::block::Access;
use crate::{Result, Stream};

/// The commands of a capture, until it ends.
pub(in crate::host) type Recorder = Lock<Option<Vec<Command>>>;

/// The threads that are capturing one stream.
#[derive(Default)]
pub(in crate::host) struct Capturers {
    threads: Lock<Vec<Thread>>,
    /// Spares other launches the lock.
    is_any: AtomicBool,
}

impl Capturers {
    fn during<R>(&self, capture: impl FnOnce() -> R) -> std::thread::Result<R> {
        self.change(|threads| threads.push(Thread::current()));
        let result = panic::catch_unwind(AssertUnwindSafe(capture));
        self.change(|threads| {
            // Only one entry goes, since the thread may be inside another capture too.
            if let Some(place) = threads.iter().position(|&thread| thread == Thread::current()) {
                threads.swap_remove(place);
            }
        });
        result
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Thread>)) {
        let mut threads = self.threads.lock();
        change(&mut threads);
        self.is_any.store(!threads.is_empty(), Relaxed);
    }

    #[inline]
    fn include_caller(&self) -> bool {
        self.is_any.load(Relaxed) && self.threads.lock().contains(&Thread::current())
    }
}

impl Command {
    fn hold_written(&self, is_held: bool) {
        if matches!(self, Self::Discard(_)) {
            return;
        }
        let written = self.uses().into_iter().filter(|&(_, access)| access != Access::Read);
        written.for_each(|(block, _)| block.hold_for_capture(is_held));
    }
}

/// Tells one capture, and so one graph, from any other.
#[derive(Clone, Debug)]
pub struct Capture(Weak<Recorder>);

impl Capture {
    /// The capture that records the work on a stream, if one does.
    pub fn of(stream: &Stream) -> Option<Self> {
        stream.recorder.as_ref().map(|recorder| Self(Arc::downgrade(recorder)))
    }

    /// Whether its graph can get no more work.
    pub fn has_ended(&self) -> bool {
        self.0.upgrade().is_none_or(|recorder| recorder.lock().is_none())
    }
}

impl PartialEq for Capture {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Stream {
    pub(in crate::host) fn record_commands(
        &self,
        work: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Vec<Command>> {
        self.logged(|| self.forbid_capture("another capture"))?;
        let recorder = Arc::new(Lock::new(Some(Vec::new())));
        let stream = Self { recorder: Some(recorder.clone()), ..self.clone() };
        let result = self.timeline.capturers.during(|| work(&stream));
        let commands = recorder.lock().take().unwrap_or_default();
        commands.iter().for_each(|command| command.hold_written(false));
        result.unwrap_or_else(|panic| panic::resume_unwind(panic)).map(|()| commands)
    }

    /// Queues a command, or records it during a capture.
    pub(in crate::host) fn run(&self, command: Command) -> Result<()> {
        let Some(recorder) = &self.recorder else { return command.submit(self) };
        let Some(commands) = &mut *recorder.lock() else {
            refuse!(NotCapturable, "this stream belongs to a capture that has ended");
        };
        command.hold_written(true);
        commands.push(command);
        Ok(())
    }

    /// Refuses a call on the stream that a capture hands out.
    pub(in crate::host) fn forbid_capture(&self, call: &str) -> Result<()> {
        if self.recorder.is_some() {
            refuse!(NotCapturable, "{call} cannot be part of a graph");
        }
        Ok(())
    }

    /// Refuses work that a capture's closure sends to the captured stream itself. It would run once, and be
    /// missing from the graph.
    #[inline]
    pub(in crate::host) fn forbid_bypass(&self, work: &str) -> Result<()> {
        if self.recorder.is_none() && self.timeline.capturers.include_caller() {
            refuse!(
                NotCapturable,
                "{work} went to the device or stream that this thread is capturing, so it would run once and \
                 not be recorded; work to record goes to the queue that the closure is given"
            );
        }
        Ok(())
    }
}
