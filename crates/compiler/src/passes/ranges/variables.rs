//! The range of a variable. It is flow-insensitive: the union of what all the `Set`s store.

use super::analysis::{Analyser, DEPTH};
use super::graph::{NodeId, Rule};
use super::interval::Interval;
use crate::ir::{BinaryOp, Expr, Kernel, Operand, Statement, VariableId, walk};

#[derive(Clone, Default)]
pub struct Variable {
    sets_to_come: u32,
    /// The union of the values that it is set to, apart from those in `steps`.
    starts: Option<NodeId>,
    /// Each update of the form `v = v op b`, as the operation and the ranges of `v` and `b`.
    steps: Vec<(BinaryOp, NodeId, NodeId)>,
    /// A placeholder for `whole`, for the reads that come before the last `Set`.
    stand_in: Option<NodeId>,
    whole: Option<NodeId>,
}

impl Variable {
    pub fn all(kernel: &Kernel) -> Vec<Self> {
        let mut variables = vec![Self::default(); kernel.variables.len()];
        walk::each(&kernel.body, &mut |statement| {
            if let Statement::Set(variable, _) = statement {
                variables[variable.0 as usize].sets_to_come += 1;
            }
        });
        variables
    }
}

impl Analyser<'_> {
    pub(super) fn get(&mut self, id: VariableId) -> NodeId {
        let variable = &mut self.variables[id.0 as usize];
        if variable.sets_to_come == 0 {
            let whole = self.whole(id);
            return self.graph.add(Rule::Content, &[whole]);
        }
        *variable.stand_in.get_or_insert_with(|| self.graph.add(Rule::Variable(id, self.kernel[id]), &[]))
    }

    pub(super) fn set(&mut self, id: VariableId, operand: Operand) {
        if !self.kernel[id].is_float() {
            self.contribute(id, operand, DEPTH);
            self.variables[id.0 as usize].sets_to_come -= 1;
        }
    }

    /// Whether the operand is a read of this variable.
    pub fn is_content(&self, id: VariableId, operand: Operand) -> bool {
        self.definition(operand) == Some(&Expr::Get(id))
    }

    /// A read of this variable that tests have shown the operand not to exceed.
    fn content_above(&self, id: VariableId, operand: Operand) -> Option<Operand> {
        let contents = |it| self.facts.upper_bounds(it).filter(|&bound| self.is_content(id, bound));
        match self.definition(operand) {
            Some(&Expr::Binary(BinaryOp::Max, a, b)) => contents(a).find(|&it| self.facts.is_ordered(b, it)),
            _ => contents(operand).next(),
        }
    }

    fn contribute(&mut self, id: VariableId, operand: Operand, depth: u32) {
        let step = match self.definition(operand) {
            _ if self.is_content(id, operand) => return,
            Some(&Expr::Select(condition, a, b)) if depth > 0 => {
                self.supposing(condition, true, |it| it.contribute(id, a, depth - 1));
                return self.supposing(condition, false, |it| it.contribute(id, b, depth - 1));
            }
            Some(&Expr::Binary(op, a, b)) if self.is_content(id, a) => Some((op, a, b)),
            Some(&Expr::Binary(
                op @ (BinaryOp::Add | BinaryOp::Mul | BinaryOp::Min | BinaryOp::Max),
                a,
                b,
            )) => self.is_content(id, b).then_some((op, b, a)),
            _ => None,
        };
        // Where a test has shown `x <= v`, setting `v = x` is `v = min(v, x)`.
        let step = step.or_else(|| Some((BinaryOp::Min, self.content_above(id, operand)?, operand)));
        if let Some((op, from, by)) = step {
            let step = (op, self.bound(from, 0), self.bound(by, DEPTH));
            return self.variables[id.0 as usize].steps.push(step);
        }
        let start = self.bound(operand, DEPTH);
        let starts = &mut self.variables[id.0 as usize].starts;
        *starts = Some(starts.map_or(start, |earlier| self.graph.add(Rule::Join, &[earlier, start])));
    }

    fn whole(&mut self, id: VariableId) -> NodeId {
        let (variable, ty) = (&mut self.variables[id.0 as usize], self.kernel[id]);
        *variable.whole.get_or_insert_with(|| match variable.starts {
            Some(starts) => variable.steps.iter().fold(starts, |others, &(op, from, by)| {
                self.graph.add(Rule::Step(op, ty), &[from, by, others])
            }),
            None => self.graph.fixed(Interval::of(ty)),
        })
    }

    /// Connects each placeholder to its variable's full range, and returns those ranges.
    pub(super) fn close_variables(&mut self) -> Vec<NodeId> {
        let count = self.variables.len();
        let close = |id: usize| {
            let whole = self.whole(VariableId(id as u32));
            if let Some(stand_in) = self.variables[id].stand_in {
                self.graph.close(stand_in, whole);
            }
            whole
        };
        (0..count).map(close).collect()
    }
}
