//! Follows some values that differ between lanes into all that depends on them, through data and through branches.
//!
//! Only the lanes that run a statement together count. So a loop's counter is uniform even inside a divergent
//! branch, and even if lanes leave the loop at different times, as long as nothing reads it afterwards.

use super::outline::{Outline, Position};
use crate::ir::{Expr, LabelId, Operand, Statement, ValueId, VariableId, walk};

pub struct Spread {
    values: Vec<bool>,
    variables: Vec<bool>,
    /// By label, whether only some lanes may take a `Break` to it.
    breaks: Vec<bool>,
    /// By label, the position after which some lanes may be missing because of a `Continue`.
    continues: Vec<Position>,
}

impl Spread {
    /// `differs` picks the values to start from, and `variables` those variables.
    pub fn of(outline: &Outline<'_>, variables: Vec<bool>, differs: impl Fn(ValueId, &Expr) -> bool) -> Self {
        let labels = outline.labels.len();
        let (breaks, continues) = (vec![false; labels], vec![Position::MAX; labels]);
        let mut spread = Self { values: vec![false; outline.values.len()], variables, breaks, continues };
        while spread.sweep(outline, &differs) {}
        spread
    }

    /// Returns whether it found something that earlier statements may depend on.
    fn sweep(&mut self, outline: &Outline<'_>, differs: &impl Fn(ValueId, &Expr) -> bool) -> bool {
        let mut has_news = false;
        for (position, node) in outline.nodes.iter().enumerate() {
            let target = |label: LabelId| outline.labels[label.0 as usize];
            match *node.statement {
                Statement::Let(value, ref expr) if !self.values[value.0 as usize] => {
                    let mut is_varying = differs(value, expr)
                        || matches!(*expr, Expr::Get(variable) if self.has_variable(variable));
                    walk::uses(node.statement, &mut |used| is_varying |= self.values[used.0 as usize]);
                    self.values[value.0 as usize] = is_varying;
                }
                Statement::Set(variable, value)
                    if !self.has_variable(variable)
                        && (self.has(value) || self.is_partial(outline, position, variable)) =>
                {
                    (self.variables[variable.0 as usize], has_news) = (true, true);
                }
                Statement::Break(label)
                    if !self.breaks[label.0 as usize]
                        && self.is_divergent(outline, position, target(label)) =>
                {
                    (self.breaks[label.0 as usize], has_news) = (true, true);
                }
                Statement::Continue(label) => {
                    // Its lanes also miss the later trips of the loops that it leaves.
                    let left = outline.around(position, target(label)).filter(|&it| outline.is_loop(it));
                    let from = left.last().unwrap_or(position);
                    if from < self.continues[label.0 as usize]
                        && self.is_divergent(outline, position, target(label))
                    {
                        (self.continues[label.0 as usize], has_news) = (from, true);
                    }
                }
                _ => {}
            }
        }
        has_news
    }

    fn has(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Value(value) if self.values[value.0 as usize])
    }

    pub fn has_variable(&self, variable: VariableId) -> bool {
        self.variables[variable.0 as usize]
    }

    /// Whether some lanes that began the statement `outer`, or this trip of it, may not come to `position` in it.
    fn skips(&self, outline: &Outline<'_>, outer: Position, position: Position) -> bool {
        match *outline.nodes[outer].statement {
            Statement::If(condition, ..) => self.has(condition),
            Statement::Block(label, _) => self.breaks[label.0 as usize],
            Statement::Loop(label, ..) => self.continues[label.0 as usize] < position,
            _ => false,
        }
    }

    /// Whether it is a loop whose lanes may leave at different times.
    pub fn thins_out(&self, outline: &Outline<'_>, position: Position) -> bool {
        matches!(*outline.nodes[position].statement, Statement::Loop(label, ..) if self.breaks[label.0 as usize])
    }

    /// Whether only some of the lanes that are in the loop or the block `outer` may come to `position`.
    pub fn is_divergent(&self, outline: &Outline<'_>, position: Position, outer: Position) -> bool {
        self.skips(outline, outer, position)
            || outline
                .around(position, outer)
                .any(|it| self.skips(outline, it, position) || self.thins_out(outline, it))
    }

    /// Whether a lane that misses the `Set` at `position` may go on to read what the variable held before.
    pub fn is_partial(&self, outline: &Outline<'_>, position: Position, variable: VariableId) -> bool {
        let (first, reads) =
            (outline.variables[variable.0 as usize].first, &outline.reads[variable.0 as usize]);
        outline.around(position, first).any(|outer| {
            let is_read_after_leaving = || {
                let inside = outer..outline.nodes[outer].end;
                [reads.first(), reads.last()].into_iter().flatten().any(|read| !inside.contains(read))
                    || outline.around(outer, first).any(|it| outline.is_loop(it))
            };
            self.skips(outline, outer, position) || self.thins_out(outline, outer) && is_read_after_leaving()
        })
    }
}
