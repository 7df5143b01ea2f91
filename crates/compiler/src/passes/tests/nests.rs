//! Random nests of counted loops that gather from buffers and store as they go. They print nothing, so their
//! loops can be unrolled and their checks merged.

use super::author::{Array, Author, Launch, Local, checks, count, n};
use super::differential::seeds;
use super::random::Random;
use crate::ir::{Access, BinaryOp, CompareOp, Event, Kernel, Operand, Scalar, Statement};
use crate::passes::checks::merge;
use crate::passes::{Plan, optimise};

/// The elements of the output that each thread owns.
const OWN: u64 = 4;

fn kernel(seed: u64) -> Kernel {
    let mut author = Author::new();
    let mut values = vec![author.usize(), author.usize()];
    let inputs = [(); 3].map(|()| author.buffer(Access::Read));
    let (out, thread, sum) = (author.buffer(Access::Write), author.global_id(0), author.local(1_u32.into()));
    values.push(thread);
    let mut nest = Nest { author, random: Random(seed), values, inputs, out, thread, sum };
    nest.block(2);
    nest.store();
    nest.author.finish()
}

fn launch(random: &mut Random) -> Launch {
    let mut parameters =
        vec![random.pick(&[0, 1, 3, 8, 16, 21, 40]), random.pick(&[1, 2, 4, 7, 12, 1 << 31])];
    parameters.extend((0..3).map(|_| random.pick(&[0, 16, 21, 22, 23, 64, 900, 900, 900, 900, 900, 900])));
    parameters.push(6 * OWN);
    Launch::linear(1 + random.below(2) as u32, 1 + random.below(3) as u32, &parameters)
}

/// The form that a launch gets, with its sizes fixed as those of a large one are.
fn specialised(plan: &Plan, launch: &Launch) -> Kernel {
    let arguments = launch.arguments(plan.kernel());
    let variant = plan.selector().variant_with_sizes(launch.groups, launch.block, &arguments);
    plan.specialise(variant, launch.block)
}

struct Nest {
    author: Author,
    random: Random,
    /// Each is a `U64`.
    values: Vec<Operand>,
    inputs: [Array; 3],
    out: Array,
    thread: Operand,
    sum: Local,
}

impl Nest {
    fn value(&mut self) -> Operand {
        let recent = if self.random.below(2) == 0 { self.values.len() - 2 } else { 0 };
        self.random.pick(&self.values[recent..])
    }

    fn index(&mut self) -> Operand {
        let (a, b, small) = (self.value(), self.value(), n(self.random.below(5)));
        match self.random.below(12) {
            0 => self.author.add(a, small),
            1 | 2 => self.author.mul_add(a, n(4 * self.random.below(3) + self.random.below(2)), b),
            3 => self.author.mul_add(a, self.values[0], b),
            4 => self.author.binary(
                self.random.pick(&[BinaryOp::Rem, BinaryOp::Div]),
                a,
                n(3 + self.random.below(9)),
            ),
            5 => {
                let (difference, limit) = (self.author.binary(BinaryOp::Sub, a, b), self.value());
                let is_inside = self.author.compare(CompareOp::Le, difference, limit);
                self.author.select(is_inside, difference, small)
            }
            6 => {
                let (float, scale) =
                    (self.author.cast(a, Scalar::F32), self.random.pick(&[0.7, -1.0, 3e8, f32::NAN]));
                let scaled = self.author.binary(BinaryOp::Mul, float, scale.into());
                let cell = self.author.cast(scaled, Scalar::U64);
                self.values.push(cell);
                self.author.binary(BinaryOp::Min, cell, b)
            }
            _ => a,
        }
    }

    fn load(&mut self) -> Operand {
        let (array, index) = (self.random.pick(&self.inputs), self.index());
        let (element, sum) = (self.author.element(array, index), self.author.value(self.sum));
        let sum = self.author.mul_add(sum, 31_u32.into(), element);
        self.author.assign(self.sum, sum);
        self.author.cast(element, Scalar::U64)
    }

    fn store(&mut self) {
        let place = self.author.mul_add(self.thread, n(OWN), n(self.random.below(OWN)));
        let sum = self.author.value(self.sum);
        self.author.put(self.out, place, sum);
    }

    fn block(&mut self, depth: u32) {
        let known = self.values.len();
        for _ in 0..1 + self.random.below(3) {
            match self.random.below(if depth > 0 { 12 } else { 6 }) {
                0 => self.store(),
                1 => {
                    let (a, b) = (self.value(), self.value());
                    let (condition, outer) = (self.author.lt(a, b), self.author.open());
                    self.block(0);
                    let then = self.author.close(outer);
                    self.author.push(Statement::If(condition, then, Vec::new()));
                }
                2..6 => {
                    let element = self.load();
                    self.values.push(element);
                }
                _ => self.repeat(depth - 1),
            }
        }
        self.values.truncate(known);
    }

    fn repeat(&mut self, depth: u32) {
        let (start, end) = match self.random.below(6) {
            0 => (n(0), n(self.random.below(9))),
            1 => (self.thread, n(self.random.below(20))),
            2 | 3 => (n(0), self.values[0]),
            4 => (self.thread, self.load()),
            // Bounds that need 64 bits for some arguments.
            _ => {
                let (row, length) = (self.load(), self.load());
                let first = self.author.binary(BinaryOp::Mul, row, self.values[1]);
                (first, self.author.add(first, length))
            }
        };
        let step = n(self.random.pick(&[1, 1, 1, 2, 3, 4]));
        let (counter, label) = (self.author.local(start), self.author.kernel.add_label());
        let (site, outer) = (self.author.site(Event::None), self.author.open());
        let i = self.author.value(counter);
        let goes_on = self.author.lt(i, end);
        self.author.push(Statement::If(goes_on, Vec::new(), vec![Statement::Break(label)]));
        let rest = self.author.binary(BinaryOp::Sub, end, i);
        let clamped = self.author.binary(BinaryOp::Min, step, rest);
        let next = self.author.add(i, if step != n(1) && self.random.below(3) > 0 { clamped } else { step });
        self.author.assign(counter, next);
        let known = self.values.len();
        self.values.push(i);
        self.block(depth);
        self.values.truncate(known);
        let body = self.author.close(outer);
        self.author.push(Statement::Loop(label, body, site));
        if self.random.below(4) == 0 {
            let last = self.author.value(counter);
            self.values.push(last);
        }
    }
}

#[test]
fn unrolled_loops_and_merged_checks_keep_their_effects_and_their_first_fault() {
    let (mut launches, mut faults, mut merges, mut unrolled) = (0, 0, 0, 0);
    for seed in seeds(150) {
        let (kernel, mut random) = (kernel(seed), Random(seed));
        let plan = optimise(kernel.clone());
        for _ in 0..3 {
            let launch = launch(&mut random);
            let (expected, special) = (launch.run(&kernel), specialised(&plan, &launch));
            let merged = merge(special.clone());
            for form in [&special, &merged] {
                assert_eq!(launch.run(form), expected, "seed {seed}, {launch:?}\n{}\n{form}", plan.kernel());
            }
            let cold =
                count(&merged, |it| matches!(it, Statement::Check { holds, .. } if *holds == false.into()));
            launches += 1;
            faults += u32::from(expected.fault.is_some());
            merges += u32::from(cold > 0);
            unrolled += u32::from(checks(&special) > 2 * checks(plan.kernel()));
        }
    }
    let counts = [faults, launches - faults, merges, unrolled];
    assert!(counts.iter().all(|&count| count > launches / 10), "{counts:?} of {launches}");
}
