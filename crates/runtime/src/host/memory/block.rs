//! Allocations that know which queued work still uses them.
//!
//! Rust's borrows order the calls that queue work. This module extends that order to the work
//! itself, which runs later and maybe on several streams.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use smallvec::{Array, SmallVec};

use super::pool::Pool;
use crate::Result;
use crate::backend::{Memory, Span};
use crate::base::Lock;
use crate::base::refuse;
use crate::host::stream::timeline::{Timeline, Work};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::host) enum Access {
    Read,
    /// A write that may keep or read some of the old contents.
    Write,
    /// A write that replaces all of the old contents, and so clears their marks.
    Overwrite,
}

/// Unique in the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::host) struct BlockId(u64);

impl BlockId {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// One allocation of the driver's. Its history stays with it when the pool hands it out again.
pub(in crate::host) struct Block {
    pub id: BlockId,
    pub memory: Box<dyn Memory>,
    /// The bytes that the pool counts for it: none if it is someone else's.
    pub size: u64,
    /// The timeline that took it from the pool last.
    pub home: u64,
    /// Whether it has held a type with padding, whose bytes must not be read as another type's.
    pub has_held_padding: bool,
    usage: Lock<Usage>,
}

#[derive(Default)]
struct Usage {
    writer: Option<Work>,
    /// The latest read on each timeline since that write.
    readers: Vec<Work>,
    /// Calls that are queueing work on it now. Borrows keep these apart, but a graph holds no borrow.
    reading_calls: u32,
    has_writing_call: bool,
    /// Writes to it that captures in progress have recorded. Until those end, its contents look stale.
    recorded_writes: usize,
}

impl Usage {
    fn conflicts(&self, access: Access) -> impl Iterator<Item = &Work> {
        self.writer.iter().chain(if access != Access::Read { &self.readers[..] } else { &[] })
    }
}

impl Block {
    pub fn new(memory: Box<dyn Memory>, size: u64, home: u64) -> Self {
        Self { id: BlockId::new(), memory, size, home, has_held_padding: false, usage: Lock::default() }
    }

    /// Makes `timeline` wait for conflicting work. If this succeeds, `end` must follow.
    pub fn begin(&self, access: Access, timeline: &Arc<Timeline>) -> Result<()> {
        let mut usage = self.usage.lock();
        if usage.recorded_writes > 0 {
            refuse!(
                NotCapturable,
                "a capture in progress has recorded a write to this buffer, which runs only when the graph is \
                 launched; until the capture ends, only its stream can use the buffer"
            );
        }
        if usage.has_writing_call || (access != Access::Read && usage.reading_calls > 0) {
            refuse!(BufferBusy, "a buffer is being written and used at the same time");
        }
        usage.conflicts(access).try_for_each(|work| timeline.follow(work))?;
        match access {
            Access::Read => usage.reading_calls += 1,
            Access::Write | Access::Overwrite => usage.has_writing_call = true,
        }
        Ok(())
    }

    pub fn end(&self, access: Access, timeline: &Arc<Timeline>, number: u64) {
        let usage = &mut *self.usage.lock();
        let is_here = |work: &&mut Work| work.timeline.id == timeline.id;
        let work = || Work { timeline: timeline.clone(), number };
        match access {
            Access::Read => {
                usage.reading_calls -= 1;
                if let Some(known) = usage.readers.iter_mut().find(is_here) {
                    known.number = known.number.max(number);
                } else {
                    // A later write must not change the marks before an earlier read has passed them on.
                    usage.readers.retain(|reader| !reader.is_settled());
                    usage.readers.push(work());
                }
            }
            Access::Write | Access::Overwrite => {
                usage.has_writing_call = false;
                usage.readers.clear();
                match usage.writer.as_mut().filter(is_here) {
                    Some(known) => known.number = number,
                    None => usage.writer = Some(work()),
                }
            }
        }
    }

    /// Refuses every use but a recorded one, until as many calls with `false` have followed.
    pub fn hold_for_capture(&self, is_held: bool) {
        let writes = &mut self.usage.lock().recorded_writes;
        *writes = if is_held { *writes + 1 } else { *writes - 1 };
    }

    /// The work that wrote it last.
    pub fn writer(&self) -> Option<Work> {
        self.usage.lock().writer.clone()
    }

    pub fn is_idle(&self) -> bool {
        self.usage.lock().conflicts(Access::Write).all(Work::is_finished)
    }

    /// Blocks until the host may access it, and its marks are known.
    pub fn finish(&self, access: Access) -> Result<()> {
        self.usage.lock().conflicts(access).try_for_each(Work::finish)
    }

    /// Waits for all work on it, and clears its marks. The host is about to replace its contents, or to free it.
    pub fn take_over(&self) -> Result<()> {
        self.finish(Access::Write)?;
        // Only a block that has been written can be marked.
        self.writer().inspect(|work| work.timeline.ledger.lock().clear(self.id));
        Ok(())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // This fails only on a lost device, which runs nothing any more.
        let _ = self.take_over();
    }
}

/// Adds to the uses of one piece of work. The columns of an allocation follow each other, and count as one.
#[inline]
pub(in crate::host) fn add_use<'a, A>(uses: &mut SmallVec<A>, block: &'a Block, access: Access)
where
    A: Array<Item = (&'a Block, Access)>,
{
    match uses.last_mut() {
        Some((last, known)) if last.id == block.id => *known = access.max(*known),
        _ => uses.push((block, access)),
    }
}

/// A block on loan from a pool.
pub(in crate::host) struct Lease {
    block: ManuallyDrop<Block>,
    pool: Arc<Pool>,
    /// The bytes that were asked for.
    len: u64,
    /// Its owner has moved on to another, so what a graph did to it would be lost.
    is_retired: AtomicBool,
    /// False while its owner is building it anew, so that a graph would read stale data.
    is_ready: AtomicBool,
}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        self.pool.give_back(unsafe { ManuallyDrop::take(&mut self.block) });
    }
}

/// A stretch of a block, in bytes. It keeps the block out of the pool.
#[derive(Clone)]
pub(in crate::host) struct Extent {
    lease: Arc<Lease>,
    offset: u64,
    pub len: u64,
}

impl Extent {
    pub fn new(block: Block, pool: Arc<Pool>, len: u64) -> Self {
        let lease = Lease {
            block: ManuallyDrop::new(block),
            pool,
            len,
            is_retired: false.into(),
            is_ready: true.into(),
        };
        Self { lease: Arc::new(lease), offset: 0, len }
    }

    pub fn retire(&self) {
        self.lease.is_retired.store(true, Relaxed);
    }

    pub fn is_retired(&self) -> bool {
        self.lease.is_retired.load(Relaxed)
    }

    pub fn set_ready(&self, is_ready: bool) {
        self.lease.is_ready.store(is_ready, Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.lease.is_ready.load(Relaxed)
    }

    pub fn block(&self) -> &Block {
        &self.lease.block
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.lease.pool
    }

    pub fn span(&self) -> Span<'_> {
        Span { memory: &*self.block().memory, offset: self.offset, len: self.len }
    }

    /// How work that replaces all of these bytes uses the block.
    pub fn replacing_access(&self) -> Access {
        if self.len == self.lease.len { Access::Overwrite } else { Access::Write }
    }

    /// The extent that this one is a part of.
    pub fn whole(&self) -> Self {
        Self { lease: self.lease.clone(), offset: 0, len: self.lease.len }
    }

    pub fn part(&self, offset: u64, len: u64) -> Self {
        assert!(offset + len <= self.len, "callers check ranges");
        Self { lease: self.lease.clone(), offset: self.offset + offset, len }
    }
}
