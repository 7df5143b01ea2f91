//! What a cooperative kernel must give. It shares no code with isokern: each statement runs for a
//! list of threads, and a collective is computed from its definition.

use super::tree::{
    BLOCKS, COUNTERS, Collective, Condition, INPUT_WORDS, Kernel, Level, Statement, VARIABLES, Value,
};

/// What a launch leaves in its buffers.
#[derive(Debug, PartialEq)]
pub struct Results {
    /// A word for each thread.
    pub records: Vec<u32>,
    pub counters: Vec<u32>,
}

fn mix(a: u32, b: u32) -> u32 {
    (a ^ a >> 13).wrapping_mul(0x9E37_79B1).wrapping_add(b)
}

/// The threads that have jumped out of a loop's iteration.
#[derive(Default)]
struct OpenLoop {
    iteration: u32,
    left: Vec<usize>,
    going_again: Vec<usize>,
}

struct Block<'a> {
    width: usize,
    group: usize,
    warp_size: usize,
    input: &'a [u32],
    results: &'a mut Results,
    variables: Vec<[u32; VARIABLES.len()]>,
    block_tile: Vec<u32>,
    warp_tile: Vec<u32>,
    shared_sum: u32,
    loops: Vec<OpenLoop>,
}

pub fn expected(kernel: &Kernel, input: &[u32], warp_size: usize) -> Results {
    let threads = (kernel.block[0] * kernel.block[1]) as usize;
    let mut results = Results { records: vec![0; BLOCKS * threads], counters: vec![0; COUNTERS] };
    for group in 0..BLOCKS {
        let ranks = Vec::from_iter(0..threads as u32);
        let mut block = Block {
            width: kernel.block[0] as usize,
            group,
            warp_size,
            input,
            results: &mut results,
            variables: ranks.iter().map(|&rank| [mix(rank, 1), rank, 2, 3]).collect(),
            block_tile: ranks.clone(),
            warp_tile: ranks,
            shared_sum: 0,
            loops: Vec::new(),
        };
        block.run(&kernel.body, (0..threads).collect());
    }
    results
}

/// A tree reduction of the values whose place lies in `first..first + count`.
fn subtree(values: &[(usize, u32)], first: usize, count: usize) -> Option<u32> {
    if count == 1 {
        return values.iter().find(|(place, _)| *place == first).map(|&(_, value)| value);
    }
    let half = count / 2;
    [first, first + half].into_iter().filter_map(|first| subtree(values, first, half)).reduce(mix)
}

/// What the thread at `own` gets, given the place and value of each that takes part.
fn collect(collective: Collective, values: &[(usize, u32)], own: usize) -> u32 {
    let all = || values.iter().map(|&(_, value)| value);
    match collective {
        Collective::Sum => all().fold(0, u32::wrapping_add),
        Collective::Min => all().fold(u32::MAX, u32::min),
        Collective::Reduce => subtree(values, 0, 512).unwrap_or_default(),
        Collective::Scan => {
            // The prefix is made of one complete subtree for each set bit of the thread's place.
            let bits = (0..9).map(|bit| 1 << bit).filter(|width| own & width != 0);
            let earlier = bits.filter_map(|width| subtree(values, own & !(2 * width - 1), width));
            earlier.fold(subtree(values, own, 1).unwrap_or_default(), |prefix, before| mix(before, prefix))
        }
        Collective::ExclusiveSum => {
            values.iter().filter(|(place, _)| *place < own).fold(0, |sum, (_, value)| value.wrapping_add(sum))
        }
        Collective::CountOdd => all().filter(|value| value % 2 == 1).count() as u32,
        Collective::AllOdd => all().all(|value| value % 2 == 1).into(),
        Collective::Leader => values[0].0 as u32,
        Collective::FromLeader => values[0].1,
        Collective::FromLast => values[values.len() - 1].1,
    }
}

impl Block<'_> {
    fn value(&self, value: &Value, thread: usize) -> u32 {
        match value {
            Value::Constant(constant) => *constant,
            Value::Variable(variable) => self.variables[thread][*variable],
            Value::Iteration(depth) => self.loops[*depth].iteration,
            Value::Phase { depth, offset, period } => (self.loops[*depth].iteration + offset) % period,
            Value::Group => self.group as u32,
            Value::Length => INPUT_WORDS as u32,
            Value::WarpIndex => (thread / self.warp_size) as u32,
            Value::Rank => thread as u32,
            Value::GlobalIdOver(divisor) => (self.group * self.width + thread % self.width) as u32 / divisor,
            Value::Input(index) => {
                self.input[self.input[self.value(index, thread) as usize % INPUT_WORDS] as usize]
            }
            Value::Mix(a, b) => mix(self.value(a, thread), self.value(b, thread)),
        }
    }

    fn holds(&self, condition: &Condition, thread: usize) -> bool {
        match condition {
            Condition::Divides(divisor, value) => self.value(value, thread).is_multiple_of(*divisor),
            Condition::Below(value, limit) => self.value(value, thread) < *limit,
        }
    }

    /// Returns the threads that reach the end, in order.
    fn run(&mut self, statements: &[Statement], mut threads: Vec<usize>) -> Vec<usize> {
        for statement in statements {
            if threads.is_empty() {
                break;
            }
            threads = match statement {
                Statement::If { condition, then, otherwise, .. } => {
                    let (taking, others) = threads.iter().partition(|&&thread| self.holds(condition, thread));
                    [self.run(otherwise, others), self.run(then, taking)].concat()
                }
                Statement::Loop { trips, limit, body } => self.repeat(trips, *limit, body, threads),
                Statement::Break { depth } => {
                    self.loops[*depth].left.append(&mut threads);
                    threads
                }
                Statement::Continue { depth } => {
                    self.loops[*depth].going_again.append(&mut threads);
                    threads
                }
                Statement::Return => Vec::new(),
                _ => {
                    self.together(statement, &threads);
                    threads
                }
            };
            threads.sort_unstable();
        }
        threads
    }

    fn repeat(
        &mut self,
        trips: &Value,
        limit: u32,
        body: &[Statement],
        mut threads: Vec<usize>,
    ) -> Vec<usize> {
        let trips = Vec::from_iter((0..self.variables.len()).map(|thread| self.value(trips, thread) % limit));
        let depth = self.loops.len();
        self.loops.push(OpenLoop::default());
        while !threads.is_empty() {
            let own = &mut self.loops[depth];
            own.left.extend(threads.extract_if(.., |thread| trips[*thread] == own.iteration));
            threads = self.run(body, threads);
            threads.append(&mut self.loops[depth].going_again);
            threads.sort_unstable();
            self.loops[depth].iteration += 1;
        }
        self.loops.remove(depth).left
    }

    fn span(&self, level: Level) -> usize {
        if level == Level::Block { self.variables.len() } else { self.warp_size }
    }

    fn together(&mut self, statement: &Statement, threads: &[usize]) {
        let values =
            |block: &Self, value| Vec::from_iter(threads.iter().map(|&it| (it, block.value(value, it))));
        match *statement {
            Statement::Set { variable, ref value } => values(self, value)
                .into_iter()
                .for_each(|(thread, value)| self.variables[thread][variable] = value),
            Statement::Record(ref value) => values(self, value).into_iter().for_each(|(thread, value)| {
                let record = &mut self.results.records[self.group * self.variables.len() + thread];
                *record = mix(*record, value);
            }),
            Statement::Count { counter, ref value } => {
                let combine = [u32::wrapping_add, u32::max, std::ops::BitXor::bitxor][counter];
                let values = values(self, value).into_iter().map(|(_, value)| value);
                self.results.counters[counter] = values.fold(self.results.counters[counter], combine);
            }
            Statement::Collect { level, collective, variable, ref value } => {
                let span = self.span(level);
                for group in values(self, value).chunk_by(|a, b| a.0 / span == b.0 / span) {
                    let by_place =
                        Vec::from_iter(group.iter().map(|&(thread, value)| (thread % span, value)));
                    for &(thread, _) in group {
                        self.variables[thread][variable] = collect(collective, &by_place, thread % span);
                    }
                }
            }
            Statement::Exchange { level, variable, ref value, distance } => {
                let (span, values) = (self.span(level), values(self, value));
                let tile = if level == Level::Block { &mut self.block_tile } else { &mut self.warp_tile };
                values.into_iter().for_each(|(thread, value)| tile[thread] = value);
                for &thread in threads {
                    let first = thread - thread % span;
                    self.variables[thread][variable] =
                        tile[first + (thread % span + distance) % span.min(tile.len() - first)];
                }
            }
            Statement::Publish(ref value) => {
                values(self, value).into_iter().for_each(|(thread, value)| self.block_tile[thread] = value)
            }
            Statement::Sort => self.block_tile.sort_unstable(),
            Statement::AddToShared(ref value) => {
                self.shared_sum =
                    values(self, value).iter().fold(self.shared_sum, |sum, it| sum.wrapping_add(it.1))
            }
            Statement::ReadShared { variable } => {
                threads.iter().for_each(|&thread| self.variables[thread][variable] = self.shared_sum)
            }
            _ => unreachable!("`run` follows the control flow"),
        }
    }
}
