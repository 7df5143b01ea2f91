//! Builds the code that writes a record.

use super::fault_state::bits_of;
use crate::back::legalise::rewrite::Shorthand;
use crate::back::legalise::{Context, builtins};
use crate::back::records::{
    ENTRIES, FAULT_WORDS, FAULTS, GRAPH_COUNTER, IN_GRAPH, LINE_WORDS, LINES, MOST_FAULTED_LAUNCHES,
    PREFIX_WORDS, RING_WORDS, entry, header,
};
use crate::ir::{
    Address, AtomicOp, BinaryOp, Builder, Builtin, Event, Operand, Scalar, Signature, SiteId, Statement,
    VariableId,
};

/// The cursor of a record that is not being written.
const NOWHERE: u32 = 0;

pub struct Writer<'a> {
    pub b: &'a mut Builder,
    pub context: &'a Context,
}

impl Writer<'_> {
    fn word(&self, index: impl Into<Operand>) -> Address {
        Address::of(self.context.records).indexed(index.into(), 4)
    }

    fn atomic(&mut self, op: AtomicOp, index: u32, operands: &[Operand]) -> Operand {
        self.b.atomic(Scalar::U32, op, self.word(index), operands, self.context.site)
    }

    /// An atomic operation on a field of the entry with this index.
    fn on_entry(&mut self, op: AtomicOp, index: Operand, field: u32, operands: &[Operand]) -> Operand {
        let address = self.word(ENTRIES + field).indexed(index, 4 * u64::from(entry::WORDS));
        self.b.atomic(Scalar::U32, op, address, operands, self.context.site)
    }

    fn store(&mut self, address: Address, value: Operand) {
        self.b.push(Statement::Store(address, value, self.context.site));
    }

    fn branch(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let outer = self.b.open();
        then(self);
        let then = self.b.open();
        otherwise(self);
        let otherwise = self.b.close(outer);
        self.b.push(Statement::If(condition, then, otherwise));
    }

    fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        self.branch(condition, then, |_| {});
    }

    fn launch(&mut self) -> [Operand; 2] {
        [Signature::LAUNCH_SERIAL, Signature::PROGRAM_ID].map(|word| self.context.argument(self.b, word))
    }

    fn prefix(&mut self, length: Operand, site: Operand) -> Vec<Operand> {
        let [serial, program] = self.launch();
        let mut words = vec![length, serial, program, site];
        for id in [Builtin::GroupId, Builtin::LocalId] {
            words.extend([0, 1, 2].map(|axis| self.b.builtin(id(axis))));
        }
        words
    }

    /// Stores `words`, then the arguments.
    fn write(&mut self, start: &Address, mut words: Vec<Operand>, arguments: &[Operand]) {
        for &argument in arguments {
            let bits = bits_of(self.b, argument);
            words.extend(self.b.split(bits));
        }
        for (offset, word) in (0..).step_by(4).zip(words) {
            self.store(start.plus(offset), word);
        }
    }

    fn record(&mut self, start: &Address, site: Operand, arguments: &[Operand]) {
        let prefix = self.prefix(length(arguments).into(), site);
        self.write(start, prefix, arguments);
    }

    fn raise_alarm(&mut self) {
        if !self.context.is_wgsl() {
            let alarm = Address::of(self.context.alarm);
            self.b.atomic(Scalar::U32, AtomicOp::Store, alarm, &[1_u32.into()], self.context.site);
        }
    }

    /// Lowers a `Print`. `cursor` holds the word of the line area at which the next
    /// [`Event::AttachedArguments`] go.
    pub fn print(&mut self, site: SiteId, arguments: &[Operand], cursor: &mut Option<VariableId>) {
        let mut cursor = |b: &mut Builder| *cursor.get_or_insert_with(|| b.kernel.add_variable(Scalar::U32));
        match self.b.kernel[site].event {
            Event::LongLine(_) => {
                let cursor = cursor(self.b);
                self.b.set(cursor, NOWHERE);
                self.begin(site.0.into(), arguments[0], cursor, Self::count_dropped_line);
            }
            Event::Attachment => {
                let cursor = cursor(self.b);
                self.b.set(cursor, NOWHERE);
                self.if_lowest(|w, _| w.begin(site.0.into(), arguments[0], cursor, |_| {}));
            }
            Event::AttachedArguments => {
                let cursor = cursor(self.b);
                let start = self.b.get(cursor);
                let is_written = self.b.unequal(start, NOWHERE);
                self.when(is_written, |w| {
                    w.write(&w.line_word(start), Vec::new(), arguments);
                    let end = w.b.add(start, 2 * arguments.len() as u32);
                    w.b.set(cursor, end);
                });
            }
            _ => {
                let record = |w: &mut Self, start| w.record(&w.line_word(start), site.0.into(), arguments);
                self.claim(length(arguments).into(), record, Self::count_dropped_line);
            }
        }
    }

    /// Reserves a record of `count` arguments, writes its prefix, and points `cursor` at the first argument.
    fn begin(&mut self, site: Operand, count: Operand, cursor: VariableId, if_full: impl FnOnce(&mut Self)) {
        let count = bits_of(self.b, count);
        let count = self.b.binary(BinaryOp::Min, count, u64::from(LINE_WORDS / 2).into());
        let count = self.b.cast(count, Scalar::U32);
        let words = self.b.mul(count, 2_u32);
        let length = self.b.add(words, PREFIX_WORDS);
        let begin = |w: &mut Self, start| {
            let prefix = w.prefix(length, site);
            w.write(&w.line_word(start), prefix, &[]);
            let first = w.b.add(start, PREFIX_WORDS);
            w.b.set(cursor, first);
        };
        self.claim(length, begin, if_full);
    }

    fn line_word(&self, index: Operand) -> Address {
        self.word(index).plus(4 * u64::from(LINES))
    }

    /// Reserves `length` words of the line area, and calls `fill` with the index of the first.
    fn claim(
        &mut self,
        length: Operand,
        fill: impl FnOnce(&mut Self, Operand),
        if_full: impl FnOnce(&mut Self),
    ) {
        // Do not add to the counter once the area is full, or it could wrap.
        let end = self.atomic(AtomicOp::Load, header::LINE_END, &[]);
        let start = self.b.variable(end);
        let has_room = self.b.less(end, LINE_WORDS);
        self.when(has_room, |w| {
            let claimed = w.atomic(AtomicOp::Add, header::LINE_END, &[length]);
            w.b.set(start, claimed);
        });
        let start = self.b.get(start);
        let end = self.b.add(start, length);
        let fits = self.b.at_most(end, LINE_WORDS);
        let give_up = |w: &mut Self| {
            let leaves_gap = w.b.less(start, LINE_WORDS);
            w.when(leaves_gap, |w| w.store(w.line_word(start), 0_u32.into()));
            if_full(w);
        };
        self.branch(fits, |w| fill(w, start), give_up);
        let is_first = self.b.equal(start, 0_u32);
        self.when(is_first, Self::raise_alarm);
    }

    fn count_dropped_line(&mut self) {
        let dropped = self.atomic(AtomicOp::Add, header::DROPPED, &[1_u32.into()]);
        let carries = self.b.equal(dropped, u32::MAX);
        self.when(carries, |w| _ = w.atomic(AtomicOp::Add, header::DROPPED + 1, &[1_u32.into()]));
        for (index, word) in (header::DROPPED_BY..).zip(self.launch()) {
            self.store(self.word(index), word);
        }
    }

    /// Writes a fault record to the launch's ring buffer, but only if the thread has the lowest rank so far.
    /// So the ring seldom wraps, and the lowest thread of all is among the last to write.
    pub fn fault(&mut self, site: Operand, arguments: &[Operand]) {
        self.if_lowest(|w, index| {
            let [_, program] = w.launch();
            w.on_entry(AtomicOp::Store, index, entry::PROGRAM, &[program]);
            w.on_entry(AtomicOp::Store, index, entry::SITE, &[site]);
            // The ring starts where earlier launches' records end, which is the least `FAULT_END` that any
            // thread sees. An atomic maximum of complements finds that minimum.
            let end = w.atomic(AtomicOp::Load, header::FAULT_END, &[]);
            let key = w.b.not(end);
            let best = w.on_entry(AtomicOp::Max, index, entry::START, &[key]);
            let best = w.b.binary(BinaryOp::Max, best, key);
            let start = w.b.not(best);
            let has_room = w.b.at_most(start, FAULT_WORDS - RING_WORDS);
            w.when(has_room, |w| {
                let count = w.on_entry(AtomicOp::Add, index, entry::COUNT, &[1_u32.into()]);
                let slot = w.b.rem(count, RING_WORDS / length(arguments));
                let skipped = w.b.mul(slot, length(arguments));
                let first = w.b.add(start, skipped);
                let end = w.b.add(first, length(arguments));
                w.atomic(AtomicOp::Max, header::FAULT_END, &[end]);
                w.record(&w.word(FAULTS).indexed(first, 4), site, arguments);
            });
            w.raise_alarm();
        });
    }

    /// Registers the thread as faulted, and runs `then` with the index of the launch's entry if no lower rank
    /// has faulted so far. A thread may safely do this twice.
    fn if_lowest(&mut self, then: impl FnOnce(&mut Self, Operand)) {
        let index = self.claim_entry();
        let rank = self.rank();
        let key = self.b.not(rank);
        let best = self.on_entry(AtomicOp::Max, index, entry::RANK, &[key]);
        let is_lowest = self.b.at_most(best, key);
        self.when(is_lowest, |w| then(w, index));
    }

    /// Finds or allocates this launch's entry. A stream's launches do not overlap, so it is the last entry,
    /// or the next one if an earlier launch owns the last.
    fn claim_entry(&mut self) -> Operand {
        let serial = self.unique_serial();
        let last = self.atomic(AtomicOp::Load, header::LAST_ENTRY, &[]);
        let owner = self.on_entry(AtomicOp::CompareExchange, last, entry::SERIAL, &[0_u32.into(), serial]);
        let (is_used, is_another) = (self.b.unequal(owner, 0_u32), self.b.unequal(owner, serial));
        let is_taken = self.b.and(is_used, is_another);
        let next = self.b.add(last, 1_u32);
        let next = self.b.binary(BinaryOp::Min, next, (MOST_FAULTED_LAUNCHES - 1).into());
        self.when(is_taken, |w| {
            w.on_entry(AtomicOp::Store, next, entry::SERIAL, &[serial]);
            w.atomic(AtomicOp::Max, header::LAST_ENTRY, &[next]);
        });
        self.b.select(is_taken, next, last)
    }

    /// The launch's serial. A native graph repeats its serials at each replay, so there the graph counter is
    /// added.
    fn unique_serial(&mut self) -> Operand {
        let [serial, _] = self.launch();
        if self.context.is_wgsl() {
            return serial;
        }
        let earlier = self.atomic(AtomicOp::Load, GRAPH_COUNTER, &[]);
        let counted = self.b.add(serial, earlier);
        let (counted, is_plain) = (self.b.or(counted, IN_GRAPH), self.b.less(serial, IN_GRAPH));
        self.b.select(is_plain, serial, counted)
    }

    /// The thread's linear index in the grid, compressed to 32 bits. From about 2³¹ on, each 256 threads
    /// share a rank, and all of them write their records.
    fn rank(&mut self) -> Operand {
        let b = &mut *self.b;
        let mut rank = Operand::from(0_u64);
        for axis in [2, 1, 0] {
            let wide = [Builtin::NumGroups(axis), Builtin::GroupId(axis)].map(|builtin| b.builtin(builtin));
            let [count, id] = wide.map(|word| b.cast(word, Scalar::U64));
            let before = b.mul(rank, count);
            rank = b.add(before, id);
        }
        let threads: u32 = self.context.target.block.iter().product();
        let (first, thread) = (b.mul(rank, u64::from(threads)), builtins::thread_rank(b, self.context));
        let thread = b.cast(thread, Scalar::U64);
        let rank = b.add(first, thread);
        let coarse = b.shr(rank, 8_u32);
        let coarse = b.add(coarse, 1_u64 << 31);
        let rank = b.binary(BinaryOp::Min, rank, coarse);
        let rank = b.binary(BinaryOp::Min, rank, u64::from(u32::MAX).into());
        b.cast(rank, Scalar::U32)
    }
}

/// The words of a record.
fn length(arguments: &[Operand]) -> u32 {
    PREFIX_WORDS + 2 * arguments.len() as u32
}
