//! Uniformity analysis for a block. A uniform value must also be right in a thread that has ended, which
//! skips its loads. So any load, except from a fixed place in the arguments, counts as varying.

use std::collections::{HashMap, HashSet};

use crate::ir::walk::has_meeting;
use crate::ir::{Builtin, Expr, Kernel, LabelId, Operand, Scope, Statement, ValueId, VariableId, walk};

/// Whether a statement is or holds a barrier of the whole block.
pub fn has_barrier(statement: &Statement) -> bool {
    statement.any(&mut |inner| matches!(inner, Statement::Barrier(Scope::Block, _)))
}

fn count_reads(block: &[Statement]) -> HashMap<VariableId, usize> {
    let mut reads = HashMap::new();
    walk::each(block, &mut |statement| {
        if let Statement::Let(_, Expr::Get(variable)) = *statement {
            *reads.entry(variable).or_default() += 1;
        }
    });
    reads
}

/// What may differ between the threads of a block.
#[derive(Default)]
pub struct Varying {
    values: HashSet<ValueId>,
    pub variables: HashSet<VariableId>,
    /// The labels that only some threads may jump to.
    pub labels: HashSet<LabelId>,
    /// Whether a return, a fault or a block barrier lies under divergent control flow.
    pub attendance: bool,
}

impl Varying {
    /// Analyses `body`, in which a jump to `fault` ends a thread. The variables in `own` always count as
    /// varying.
    pub fn of(kernel: &Kernel, body: &[Statement], fault: LabelId, own: &[VariableId]) -> Self {
        let mut varying = Self { variables: own.iter().copied().collect(), ..Self::default() };
        let reads = count_reads(body);
        walk::each(body, &mut |statement| {
            if matches!(statement, Statement::Loop(..)) && !has_barrier(statement) && has_meeting(statement) {
                varying.add_what_leaves(statement, &reads);
            }
        });
        loop {
            let known = varying.count();
            varying.scan(kernel, body, fault, false);
            if varying.count() == known {
                return varying;
            }
        }
    }

    /// A loop with warp operations but no block barrier ends warp by warp: one whose lanes have all ended
    /// leaves early. So the variables and jumps that escape the loop are varying. `reads` counts each
    /// variable's reads in the whole kernel.
    fn add_what_leaves(&mut self, warp_loop: &Statement, reads: &HashMap<VariableId, usize>) {
        let whole = std::slice::from_ref(warp_loop);
        let (own_reads, mut own_labels) = (count_reads(whole), HashSet::new());
        walk::each(whole, &mut |statement| match *statement {
            Statement::Loop(label, ..) | Statement::Block(label, _) => _ = own_labels.insert(label),
            Statement::Set(variable, _) if own_reads.get(&variable) != reads.get(&variable) => {
                self.variables.insert(variable);
            }
            Statement::Break(label) | Statement::Continue(label) if !own_labels.contains(&label) => {
                self.labels.insert(label);
            }
            _ => {}
        });
    }

    pub fn has(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Value(value) if self.values.contains(&value))
    }

    pub fn add(&mut self, operand: Operand) {
        if let Operand::Value(value) = operand {
            self.values.insert(value);
        }
    }

    fn count(&self) -> usize {
        self.values.len() + self.variables.len() + self.labels.len()
    }

    fn scan(&mut self, kernel: &Kernel, block: &[Statement], fault: LabelId, is_divergent: bool) {
        for statement in block {
            let mut diverges = is_divergent;
            match *statement {
                Statement::Let(value, ref expr) if self.differs(kernel, expr) => {
                    _ = self.values.insert(value)
                }
                Statement::Set(variable, value) if is_divergent || self.has(value) => {
                    self.variables.insert(variable);
                }
                Statement::If(condition, ..) => diverges |= self.has(condition),
                // Threads that have ended skip a loop that has no barrier or warp operation.
                Statement::Loop(label, ..) => {
                    diverges |= self.labels.contains(&label) || !has_meeting(statement)
                }
                Statement::Block(label, _) => diverges |= self.labels.contains(&label),
                Statement::Return | Statement::Barrier(Scope::Block, _) => self.attendance |= is_divergent,
                Statement::Break(label) if label == fault => self.attendance |= is_divergent,
                Statement::Break(label) | Statement::Continue(label) if is_divergent => {
                    self.labels.insert(label);
                }
                _ => {}
            }
            statement.blocks().for_each(|inner| self.scan(kernel, inner, fault, diverges));
        }
    }

    fn differs(&self, kernel: &Kernel, expr: &Expr) -> bool {
        match expr {
            Expr::Builtin(builtin) => matches!(builtin, Builtin::LocalId(_) | Builtin::Lane),
            Expr::Get(variable) => self.variables.contains(variable),
            Expr::Load(..) => !walk::reads_argument(kernel, expr),
            Expr::Atomic(..) | Expr::Warp(..) | Expr::Returned(..) => true,
            pure => {
                let mut differs = false;
                pure.clone().operands_mut(&mut |operand| differs |= self.has(*operand));
                differs
            }
        }
    }
}
