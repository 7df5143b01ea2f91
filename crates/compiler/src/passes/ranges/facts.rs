//! Narrows intervals by the conditions of the branches and checks that lead to a point.

use rustc_hash::FxHashSet;

use super::analysis::{Analyser, DEPTH};
use super::graph::{Input, NodeId, Relation, Rule};
use super::interval::Interval;
use super::overshoot::Progression;
use crate::ir::{BinaryOp, CompareOp, Expr, Operand, Scalar, UnaryOp, ValueId};

/// How many sub-conditions of one condition, joined by `&`, `|` and `!`, are examined.
const MAX_PARTS: usize = 32;
/// How many operations back a bound propagates from a result to its operand: `i + 1 < n` bounds `i` too.
const BACKWARD_DEPTH: u32 = 3;

/// How far back facts are searched, which keeps a long kernel from taking quadratic time.
const RECENT_FACTS: usize = 48;

/// A value's range after a test.
#[derive(Clone, Copy)]
pub struct Limit {
    pub range: NodeId,
    /// The range before the test.
    pub basis: NodeId,
}

enum Undo {
    Limit(ValueId, Option<Limit>),
    Order(Operand, Operand),
}

#[derive(Default)]
pub struct Facts {
    pub limits: Vec<Option<Limit>>,
    ordered: FxHashSet<(Operand, Operand)>,
    trail: Vec<Undo>,
}

impl Facts {
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        for undo in self.trail.drain(mark..).rev() {
            match undo {
                Undo::Limit(value, limit) => self.limits[value.0 as usize] = limit,
                Undo::Order(a, b) => drop(self.ordered.remove(&(a, b))),
            }
        }
    }

    /// Whether a test has shown that `a <= b`.
    pub fn is_ordered(&self, a: Operand, b: Operand) -> bool {
        self.ordered.contains(&(a, b))
    }

    /// What the latest tests have shown `a` not to exceed.
    pub fn upper_bounds(&self, a: Operand) -> impl Iterator<Item = Operand> {
        self.trail.iter().rev().take(RECENT_FACTS).filter_map(move |undo| match *undo {
            Undo::Order(lesser, greater) if lesser == a => Some(greater),
            _ => None,
        })
    }
}

impl Analyser<'_> {
    /// Runs `work` under the assumption that `condition == truth`.
    pub(super) fn supposing<T>(
        &mut self,
        condition: Operand,
        truth: bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mark = self.facts.mark();
        self.assume(condition, truth);
        let result = work(self);
        self.facts.rewind(mark);
        result
    }

    pub(super) fn assume(&mut self, condition: Operand, truth: bool) {
        let mut parts = vec![(condition, truth)];
        for _ in 0..MAX_PARTS {
            let Some((condition, truth)) = parts.pop() else { return };
            match self.definition(condition) {
                Some(&Expr::Unary(UnaryOp::Not, a)) => parts.push((a, !truth)),
                Some(&Expr::Binary(BinaryOp::And, a, b)) if truth => parts.extend([(b, true), (a, true)]),
                Some(&Expr::Binary(BinaryOp::Or, a, b)) if !truth => parts.extend([(b, false), (a, false)]),
                Some(&Expr::Compare(op, a, b)) if !self.kernel.type_of(a).is_float() => {
                    self.relate(op, a, b, truth)
                }
                _ => {}
            }
        }
    }

    fn relate(&mut self, op: CompareOp, a: Operand, b: Operand, truth: bool) {
        use Relation::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
        let (a, b, relation, converse) = match (op, truth) {
            (CompareOp::Eq, true) | (CompareOp::Ne, false) => (a, b, Equal, Equal),
            (CompareOp::Eq, false) | (CompareOp::Ne, true) => (a, b, Unequal, Unequal),
            (CompareOp::Lt, true) => (a, b, Less, Greater),
            (CompareOp::Lt, false) => (b, a, AtMost, AtLeast),
            (CompareOp::Le, true) => (a, b, AtMost, AtLeast),
            (CompareOp::Le, false) => (b, a, Less, Greater),
        };
        if relation != Unequal && self.facts.ordered.insert((a, b)) {
            self.facts.trail.push(Undo::Order(a, b));
        }
        let (first, second) = (self.bound(a, DEPTH), self.bound(b, DEPTH));
        for (operand, relation, basis, other) in [(a, relation, first, second), (b, converse, second, first)]
        {
            if let Operand::Value(value) = operand {
                let range = self.graph.add(Rule::Limit(relation), &[basis, other]);
                self.limit(value, Limit { range, basis }, BACKWARD_DEPTH);
            }
        }
    }

    /// Narrows a counter to its last value, so that `k + 7 < n` in `for k in (0..n).step_by(8)` if 8 divides `n`.
    pub(super) fn follow(&mut self, Progression { counter, start, step }: Progression) {
        let Some(Limit { range, basis }) = self.facts.limits[counter.0 as usize] else { return };
        let (Some(step), Some(start)) = (self.at_definition(step), self.at_definition(start)) else { return };
        let range = self.graph.add(Rule::Progression, &[range, step, start]);
        self.limit(counter, Limit { range, basis }, 0);
    }

    fn limit(&mut self, value: ValueId, limit: Limit, depth: u32) {
        let old = self.facts.limits[value.0 as usize].replace(limit);
        self.facts.trail.push(Undo::Limit(value, old));
        let (Some(depth), ty) = (depth.checked_sub(1), self.kernel[value]) else { return };
        let (source, rule, other) = match self.definition(Operand::Value(value)) {
            Some(&Expr::Cast(Operand::Value(source))) if keeps_value(self.kernel[source], ty) => {
                (source, Rule::Limit(Relation::Equal), limit.range)
            }
            Some(&Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), Operand::Value(source), offset)) => {
                let offset = self.bound(offset, 0);
                if !matches!(self.graph.rule(offset), Rule::Fixed(_) | Rule::Input(Input::Argument(..))) {
                    return;
                }
                (source, Rule::Solve(op, ty), offset)
            }
            _ => return,
        };
        let basis = self.bound(Operand::Value(source), 0);
        let range = self.graph.add(rule, &[basis, other, limit.range]);
        self.limit(source, Limit { range, basis }, depth);
    }
}

fn keeps_value(from: Scalar, to: Scalar) -> bool {
    !from.is_float() && Interval::of(from).fits(to)
}
