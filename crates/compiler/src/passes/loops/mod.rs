//! Reshapes loops of the form `while counter < end`, so that a GPU has several loads in flight.

mod limit;
mod stride;

use std::mem;

use rustc_hash::FxHashSet;

use crate::ir::{Block, CompareOp, Expr, Kernel, LabelId, Operand, Scalar, SiteId, Statement, ValueId, walk};

pub fn run(kernel: &mut Kernel) {
    let body = mem::take(&mut kernel.body);
    kernel.body = reshape(kernel, body);
}

fn reshape(kernel: &mut Kernel, block: Block) -> Block {
    let mut out = Block::new();
    for mut statement in block {
        walk::inner_mut(&mut statement, |inner| *inner = reshape(kernel, mem::take(inner)));
        let Some(mut counted) = Counted::of(kernel, &statement, &mut out) else {
            out.push(statement);
            continue;
        };
        limit::run(kernel, &mut counted, &mut out);
        stride::run(kernel, &mut counted, &mut out);
        out.push(counted.into_loop());
    }
    out
}

/// A loop of the form `loop { head; if counter < end {} else { exit }; rest }`.
#[derive(Clone)]
struct Counted {
    label: LabelId,
    site: SiteId,
    head: Block,
    test: ValueId,
    counter: Operand,
    /// Loop-invariant.
    end: Operand,
    exit: Block,
    rest: Block,
    /// The values that the loop defines.
    varying: FxHashSet<ValueId>,
}

impl Counted {
    /// Matches a loop of this form, and hoists its invariant reads, such as arguments and lengths, to
    /// `before`.
    fn of(kernel: &mut Kernel, statement: &Statement, before: &mut Block) -> Option<Self> {
        let Statement::Loop(label, body, site) = statement else { return None };
        if walk::has_meeting(statement) {
            return None;
        }
        let (mut varying, mut hoisted, mut head) = (FxHashSet::default(), Block::new(), Block::new());
        for statement in body {
            match statement {
                Statement::Let(_, expr) if is_invariant(kernel, expr, &varying) => {
                    hoisted.push(statement.clone());
                    continue;
                }
                Statement::Let(value, _) => _ = varying.insert(*value),
                _ => {}
            }
            head.push(statement.clone());
        }
        let rest = head.split_off(head.iter().position(|it| !matches!(it, Statement::Let(..)))? + 1);
        let Some(Statement::If(Operand::Value(test), then, exit)) = head.pop() else { return None };
        let (counter, end) = less_than(&head, Operand::Value(test))?;
        let (label, site) = (*label, *site);
        let counted = Self { label, site, head, test, counter, end, exit, rest, varying };
        let is_counted = then.is_empty()
            && matches!(counted.exit[..], [Statement::Break(_)])
            && kernel.type_of(end).is_integer()
            && counted.is_fixed(end);
        is_counted.then(|| {
            before.append(&mut hoisted);
            counted
        })
    }

    /// Whether an operand of a statement at the loop's top level is loop-invariant.
    fn is_fixed(&self, operand: Operand) -> bool {
        !matches!(operand, Operand::Value(value) if self.varying.contains(&value))
    }

    /// Changes the loop's condition to `counter < end`.
    fn stop_at(&mut self, kernel: &mut Kernel, end: Operand) {
        (self.test, self.end) = (kernel.add_value(kernel[self.test]), end);
        self.head.push(Statement::Let(self.test, Expr::Compare(CompareOp::Lt, self.counter, end)));
    }

    fn into_loop(self) -> Statement {
        let exit = Statement::If(Operand::Value(self.test), Block::new(), self.exit);
        Statement::Loop(self.label, [self.head, vec![exit], self.rest].concat(), self.site)
    }
}

fn is_invariant(kernel: &Kernel, expr: &Expr, varying: &FxHashSet<ValueId>) -> bool {
    match expr {
        Expr::Length(_) | Expr::Builtin(_) => true,
        Expr::Load(..) => walk::reads_argument(kernel, expr),
        Expr::Cast(a) => !matches!(a, Operand::Value(value) if varying.contains(value)),
        _ => false,
    }
}

/// The expression that defines an operand, if its `Let` is directly in `block`.
fn definition(block: &[Statement], operand: Operand) -> Option<&Expr> {
    block.iter().find_map(|statement| match statement {
        Statement::Let(value, expr) if Operand::Value(*value) == operand => Some(expr),
        _ => None,
    })
}

fn less_than(block: &[Statement], condition: Operand) -> Option<(Operand, Operand)> {
    match *definition(block, condition)? {
        Expr::Compare(CompareOp::Lt, a, b) => Some((a, b)),
        _ => None,
    }
}

/// Appends a `Let`, and gives its value.
fn compute(kernel: &mut Kernel, block: &mut Block, ty: Scalar, expr: Expr) -> Operand {
    let value = kernel.add_value(ty);
    block.push(Statement::Let(value, expr));
    Operand::Value(value)
}

/// Whether a statement is or holds a `Break`, a `Continue` or a `Return`.
fn jumps(statement: &Statement) -> bool {
    statement.any(&mut |it| matches!(it, Statement::Break(_) | Statement::Continue(_) | Statement::Return))
}
