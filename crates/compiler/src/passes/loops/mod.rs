//! Reshapes loops of the form `while counter < end`, so that a GPU has several loads in flight.

pub mod counters;
mod limit;
mod phases;
pub mod pressure;
mod stride;
pub mod versions;
pub mod whole;

use std::mem;

use rustc_hash::FxHashSet;

use crate::ir::{
    BinaryOp, Block, CompareOp, Expr, Kernel, LabelId, Operand, Scalar, SiteId, Statement, ValueId, walk,
};

/// Returns whether it unrolled anything.
pub fn run(kernel: &mut Kernel) -> bool {
    let uniform = phases::uniform_values(kernel);
    let (body, mut has_unrolled) = (mem::take(&mut kernel.body), false);
    kernel.body = reshape(kernel, body, &uniform, &mut has_unrolled);
    has_unrolled
}

fn reshape(
    kernel: &mut Kernel,
    block: Block,
    uniform: &FxHashSet<ValueId>,
    has_unrolled: &mut bool,
) -> Block {
    let mut out = Block::new();
    for mut statement in block {
        walk::inner_mut(&mut statement, |inner| {
            *inner = reshape(kernel, mem::take(inner), uniform, has_unrolled)
        });
        let Some(mut counted) = Counted::with_meetings(kernel, &statement, &mut out) else {
            out.push(statement);
            continue;
        };
        if walk::has_meeting(&statement) {
            *has_unrolled |= phases::run(kernel, &counted, uniform, &mut out).is_some();
        } else {
            limit::run(kernel, &mut counted, &mut out);
            *has_unrolled |= stride::run(kernel, &mut counted, &mut out);
        }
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
    fn of(kernel: &Kernel, statement: &Statement, before: &mut Block) -> Option<Self> {
        let is_plain = matches!(statement, Statement::Loop(..)) && !walk::has_meeting(statement);
        is_plain.then(|| Self::with_meetings(kernel, statement, before))?
    }

    /// The same, even if it has a barrier or a warp operation.
    fn with_meetings(kernel: &Kernel, statement: &Statement, before: &mut Block) -> Option<Self> {
        let Statement::Loop(label, body, site) = statement else { return None };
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

    /// What each trip adds to the counter, if that is loop-invariant and nothing else moves it.
    fn step(&self) -> Option<Operand> {
        let &Expr::Get(variable) = definition(&self.head, self.counter)? else { return None };
        let assigned = |statement: &Statement| match *statement {
            Statement::Set(target, value) if target == variable => Some(value),
            _ => None,
        };
        let (mut assignments, mut continues) = (0, false);
        walk::each(&self.rest, &mut |statement| {
            assignments += usize::from(assigned(statement).is_some());
            continues |= *statement == Statement::Continue(self.label);
        });
        let step = match *definition(&self.rest, self.rest.iter().find_map(assigned)?)? {
            Expr::Binary(BinaryOp::Add, a, step) | Expr::Binary(BinaryOp::Add, step, a)
                if a == self.counter =>
            {
                step
            }
            _ => return None,
        };
        let only_reads =
            |it: &Statement| matches!(it, Statement::Let(_, expr) if !matches!(expr, Expr::Atomic(..)));
        (assignments == 1 && !continues && self.head.iter().all(only_reads) && self.is_fixed(step))
            .then_some(step)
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
