//! Draws a cooperative kernel from a seed. No thread skips a barrier without returning.

use super::tree::{COUNTERS, Collective, Condition, Kernel, Level, Statement, VARIABLES, Value};
use crate::random::Random;

const SHAPES: [[u32; 2]; 8] = [[64, 1], [64, 1], [96, 1], [20, 1], [77, 1], [16, 5], [32, 3], [288, 1]];
const LEVELS: [Level; 3] = [Level::Thread, Level::Warp, Level::Block];
const DEEPEST: usize = 3;

struct Drawer {
    random: Random,
    /// For each enclosing loop, the level at which its exit is uniform.
    loops: Vec<Level>,
    /// Many kernels lack these, and so take other paths through the compiler.
    has_barriers: bool,
    has_returns: bool,
    has_checks: bool,
}

pub fn draw(seed: u64) -> Kernel {
    let mut random = Random(Random(seed).next());
    let block = random.pick(&SHAPES);
    let [has_barriers, has_returns, has_checks] = [3, 4, 2].map(|odds| random.below(odds) > 0);
    let mut drawer = Drawer { random, loops: Vec::new(), has_barriers, has_returns, has_checks };
    let mut body = drawer.statements(Level::Block, 0);
    if drawer.has_returns && drawer.random.below(3) == 0 {
        // Nothing follows this branch, so the threads that skip its barriers count as having returned.
        let then = drawer.until_the_end(1);
        let published = (has_barriers && drawer.random.below(2) == 0).then(|| drawer.value(Level::Thread));
        let otherwise = published.map(Statement::Publish).into_iter().collect();
        body.push(drawer.branch(Level::Thread, then, otherwise));
    } else {
        body.extend(drawer.until_the_end(0));
    }
    Kernel { block, body }
}

impl Drawer {
    fn until_the_end(&mut self, depth: usize) -> Vec<Statement> {
        let mut body = self.statements(Level::Block, depth);
        let all = (1..VARIABLES.len())
            .fold(Value::Variable(0), |all, next| Value::Mix(all.into(), Value::Variable(next).into()));
        body.push(Statement::Record(all));
        body
    }

    /// A random value that is uniform at this level.
    fn value(&mut self, level: Level) -> Value {
        match self.random.below(14) {
            0 => Value::Constant(self.random.next() as u32),
            1 if !self.loops.is_empty() => Value::Iteration(self.random.below(self.loops.len())),
            2 => Value::Group,
            3 if level <= Level::Warp => Value::WarpIndex,
            4 if level == Level::Thread => Value::Rank,
            5 if level == Level::Thread => Value::GlobalIdOver(self.random.pick(&[1, 4, 8, 16, 32, 64])),
            6 if self.has_checks => Value::Input(self.value(level).into()),
            7 | 8 => Value::Mix(self.value(level).into(), self.value(level).into()),
            9 => Value::Length,
            10 | 11 if !self.loops.is_empty() => {
                let [offset, period] = [self.random.below(3), 2 + self.random.below(3)].map(|it| it as u32);
                Value::Phase { depth: self.random.below(self.loops.len()), offset, period }
            }
            _ => Value::Variable(self.variable(|own| own == level)),
        }
    }

    fn variable(&mut self, suits: impl Fn(Level) -> bool) -> usize {
        self.random.pick(&Vec::from_iter((0..VARIABLES.len()).filter(|&it| suits(VARIABLES[it]))))
    }

    fn branch(&mut self, level: Level, then: Vec<Statement>, otherwise: Vec<Statement>) -> Statement {
        let condition = match self.random.below(4) {
            0 if level == Level::Thread => {
                let id = if self.random.below(2) == 0 { Value::Rank } else { Value::GlobalIdOver(1) };
                Condition::Below(id, self.random.pick(&[1, 5, 16, 32, 33, 64, 70]))
            }
            _ => Condition::Divides(2 + self.random.below(4) as u32, self.value(level)),
        };
        Statement::If { condition, then, otherwise, is_negated: self.random.below(2) == 0 }
    }

    /// `together` is the level at which control flow is uniform here, not counting threads that have
    /// returned.
    fn statements(&mut self, together: Level, depth: usize) -> Vec<Statement> {
        (0..1 + self.random.below(4)).map(|_| self.statement(together, depth)).collect()
    }

    fn statement(&mut self, together: Level, depth: usize) -> Statement {
        let may_wait = self.has_barriers && together == Level::Block;
        let (value, own) = (self.value(Level::Thread), self.variable(|it| it == Level::Thread));
        match self.random.below(if depth < DEEPEST { 22 } else { 16 }) {
            0 => {
                let variable = self.variable(|it| it <= together);
                Statement::Set { variable, value: self.value(VARIABLES[variable]) }
            }
            1 => Statement::Count { counter: self.random.below(COUNTERS), value },
            2 if self.has_barriers => Statement::AddToShared(value),
            3 if may_wait => Statement::ReadShared { variable: self.variable(|_| true) },
            4 if may_wait && self.random.below(3) == 0 => Statement::Sort,
            4 | 5 if self.has_barriers && together > Level::Thread => {
                let level = self.random.pick(&[Level::Warp, together]);
                Statement::Exchange { level, variable: own, value, distance: 1 + self.random.below(40) }
            }
            6..=8 if may_wait => self.collect(Level::Block, together, value),
            6..=11 => self.collect(Level::Warp, together, value),
            12 | 13 if self.has_returns => {
                let last_deed = match self.random.below(4) {
                    0 => Some(Statement::Record(value)),
                    1 if self.has_barriers => Some(Statement::Publish(value)),
                    _ => None,
                };
                let level = self.random.pick(&[Level::Thread, Level::Thread, Level::Warp]);
                self.branch(level, last_deed.into_iter().chain([Statement::Return]).collect(), Vec::new())
            }
            14 | 15 if !self.loops.is_empty() => self.jump(together).unwrap_or(Statement::Record(value)),
            16..=19 => {
                let level = self.random.pick(&LEVELS);
                let then = self.statements(together.min(level), depth + 1);
                let otherwise = match self.random.below(2) {
                    0 => Vec::new(),
                    _ => self.statements(together.min(level), depth + 1),
                };
                self.branch(level, then, otherwise)
            }
            20 | 21 => {
                let level = together.min(self.random.pick(&[Level::Thread, Level::Warp, together, together]));
                // Only an outermost loop is long enough to be unrolled in part.
                let is_long = self.loops.is_empty() && self.random.below(3) == 0;
                let (trips, limit) = if is_long { (Value::Length, 10) } else { (self.value(level), 4) };
                self.loops.push(level);
                let body = self.statements(level, depth + 1);
                self.loops.pop();
                Statement::Loop { trips, limit, body }
            }
            _ => Statement::Record(value),
        }
    }

    fn collect(&mut self, level: Level, together: Level, value: Value) -> Statement {
        use Collective::{
            AllOdd, CountOdd, ExclusiveSum, FromLast, FromLeader, Leader, Min, Reduce, Scan, Sum,
        };
        let all = [Sum, Min, Reduce, Scan, ExclusiveSum, CountOdd, AllOdd, Leader, FromLeader, FromLast];
        let collective = self.random.pick(&all);
        let agree =
            if matches!(collective, Scan | ExclusiveSum) { Level::Thread } else { level.min(together) };
        Statement::Collect { level, collective, variable: self.variable(|it| it <= agree), value }
    }

    /// A `break` or a `continue` whose condition is as uniform as its target loop, so that the loop's threads
    /// stay together. `None` if control flow here is not uniform enough.
    fn jump(&mut self, together: Level) -> Option<Statement> {
        let depth = self.random.below(self.loops.len());
        let level = self.loops[depth];
        let jump = if self.random.below(2) == 0 {
            Statement::Break { depth }
        } else {
            Statement::Continue { depth }
        };
        (together >= level).then(|| self.branch(level, vec![jump], Vec::new()))
    }
}
