//! Random nests of branches, loops, jumps, checks, prints and barriers.

use std::sync::Arc;

use super::*;
use crate::ir::{Address, AtomicOp, Expr, LabelId, Message, Scalar, Scope, Statement, VariableId, WarpOp};

pub const THREADS: u32 = 12;

/// What a kernel may hold.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub has_barriers: bool,
    pub has_warp_operations: bool,
    /// Blocks often agree, jumps and checks are few, nothing is printed, and threads with barriers pass values round.
    pub suits_coarsening: bool,
}

pub struct Generator {
    state: u64,
    style: Style,
    has_checks: bool,
    /// How many of ten conditions are the same for the whole block.
    uniform_tenths: u32,
    /// One that varies between threads, and one that does not.
    variables: [VariableId; 2],
    /// The enclosing labels, and whether each is a loop's.
    labels: Vec<(LabelId, bool)>,
    /// A hash of the path that the thread took.
    trace: Address,
}

impl Generator {
    pub fn kernel(seed: u32, style: Style) -> Kernel {
        let mut b = start();
        let (id, group) = (global_id(&mut b), b.builtin(Builtin::GroupId(0)));
        let mut generator = Self {
            state: seed.into(),
            style,
            has_checks: seed.is_multiple_of(if style.suits_coarsening { 8 } else { 2 }),
            uniform_tenths: [2, 6, 9][seed as usize % 3],
            variables: [id, if style.suits_coarsening { seed.into() } else { group }]
                .map(|first| b.variable(first)),
            labels: Vec::new(),
            trace: Address::of(add_buffer(&mut b.kernel, 4)).indexed(id, 4),
        };
        generator.block(&mut b, id, 0);
        let latest =
            if style.has_barriers && style.suits_coarsening { generator.pass_round(&mut b) } else { id };
        generator.block(&mut b, latest, 0);
        b.finish()
    }

    /// Each thread offers a variable in shared memory, and takes the sum of what was offered.
    fn pass_round(&mut self, b: &mut Builder) -> Operand {
        let region = Region::new("offers", Space::Shared, 4, 4);
        let (sum, offer) = (Address::of(b.kernel.add_region(region)), self.variables[self.below(2) as usize]);
        for (op, operand) in [(AtomicOp::Store, 0_u32.into()), (AtomicOp::Add, b.get(offer))] {
            b.atomic(Scalar::U32, op, sum.clone(), &[operand], SITE);
            b.push(Statement::Barrier(Scope::Block, SITE));
        }
        b.load(Scalar::U32, sum, SITE)
    }

    fn below(&mut self, limit: u32) -> u32 {
        self.state = self.state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
        (self.state >> 33) as u32 % limit
    }

    fn mix(&mut self, b: &mut Builder, value: Operand) -> Operand {
        let sum = b.add(value, self.below(1 << 30));
        let product = b.mul(sum, self.below(1 << 30) | 1);
        b.shr(product, 7_u32)
    }

    /// A number below `limit`, which may depend on `latest`.
    fn number(&mut self, b: &mut Builder, latest: Operand, limit: u32) -> Operand {
        let source = match self.below(10) {
            tenth if tenth < self.uniform_tenths => b.get(self.variables[1]),
            tenth if tenth % 2 == 0 => b.get(self.variables[0]),
            _ => latest,
        };
        let mixed = self.mix(b, source);
        b.rem(mixed, limit)
    }

    fn one_in(&mut self, b: &mut Builder, latest: Operand, odds: u32) -> Operand {
        let number = self.number(b, latest, odds);
        b.equal(number, 0_u32)
    }

    fn block(&mut self, b: &mut Builder, mut latest: Operand, depth: u32) {
        for _ in 0..2 + self.below(4) {
            match self.below(if depth < 3 { 12 } else { 8 }) {
                0 | 1 => {
                    let variable = self.variables[self.below(2) as usize];
                    let old = b.get(variable);
                    let new = self.mix(b, old);
                    b.set(variable, new);
                }
                2 | 3 => {
                    let (old, number) =
                        (b.load(Scalar::U32, self.trace.clone(), SITE), self.number(b, latest, 999));
                    let sum = b.add(old, number);
                    latest = self.mix(b, sum);
                    b.push(Statement::Store(self.trace.clone(), latest, SITE));
                }
                4 if self.style.has_warp_operations && self.state >> 40 & 3 != 0 => {
                    latest = through_the_warp(b, latest);
                }
                4 if self.style.has_barriers => b.push(Statement::Barrier(Scope::Block, SITE)),
                4 => {}
                5 => self.report(b, latest),
                6 | 7 if self.style.suits_coarsening && self.below(8) > 0 => {}
                6 | 7 => self.jump(b, latest),
                8 | 9 => {
                    let condition = self.one_in(b, latest, 2);
                    let [then, otherwise] = [(); 2].map(|()| b.nested(|b| self.block(b, latest, depth + 1)));
                    b.push(Statement::If(condition, then, otherwise));
                }
                kind => self.labelled(b, latest, depth, kind == 10),
            }
        }
    }

    fn report(&mut self, b: &mut Builder, latest: Operand) {
        let message = Message(Arc::new(|arguments| format!("{arguments:x?}")));
        let arguments = [Scalar::I8, Scalar::F32, Scalar::U64].map(|ty| b.cast(latest, ty)).to_vec();
        let happens = self.one_in(b, latest, 20);
        if self.has_checks {
            let (holds, site) = (b.not(happens), add_site(b, Event::Panic(message)));
            b.push(Statement::Check { holds, arguments, site });
        } else if !self.style.suits_coarsening {
            let site = add_site(b, Event::Line { message, is_error: false });
            b.when(happens, |b| b.push(Statement::Print { arguments, site }));
        }
    }

    fn jump(&mut self, b: &mut Builder, latest: Operand) {
        let choice = self.below(self.labels.len() as u32 + 1);
        let (jump, odds) = match self.labels.get(choice as usize).copied() {
            None => (Statement::Return, 15),
            Some((label, true)) if self.below(2) == 0 => (Statement::Continue(label), 3),
            Some((label, _)) => (Statement::Break(label), 3),
        };
        let condition = self.one_in(b, latest, odds);
        b.when(condition, |b| b.push(jump));
    }

    fn labelled(&mut self, b: &mut Builder, latest: Operand, depth: u32, is_loop: bool) {
        let label = b.kernel.add_label();
        let (count, last) = (b.variable(0_u32), self.number(b, latest, 3));
        self.labels.push((label, is_loop));
        let body = b.nested(|b| {
            let done = b.get(count);
            let (is_over, next) = (b.less(last, done), b.add(done, 1_u32));
            b.break_if(is_over, label);
            b.set(count, next);
            self.block(b, latest, depth + 1);
        });
        self.labels.pop();
        b.push(if is_loop { Statement::Loop(label, body, SITE) } else { Statement::Block(label, body) });
    }
}

/// The same value, if each warp operation treats the thread's own lane rightly.
fn through_the_warp(b: &mut Builder, value: Operand) -> Operand {
    let thread = b.builtin(Builtin::LocalId(0));
    let lane = b.rem(thread, WARP_SIZE);
    let votes = b.compute(Scalar::U64, Expr::Warp(WarpOp::Ballot, vec![true.into()], SITE));
    let [votes, _] = b.split(votes);
    let votes = b.shr(votes, lane);
    let own_vote = b.and(votes, 1_u32);
    b.push(Statement::Barrier(Scope::Warp, SITE));
    let value = b.compute(Scalar::U32, Expr::Warp(WarpOp::Shuffle, vec![value, lane], SITE));
    b.mul(value, own_vote)
}
