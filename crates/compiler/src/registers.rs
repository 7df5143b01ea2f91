//! Linear-scan register allocation: gives each register a row of the register file for its live range.
//!
//! A row holds many lanes, so a long kernel only stays in the cache if rows are reused.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Holds one scalar for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub usize);

struct Range {
    first: usize,
    last: usize,
    /// How many loops enclose the definition. If a deeper loop uses the register, it is live until that
    /// loop's end.
    depth: usize,
}

struct OpenLoop {
    start: usize,
    survivors: Vec<Register>,
}

#[derive(Default)]
pub struct Registers {
    ranges: Vec<Range>,
    loops: Vec<OpenLoop>,
    /// The instruction after each function.
    function_ends: Vec<usize>,
}

impl Registers {
    fn add(&mut self, first: usize, last: usize, depth: usize) -> Register {
        self.ranges.push(Range { first, last, depth });
        Register(self.ranges.len() - 1)
    }

    /// A register that keeps its value throughout.
    pub fn input(&mut self) -> Register {
        self.add(0, usize::MAX, usize::MAX)
    }

    /// A register that the instruction `at` defines.
    pub fn value(&mut self, at: usize) -> Register {
        self.add(at, at, self.loops.len())
    }

    /// A register for a variable that is first used at `at`. It may be loop-carried, so it is live throughout
    /// the outermost enclosing loop.
    pub fn variable(&mut self, at: usize) -> Register {
        self.add(self.loops.first().map_or(at, |outermost| outermost.start), at, 0)
    }

    /// Notes that the instruction `at` reads or writes a register.
    pub fn mention(&mut self, register: Register, at: usize) -> Register {
        let range = &mut self.ranges[register.0];
        range.last = range.last.max(at);
        if let Some(open) = self.loops.get_mut(range.depth) {
            open.survivors.push(register);
        }
        register
    }

    pub fn enter_loop(&mut self, start: usize) {
        self.loops.push(OpenLoop { start, survivors: Vec::new() });
    }

    pub fn leave_loop(&mut self, end: usize) {
        for register in self.loops.pop().into_iter().flat_map(|open| open.survivors) {
            self.ranges[register.0].last = end;
        }
    }

    /// No later register shares a row with one of this function, since it may be live across a call.
    pub fn end_function(&mut self, end: usize) {
        self.function_ends.push(end);
    }

    /// Each register's row, and the number of rows. A result never shares the row of an operand.
    pub fn allocate(self) -> (Vec<usize>, usize) {
        let mut by_start: Vec<_> = self.ranges.iter().enumerate().collect();
        by_start.sort_by_key(|(_, range)| range.first);
        let (mut rows, mut count) = (vec![0; by_start.len()], 0);
        let (mut busy, mut free) = (BinaryHeap::new(), Vec::new());
        let mut function_ends = self.function_ends.iter().peekable();
        for (register, range) in by_start {
            while let Some(&Reverse((last, row))) = busy.peek()
                && last < range.first
            {
                busy.pop();
                free.push(row);
            }
            while function_ends.next_if(|&&end| end <= range.first).is_some() {
                free.clear();
            }
            rows[register] = free.pop().unwrap_or(count);
            count = count.max(rows[register] + 1);
            busy.push(Reverse((range.last, rows[register])));
        }
        (rows, count)
    }
}
