//! A stack to compile on. Each stage recurses as deeply as the kernel nests, and cubecl, naga and the drivers'
//! compilers even more deeply, so none of them may run on the stack of whoever launches the kernel.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, thread};

use crate::Error;
use crate::report::panic_text;

/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    /// Where this thread's stack starts, if it is one of ours.
    static START: Cell<Option<usize>> = const { Cell::new(None) };
}

fn position() -> usize {
    let local = 0_u8;
    ptr::from_ref(std::hint::black_box(&local)).addr()
}

/// Runs `work` on a thread with a deep stack, unless this is one, and waits for it. A panic becomes an error.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    let ended = if START.get().is_some() {
        panic::catch_unwind(AssertUnwindSafe(work))
    } else {
        thread::scope(|scope| {
            let worker = thread::Builder::new().name("isokern-compile".into()).stack_size(STACK_BYTES);
            let worker = worker.spawn_scoped(scope, || {
                START.set(Some(position()));
                work()
            });
            worker.map(thread::ScopedJoinHandle::join)
        })
        .map_err(|error| Error::Internal(format!("no thread to compile on: {error}")))?
    };
    ended.unwrap_or_else(|panic| Err(Error::Internal(panic_text(&*panic).into())))
}

/// Whether half of the deep stack is in use.
pub(crate) fn is_running_low() -> bool {
    START.get().is_some_and(|start| start.abs_diff(position()) > STACK_BYTES / 2)
}
