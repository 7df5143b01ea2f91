//! Shadow memory: for each scalar of a region, the earlier accesses that a later one could race with.

use std::collections::HashMap;

use super::knowledge::Knowledge;
use super::order::{Order, PackedStamp, Stamp};
use crate::interpreter::code::Uses;

/// What an access does to its location.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Touch {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic write",
        }
    }
}

/// For each cell, a set of accesses that do not race with each other, such as reads.
///
/// Barriers form a hierarchy: lanes within warps within blocks. So an access that is ordered after the two
/// furthest apart in it is ordered after them all, and those two are enough. A fence can order any single
/// thread, so in a kernel that has one the others are kept too.
struct Crowd {
    pairs: Vec<[PackedStamp; 2]>,
    others: HashMap<usize, Vec<PackedStamp>>,
    other_count: usize,
}

impl Crowd {
    /// Bounds the memory of `others`. Past it a race may be missed, but no false one is reported.
    const SPARE_STAMPS: usize = 1 << 20;

    fn new(cells: usize) -> Self {
        Self { pairs: vec![[[0; 3]; 2]; cells], others: HashMap::new(), other_count: 0 }
    }

    fn clear(&mut self) {
        self.pairs.fill([[0; 3]; 2]);
        self.others.clear();
        self.other_count = 0;
    }

    #[inline(always)]
    fn add(&mut self, cell: usize, new: Stamp, order: &Order) {
        let Some(pair) = self.pairs.get_mut(cell) else { return };
        if order.precedes(pair[0], new.thread) {
            pair[0] = new.pack();
        } else if order.precedes(pair[1], new.thread) {
            pair[1] = new.pack();
        } else {
            let (first, second) = (Stamp::unpack(pair[0]), Stamp::unpack(pair[1]));
            let mut spare = new;
            if order.distance(first, new) > order.distance(first, second) {
                (pair[1], spare) = (new.pack(), second);
            }
            if order.has_fence() {
                self.keep(cell, spare);
            }
        }
    }

    fn keep(&mut self, cell: usize, stamp: Stamp) {
        if self.other_count < Self::SPARE_STAMPS + self.pairs.len() {
            let others = self.others.entry(cell).or_default();
            let replaced = others.pop_if(|last| Stamp::unpack(*last).is_by_thread_of(stamp));
            self.other_count += usize::from(replaced.is_none());
            others.push(stamp.pack());
        }
    }

    /// An access that is not ordered before what `thread` does now.
    #[inline(always)]
    fn unordered(&self, cell: usize, thread: u16, order: &Order) -> Option<Stamp> {
        let &[first, second] = self.pairs.get(cell)?;
        if !order.precedes(first, thread) {
            Some(Stamp::unpack(first))
        } else if !order.precedes(second, thread) {
            Some(Stamp::unpack(second))
        } else if self.other_count > 0 {
            self.others
                .get(&cell)?
                .iter()
                .copied()
                .find(|&other| !order.precedes(other, thread))
                .map(Stamp::unpack)
        } else {
            None
        }
    }

    /// Drops a cell's `others` after a write. They all happen before it, so checking against the write is
    /// enough.
    #[inline(always)]
    fn forget(&mut self, cell: usize) {
        if self.other_count > 0 {
            self.other_count -= self.others.remove(&cell).map_or(0, |others| others.len());
        }
    }
}

/// The shadow memory of one region. A table stays empty if the kernel's kinds of access cannot cause a race
/// that needs it.
pub struct Shadow {
    /// A cell covers `1 << shift` bytes. No two scalars start in the same cell.
    shift: u32,
    can_race: bool,
    writes: Vec<PackedStamp>,
    reads: Crowd,
    atomic_reads: Crowd,
    atomic_writes: Crowd,
    /// The atomic store that initialised each cell. Another atomic does not race with it, but may read
    /// unwritten memory unless it is ordered after it.
    first_stores: Vec<PackedStamp>,
    /// By byte offset, the vector clock that atomic writes have published there.
    carried: HashMap<usize, Knowledge>,
}

impl Shadow {
    /// The length of each table, in the order of the fields.
    fn cells(bytes: usize, uses: Uses, may_be_unwritten: bool) -> [usize; 5] {
        let Uses { loads, stores, atomics, atomic_stores, granule } = uses;
        let needs = [
            stores,
            loads && (stores || atomics),
            atomics && stores,
            atomics && (stores || loads),
            atomic_stores && may_be_unwritten,
        ];
        needs.map(|is_needed| if is_needed { bytes.div_ceil(granule) } else { 0 })
    }

    /// How many bytes [`Shadow::new`] allocates.
    pub fn size(bytes: usize, uses: Uses, may_be_unwritten: bool) -> u64 {
        let [writes, reads, atomic_reads, atomic_writes, first_stores] =
            Self::cells(bytes, uses, may_be_unwritten).map(|cells| cells as u64);
        (writes + first_stores + 2 * (reads + atomic_reads + atomic_writes)) * size_of::<PackedStamp>() as u64
    }

    pub fn new(bytes: usize, uses: Uses, may_be_unwritten: bool) -> Self {
        let [writes, reads, atomic_reads, atomic_writes, first_stores] =
            Self::cells(bytes, uses, may_be_unwritten);
        Self {
            shift: uses.granule.ilog2(),
            can_race: uses.stores || (uses.loads && uses.atomics),
            writes: vec![[0; 3]; writes],
            reads: Crowd::new(reads),
            atomic_reads: Crowd::new(atomic_reads),
            atomic_writes: Crowd::new(atomic_writes),
            first_stores: vec![[0; 3]; first_stores],
            carried: HashMap::new(),
        }
    }

    pub fn clear(&mut self) {
        self.writes.fill([0; 3]);
        self.first_stores.fill([0; 3]);
        [&mut self.reads, &mut self.atomic_reads, &mut self.atomic_writes].into_iter().for_each(Crowd::clear);
        self.carried.clear();
    }

    pub fn can_race(&self) -> bool {
        self.can_race
    }

    /// Notes an access, and returns an earlier one that races with it.
    #[inline(always)]
    pub fn touch(
        &mut self,
        touch: Touch,
        offset: usize,
        new: Stamp,
        order: &Order,
    ) -> Option<(Touch, Stamp)> {
        let (cell, thread) = (offset >> self.shift, new.thread);
        if let Some(&write) = self.writes.get(cell)
            && !order.precedes(write, thread)
        {
            return Some((Touch::Write, Stamp::unpack(write)));
        }
        if matches!(touch, Touch::Write | Touch::AtomicWrite)
            && let Some(read) = self.reads.unordered(cell, thread, order)
        {
            return Some((Touch::Read, read));
        }
        if matches!(touch, Touch::Read | Touch::Write)
            && let Some(write) = self.atomic_writes.unordered(cell, thread, order)
        {
            return Some((Touch::AtomicWrite, write));
        }
        match touch {
            Touch::Read => self.reads.add(cell, new, order),
            Touch::AtomicRead => self.atomic_reads.add(cell, new, order),
            Touch::AtomicWrite => self.atomic_writes.add(cell, new, order),
            Touch::Write => {
                if let Some(read) = self.atomic_reads.unordered(cell, thread, order) {
                    return Some((Touch::AtomicRead, read));
                }
                self.writes[cell] = new.pack();
                self.reads.forget(cell);
                self.atomic_reads.forget(cell);
                self.atomic_writes.forget(cell);
            }
        }
        None
    }

    /// Records an atomic store in `first_stores`, if it initialises the cell.
    pub fn initialise(&mut self, offset: usize, was_written: bool, new: Stamp, order: &Order) {
        let Some(first) = self.first_stores.get_mut(offset >> self.shift) else { return };
        if !was_written {
            *first = new.pack();
        } else if !order.precedes(*first, new.thread) {
            // Several threads initialise it, and a reader may rely on any of them.
            *first = [0; 3];
        }
    }

    /// The atomic store that first wrote a location, if `thread` is not ordered after it.
    pub fn unordered_first_store(&self, offset: usize, thread: u16, order: &Order) -> Option<Stamp> {
        let &first = self.first_stores.get(offset >> self.shift)?;
        (!order.precedes(first, thread)).then(|| Stamp::unpack(first))
    }

    /// Passes vector clocks through an atomic. A read-modify-write adds to the location's clock, as in a
    /// release sequence, while a store replaces it.
    pub fn link(&mut self, offset: usize, reads: bool, writes: bool, thread: u16, order: &mut Order) {
        if !reads {
            self.carried.remove(&offset);
        } else if let Some(carried) = self.carried.get(&offset) {
            order.receive(thread, carried);
        }
        if writes && !order.released(thread).is_empty() {
            self.carried.entry(offset).or_default().join(order.released(thread));
        }
    }
}
