//! Keeps a counted program alive until its launches have run, and their reports have been decoded.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use rustc_hash::FxBuildHasher;

use super::{Timeline, Work};
use crate::Result;
use crate::host::launch::programs::{Counted, Held};

/// A stream that holds so many waits for its work before it takes a newly compiled one.
const MOST_PROGRAMS: usize = 64;

/// By address: each program, with a number that none of its launches comes after.
pub(super) type Programs = HashMap<usize, (Arc<Counted>, u64), FxBuildHasher>;

impl Timeline {
    /// Call it after the program's launch has been numbered.
    #[inline]
    pub fn keep_for_queued_work(&self, program: &Held) {
        let Held::Counted(program) = program else { return };
        let (mut programs, number) = (self.programs.lock(), self.queued.load(SeqCst));
        // Tested under the lock, since `release_programs` may have come and gone.
        if !self.is_settled(number) {
            programs.entry(Arc::as_ptr(program).addr()).or_insert_with(|| (program.clone(), 0)).1 = number;
        }
    }

    #[cold]
    pub fn make_room_for_program(self: &Arc<Self>) -> Result<()> {
        if self.programs.lock().len() < MOST_PROGRAMS {
            return Ok(());
        }
        Work { timeline: self.clone(), number: self.queued.load(SeqCst) }.finish()
    }

    /// Lets go of those whose launches are settled.
    pub(super) fn release_programs(&self) {
        // Named, so that they are freed after the lock is released.
        let _released: Vec<_> =
            self.programs.lock().extract_if(|_, (_, number)| self.is_settled(*number)).collect();
    }
}
