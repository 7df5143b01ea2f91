//! The fallback for a statement on which the merged blocks diverge: one copy for each block, in sequence.

use std::collections::{BTreeSet, HashMap};

use super::Lockstep;
use crate::ir::{Builder, Expr, LabelId, Statement, walk};

impl Lockstep<'_> {
    /// Has each block run a whole statement before the next does.
    pub(super) fn in_turn(&mut self, b: &mut Builder, statement: &Statement) -> Option<()> {
        stands_alone(statement).then(|| {
            self.copies().for_each(|copy| self.alone(b, statement, copy, &mut HashMap::new()));
        })
    }

    fn alone(
        &mut self,
        b: &mut Builder,
        statement: &Statement,
        copy: usize,
        labels: &mut HashMap<LabelId, LabelId>,
    ) {
        self.steps += 1;
        if let Statement::Loop(label, ..) | Statement::Block(label, _) = *statement {
            labels.insert(label, b.kernel.add_label());
        }
        let mut inner = Vec::from_iter(statement.blocks().map(|block| {
            b.nested(|b| block.iter().for_each(|statement| self.alone(b, statement, copy, labels)))
        }));
        let mut next = || inner.remove(0);
        let own = match *statement {
            Statement::Let(value, ref expr) => {
                if let Expr::Atomic(_, address, ..) = expr {
                    self.note_write(b, address, true);
                }
                let result = self.define(b, statement, copy);
                self.values.insert(value, vec![result; self.copies().len()]);
                return;
            }
            Statement::Set(variable, value) => {
                self.state.differing.insert(variable);
                Statement::Set(self.variable(b, variable, copy), self.operand(value, copy))
            }
            Statement::Store(ref address, ..) => {
                self.note_write(b, address, true);
                self.renamed(statement, copy)
            }
            Statement::If(condition, ..) => Statement::If(self.operand(condition, copy), next(), next()),
            Statement::Loop(label, _, site) => Statement::Loop(labels[&label], next(), site),
            Statement::Block(label, _) => Statement::Block(labels[&label], next()),
            Statement::Break(label) => Statement::Break(labels[&label]),
            Statement::Continue(label) => Statement::Continue(labels[&label]),
            _ => unreachable!("it stands alone"),
        };
        b.push(own);
    }
}

/// Whether a statement can be run for one block at a time: it has no barrier, fence, check, print or return,
/// and no jump out of it.
pub(super) fn stands_alone(statement: &Statement) -> bool {
    let (mut labels, mut stands_alone) = (BTreeSet::new(), true);
    walk::each(std::slice::from_ref(statement), &mut |inner| match inner {
        Statement::Loop(label, ..) | Statement::Block(label, _) => _ = labels.insert(*label),
        Statement::Break(label) | Statement::Continue(label) => stands_alone &= labels.contains(label),
        Statement::Let(..) | Statement::Set(..) | Statement::Store(..) | Statement::If(..) => {}
        _ => stands_alone = false,
    });
    stands_alone
}
