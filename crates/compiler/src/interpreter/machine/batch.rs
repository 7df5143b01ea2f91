//! The state of up to 64 threads that run together. A set of lanes is a mask with a bit for each.

use crate::interpreter::code::{Code, Function, Register, for_lanes};

pub const LANES: usize = 64;

/// A row of values for each register.
pub struct RegisterFile<'a> {
    rows: &'a [usize],
    width: usize,
    values: Vec<u64>,
}

impl RegisterFile<'_> {
    #[inline]
    pub fn row(&self, register: Register) -> &[u64] {
        let start = self.rows[register.0] * self.width;
        &self.values[start..start + self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, register: Register) -> &mut [u64] {
        let start = self.rows[register.0] * self.width;
        &mut self.values[start..start + self.width]
    }

    pub fn gather(&self, registers: &[Register], lane: usize) -> Vec<u64> {
        registers.iter().map(|&register| self.row(register)[lane]).collect()
    }

    #[inline]
    pub fn compute(&mut self, function: &Function, result: Register, [a, b, c]: [Register; 3], lanes: u64) {
        let (rows, width) = (self.rows, self.width);
        let split = rows[result.0] * width;
        let (below, rest) = self.values.split_at_mut(split);
        let (result, above) = rest.split_at_mut(width);
        let operand = |register: Register| match rows[register.0] * width {
            start if start < split => &below[start..],
            start => &above[start - split - width..],
        };
        function(result, [operand(a), operand(b), operand(c)], lanes);
    }

    /// Those of `lanes` in which a `Bool` is false.
    #[inline]
    pub fn falses(&self, register: Register, lanes: u64) -> u64 {
        let row = self.row(register);
        let (mut all, mut any, mut lane) = (1, 0, 0);
        while lane < row.len() {
            (all, any, lane) = (all & row[lane], any | row[lane], lane + 1);
        }
        if all == any {
            return if all == 0 { lanes } else { 0 };
        }
        let mut falses = 0;
        for_lanes!(lane in lanes => falses |= ((row[lane] == 0) as u64) << lane);
        falses
    }
}

/// The runnable lanes, as pairs of their next instruction and a mask. The lowest instruction is last.
#[derive(Default)]
pub struct Paths(Vec<(usize, u64)>);

impl Paths {
    pub fn add(&mut self, at: usize, lanes: u64) {
        if lanes == 0 {
            return;
        }
        match self.0.binary_search_by(|path| at.cmp(&path.0)) {
            Ok(found) => self.0[found].1 |= lanes,
            Err(place) => self.0.insert(place, (at, lanes)),
        }
    }

    pub fn take_lowest(&mut self) -> Option<(usize, u64)> {
        self.0.pop()
    }

    pub fn lowest(&self) -> usize {
        self.0.last().map_or(usize::MAX, |path| path.0)
    }
}

/// Up to 64 threads that run together. Between runs, a lane that is in none of the masks has returned.
pub struct Batch<'a> {
    /// By lane, the thread's rank in its block.
    pub threads: Vec<u16>,
    pub registers: RegisterFile<'a>,
    /// The lanes' local memories, one after another.
    pub locals: Vec<u8>,
    /// By lane, how many loop iterations it has made.
    pub steps: [u64; LANES],
    /// By lane, the instruction at which it resumes. For a waiting lane, that is the one after its `Meet`.
    pub resume_at: [usize; LANES],
    /// By lane, the `Repeat` at which it last yielded to other threads.
    pub yielded_at: [usize; LANES],
    pub ready: u64,
    /// Lanes at a barrier of the block.
    pub at_block_meeting: u64,
    /// Lanes at a warp barrier or a warp operation.
    pub at_warp_meeting: u64,
    pub faulted: u64,
    pub paths: Paths,
}

impl<'a> Batch<'a> {
    pub fn new(code: &'a Code, threads: &[u16]) -> Self {
        let width = threads.len();
        Self {
            threads: threads.to_vec(),
            registers: RegisterFile { rows: &code.rows, width, values: vec![0; code.row_count * width] },
            locals: vec![0; code.layout.local_bytes * width],
            steps: [0; LANES],
            resume_at: [0; LANES],
            yielded_at: [0; LANES],
            ready: 0,
            at_block_meeting: 0,
            at_warp_meeting: 0,
            faulted: 0,
            paths: Paths::default(),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.registers.values.len() * 8 + self.locals.len()
    }

    pub fn start(&mut self) {
        self.steps.fill(0);
        (self.ready, self.faulted) = (0, 0);
        self.paths.add(0, u64::MAX >> (LANES - self.threads.len()));
    }

    pub fn suspend(&mut self, lanes: u64, resume_at: usize) {
        for_lanes!(lane in lanes => self.resume_at[lane] = resume_at);
    }

    /// Moves the ready lanes into `paths`, grouped by where they resume.
    pub fn wake(&mut self) {
        while self.ready != 0 {
            let at = self.resume_at[self.ready.trailing_zeros() as usize];
            let mut lanes = 0;
            for_lanes!(lane in self.ready => lanes |= ((self.resume_at[lane] == at) as u64) << lane);
            self.paths.add(at, lanes);
            self.ready &= !lanes;
        }
    }
}
