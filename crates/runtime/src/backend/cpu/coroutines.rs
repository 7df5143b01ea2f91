//! Runs the threads of a block as coroutines, which take turns at barriers.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use corosensei::{Coroutine, CoroutineResult, Yielder};
use isokern_compiler::ir::{BARRIERS_WITH_A_FAULT, Scope};

use super::stack::StaggeredStack;
use super::stack_store::Stacks;
use crate::thread::WARP_SIZE;
use crate::thread::context::{Block, Careful, Position};

/// Only the pages that a thread touches are ever backed. A build without optimisation makes many
/// copies of each local.
pub(super) fn stack_bytes(local_bytes: u64) -> usize {
    ((1 << 20) + local_bytes.min(4 << 20) as usize * 16).next_power_of_two()
}

struct Thread {
    coroutine: Coroutine<(), Scope, (), StaggeredStack>,
    local_id: [usize; 3],
    /// `None` once it has ended.
    waits_for: Option<Scope>,
}

pub(super) struct Scheduler {
    stacks: Stacks,
    threads: Vec<Thread>,
}

impl Scheduler {
    pub fn new(threads: usize, stack_bytes: usize) -> Self {
        Self { stacks: Stacks::borrow(threads, stack_bytes), threads: Vec::new() }
    }

    /// Runs one block to its end.
    pub fn run(&mut self, block: &Block<'_>, position: Position, body: &dyn Fn(Careful)) {
        let [width, height, depth] = position.local_size;
        block.set_position(position);
        let stacks = match self.stacks.at_least(width * height * depth) {
            Ok(stacks) => stacks,
            Err(error) => return block.note_fault(Box::new(format!("no stack for a thread: {error}"))),
        };
        let (has_fault, is_ending) = (&block.has_fault, &Cell::new(false));
        has_fault.set(false);
        let ids = (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])));
        for (local_id, stack) in ids.zip(std::iter::from_fn(|| stacks.pop())) {
            let thread = move |yielder: &Yielder<(), Scope>, ()| {
                block.yielder.set(yielder);
                match panic::catch_unwind(AssertUnwindSafe(|| body(Careful::current()))) {
                    Ok(()) => {}
                    Err(forced) if is_ending.get() => panic::resume_unwind(forced),
                    Err(fault) => {
                        has_fault.set(true);
                        block.note_fault(fault);
                    }
                }
            };
            // SAFETY: Every coroutine has ended before this function returns.
            let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, thread) };
            self.threads.push(Thread { coroutine, local_id, waits_for: Some(Scope::Block) });
        }
        let is_stuck = |meetings: &mut u32| {
            *meetings = (*meetings + 1) % BARRIERS_WITH_A_FAULT;
            *meetings == 0 && has_fault.get()
        };
        let mut barriers = 0;
        while self.threads.iter().any(|thread| thread.waits_for.is_some()) {
            let has_stuck_warp = self.threads.chunks_mut(WARP_SIZE as usize).any(|warp| {
                let (mut scope, mut meetings) = (Scope::Block, 0);
                while resume_all(block, warp, scope) {
                    if is_stuck(&mut meetings) {
                        return true;
                    }
                    scope = Scope::Warp;
                }
                false
            });
            if has_stuck_warp || is_stuck(&mut barriers) {
                is_ending.set(true);
                self.threads.iter_mut().for_each(|thread| thread.coroutine.force_unwind());
                break;
            }
        }
        block.yielder.set(std::ptr::null());
        stacks.extend(self.threads.drain(..).map(|thread| thread.coroutine.into_stack()));
    }
}

/// Resumes the threads that wait for `scope`. Returns whether any now waits for its warp.
fn resume_all(block: &Block<'_>, warp: &mut [Thread], scope: Scope) -> bool {
    let mut waits_for_warp = false;
    for thread in warp.iter_mut().filter(|thread| thread.waits_for == Some(scope)) {
        block.local_id.set(thread.local_id);
        thread.waits_for = match thread.coroutine.resume(()) {
            CoroutineResult::Yield(scope) => Some(scope),
            CoroutineResult::Return(()) => None,
        };
        waits_for_warp |= thread.waits_for == Some(Scope::Warp);
    }
    waits_for_warp
}
