//! The stacks of a block's coroutines.

use std::io;

#[cfg(windows)]
use corosensei::stack::StackTebFields;
use corosensei::stack::{DefaultStack, Stack, StackPointer};

const PAGE_BYTES: usize = 4096;
/// About what a thread touches at a barrier, and an odd number of cache lines.
const STAGGER_BYTES: usize = 3 * 64;

/// If every stack began at the end of a page, a block's threads would fight over a few cache sets.
pub(super) struct StaggeredStack {
    memory: DefaultStack,
    skipped_bytes: usize,
}

impl StaggeredStack {
    pub fn new(bytes: usize, number: usize) -> io::Result<Self> {
        // Windows commits only the first page of a new stack.
        let skipped_bytes = if cfg!(windows) { 0 } else { number * STAGGER_BYTES % PAGE_BYTES };
        Ok(Self { memory: DefaultStack::new(bytes)?, skipped_bytes })
    }
}

// SAFETY: It keeps the guard page and the alignment, and skips less than a page of at least a megabyte.
unsafe impl Stack for StaggeredStack {
    #[inline]
    fn base(&self) -> StackPointer {
        StackPointer::new(self.memory.base().get() - self.skipped_bytes).unwrap_or(self.memory.base())
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> StackTebFields {
        self.memory.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.memory.update_teb_fields(stack_limit, guaranteed_stack_bytes);
    }
}
