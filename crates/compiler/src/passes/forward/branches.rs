//! How known facts flow into and out of an `If`, a `Loop` and a `Block`.

use std::mem;

use rustc_hash::FxHashMap;

use super::{Flow, Forwarder};
use crate::ir::{Block, Expr, LabelId, Operand, Scalar, SiteId, Statement, UnaryOp, VariableId, walk};

/// One side of an `If`, after the pass.
pub struct Arm {
    pub block: Block,
    flow: Flow,
    /// What each variable that it sets holds at its end.
    contents: FxHashMap<VariableId, Option<Operand>>,
}

/// Whether the `If` is an early exit: `leaving` never falls through, so `staying` may move after the `If`.
/// That runs `leaving` first, so any barrier in it needs one as wide in `staying`, if that has code.
fn is_guard(leaving: &Block, staying: &Block) -> bool {
    let follows = |barrier| staying.is_empty() || Some(barrier) <= walk::widest_barrier(staying);
    walk::diverges(leaving) && walk::widest_barrier(leaving).is_none_or(follows)
}

impl Forwarder<'_> {
    pub(super) fn branch(&mut self, condition: Operand, then: Block, otherwise: Block) -> Flow {
        if let Some(truth) = self.knowledge.decide(condition) {
            return self.block(if truth { then } else { otherwise });
        }
        if let Some(&Expr::Unary(UnaryOp::Not, opposite)) = self.knowledge.definition(condition) {
            return self.branch(opposite, otherwise, then);
        }
        if is_guard(&then, &otherwise) {
            return self.guard(condition, true, then, otherwise);
        } else if is_guard(&otherwise, &then) {
            return self.guard(condition, false, otherwise, then);
        }

        let first_assigned = self.assigned.len();
        let (then, otherwise) = (self.arm(condition, true, then), self.arm(condition, false, otherwise));
        if self.can_speculate(&then.block, &otherwise.block) {
            self.speculate(condition, then.block, otherwise.block);
            return Flow::Goes;
        }
        let content = |arm: &Arm, variable| match arm.contents.get(&variable) {
            Some(&content) => content,
            None => self.knowledge.content(variable),
        };
        let agreed =
            |variable| content(&then, variable).filter(|&it| Some(it) == content(&otherwise, variable));
        let joined: Vec<_> = self.assigned[first_assigned..].iter().map(|&it| (it, agreed(it))).collect();
        for (variable, content) in joined {
            self.knowledge.set_content(variable, content);
        }
        let flow = if then.flow == otherwise.flow { then.flow } else { Flow::Goes };
        self.has_more |= then.flow != otherwise.flow
            && (is_guard(&then.block, &otherwise.block) || is_guard(&otherwise.block, &then.block));
        self.out.push(Statement::If(condition, then.block, otherwise.block));
        flow
    }

    /// Turns `if c { exit } else { rest }` into `if c { exit } rest`, so that the values of `rest` and the
    /// fact `!c` are available to all later code.
    fn guard(&mut self, condition: Operand, leaves_if: bool, leaving: Block, staying: Block) -> Flow {
        let mut leaving = self.arm(condition, leaves_if, leaving).block;
        if let [Statement::Check { arguments, site, .. }] = &mut leaving[..] {
            let not = Expr::Unary(UnaryOp::Not, condition);
            let holds = if leaves_if { self.compute(Scalar::Bool, not) } else { condition };
            if self.check(holds, mem::take(arguments), *site) == Flow::Stops {
                return Flow::Stops;
            }
        } else if leaves_if {
            self.out.push(Statement::If(condition, leaving, Block::new()));
        } else {
            self.out.push(Statement::If(condition, Block::new(), leaving));
        }
        self.knowledge.assume(self.kernel, condition, !leaves_if);
        self.block(staying)
    }

    fn arm(&mut self, condition: Operand, truth: bool, block: Block) -> Arm {
        if block.is_empty() {
            return Arm { block, flow: Flow::Goes, contents: FxHashMap::default() };
        }
        let (mark, first_assigned) = (self.knowledge.mark(), self.assigned.len());
        let outer = mem::take(&mut self.out);
        self.knowledge.assume(self.kernel, condition, truth);
        let flow = self.block(block);
        let assigned = self.assigned[first_assigned..].iter();
        let contents = assigned.map(|&variable| (variable, self.knowledge.content(variable))).collect();
        self.knowledge.rewind(mark);
        Arm { block: mem::replace(&mut self.out, outer), flow, contents }
    }

    pub(super) fn repeat(&mut self, label: LabelId, body: Block, site: SiteId) -> Flow {
        if let Some(copies) = self.unroll(label, &body, site) {
            self.has_more = true;
            return self.labelled(label, copies);
        }
        walk::each(&body, &mut |statement| {
            if let Statement::Set(variable, _) = *statement {
                self.knowledge.set_content(variable, None);
            }
        });
        let (mark, outer) = (self.knowledge.mark(), mem::take(&mut self.out));
        self.block(body);
        self.knowledge.rewind(mark);
        let body = mem::replace(&mut self.out, outer);
        self.out.push(Statement::Loop(label, body, site));
        Flow::Goes
    }

    /// Hoists the statements before the first `Break` out of the block. A block with no `Break` is dissolved.
    pub(super) fn labelled(&mut self, label: LabelId, body: Block) -> Flow {
        let (mut start, mut flow) = (None, Flow::Goes);
        for statement in body {
            let here = (self.out.len(), self.knowledge.mark(), self.assigned.len());
            flow = self.statement(statement);
            if start.is_none() && self.breaks[label.0 as usize] > 0 {
                start = Some(here);
            }
            if flow == Flow::Stops {
                break;
            }
        }
        if self.out.pop_if(|last| matches!(last, Statement::Break(target) if *target == label)).is_some() {
            self.breaks[label.0 as usize] -= 1;
            flow = Flow::Goes;
        }
        let Some((first, mark, first_assigned)) = start.filter(|_| self.breaks[label.0 as usize] > 0) else {
            return flow;
        };
        self.knowledge.rewind(mark);
        for &variable in &self.assigned[first_assigned..] {
            self.knowledge.set_content(variable, None);
        }
        let body = self.out.split_off(first);
        self.out.push(Statement::Block(label, body));
        Flow::Goes
    }
}
