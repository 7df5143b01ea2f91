//! Keeps coroutine stacks between launches, and bounds how many the process has.

use std::sync::{Condvar, PoisonError};
use std::thread::{self, ThreadId};
use std::{io, mem};

use super::stack::StaggeredStack;
use crate::base::Lock;

/// Each takes two of the 65,530 mappings that Linux allows a process by default.
pub(super) const MAX_STACKS: usize = 16_384;

/// The stacks of one block.
struct Set {
    stacks: Vec<StaggeredStack>,
    bytes: usize,
    /// How many it may have.
    count: usize,
    /// The worker whose cache may still hold them.
    user: ThreadId,
}

struct Store {
    idle: Vec<Set>,
    /// The sum of the counts of all sets, idle or lent.
    reserved: usize,
}

static STORE: Lock<Store> = Lock::new(Store { idle: Vec::new(), reserved: 0 });
static RETURNED: Condvar = Condvar::new();

/// A set on loan from the store.
pub(super) struct Stacks(Set);

impl Stacks {
    /// Waits while other workers hold too many. They give theirs back without waiting for this one.
    pub fn borrow(mut count: usize, mut bytes: usize) -> Self {
        let (user, mut store) = (thread::current().id(), STORE.lock());
        loop {
            let has_room = store.reserved + count <= MAX_STACKS;
            let own = store.idle.iter().position(|set| set.user == user);
            match own.or((!has_room && !store.idle.is_empty()).then_some(0)) {
                Some(index) => {
                    let set = store.idle.swap_remove(index);
                    if set.count >= count && set.bytes >= bytes {
                        return Self(Set { user, ..set });
                    }
                    store.reserved -= set.count;
                    // So that two kernels that take turns do not keep replacing each other's set.
                    (count, bytes) = (count.max(set.count), bytes.max(set.bytes));
                }
                None if has_room => {
                    store.reserved += count;
                    return Self(Set { stacks: Vec::new(), bytes, count, user });
                }
                None => store = RETURNED.wait(store).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }

    /// At least `count` stacks, which the caller may take out for a while.
    pub fn at_least(&mut self, count: usize) -> io::Result<&mut Vec<StaggeredStack>> {
        let Set { stacks, bytes, .. } = &mut self.0;
        while stacks.len() < count {
            stacks.push(StaggeredStack::new(*bytes, stacks.len())?);
        }
        Ok(stacks)
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        STORE.lock().idle.push(Set { stacks: mem::take(&mut self.0.stacks), ..self.0 });
        RETURNED.notify_all();
    }
}
