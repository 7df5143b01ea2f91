//! Tests the checks of a run of straight-line code together, with one branch at its start. A GPU's compiler
//! moves no load across a branch, so with one for each check a thread would wait for each load in turn.
//!
//! ```text
//! check Lt(%c, %n)                  %inside = Lt(%j + 1, Length(@columns))
//! @out[%j] = @x[%c]                 %d = if %inside { @columns[%j + 1] } else { 0 }
//! %d = @columns[%j + 1]      ─▶     if And(Lt(%c, %n), %inside, Lt(%d, %n)) {} else { the run as it was }
//! check Lt(%d, %n)                  @out[%j] = @x[%c]
//! ```
//!
//! What the conditions depend on is hoisted. A load that moves above a check may have relied on it, so it is
//! predicated on its own bounds. A thread that fails the joint test runs a cold copy of the run, which has the
//! effects before its first failing check, and faults there. Only loads of read-only memory are hoisted, so the
//! copy sees what the joint test saw, and no effect happens twice.

mod guards;

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use self::guards::Guards;
use super::Licence;
use super::cleanup::dead;
use crate::ir::{BinaryOp, Block, Builder, Expr, Kernel, Operand, Statement, ValueId, walk};

/// Each check keeps its index in a register until the joint test.
const MAX_CHECKS: usize = 16;
/// Bounds the cold copy.
const MAX_STATEMENTS: usize = 512;

pub fn merge(mut kernel: Kernel) -> Kernel {
    let body = mem::take(&mut kernel.body);
    let mut b = Builder::new(kernel);
    block(&mut b, body);
    let mut kernel = b.finish();
    dead::run(&mut kernel, Licence::Free);
    kernel
}

fn block(b: &mut Builder, mut statements: Block) {
    let mut place = 0;
    while place < statements.len() {
        let run = Run::at(&b.kernel, &statements[place..]);
        let length = run.as_ref().map_or(1, |run| run.length);
        let taken = statements[place..][..length].iter_mut().map(|it| mem::replace(it, Statement::Return));
        match run {
            Some(run) => run.emit(b, taken.collect()),
            None => taken.for_each(|statement| push(b, statement)),
        }
        place += length;
    }
}

/// Appends a statement, with the checks inside it merged.
fn push(b: &mut Builder, mut statement: Statement) {
    walk::inner_mut(&mut statement, |inner| *inner = b.nested(|b| block(b, mem::take(inner))));
    b.push(statement);
}

/// Statements from one check to a later one.
struct Run {
    length: usize,
    /// The values that the conditions depend on.
    hoisted: FxHashSet<ValueId>,
}

impl Run {
    /// The longest run at the start of `statements`, if it has several checks.
    fn at(kernel: &Kernel, statements: &[Statement]) -> Option<Self> {
        let Statement::Check { holds: Operand::Value(_), .. } = statements[0] else { return None };
        let (mut assigned, mut stuck) = (FxHashSet::default(), FxHashSet::default());
        let (mut checks, mut length, mut size) = (0, 0, 0);
        for (place, statement) in statements.iter().enumerate() {
            size += walk::size(std::slice::from_ref(statement));
            if size > MAX_STATEMENTS || checks == MAX_CHECKS || statement.any(&mut ends_a_run) {
                break;
            }
            match statement {
                Statement::Check { holds: Operand::Value(holds), .. } if !stuck.contains(holds) => {
                    (checks, length) = (checks + 1, place + 1);
                }
                Statement::Check { .. } => break,
                Statement::Let(value, expr) => {
                    let mut is_stuck = match expr {
                        Expr::Get(variable) => assigned.contains(variable),
                        Expr::Load(address, _) => guards::unit(kernel, address, kernel[*value]).is_none(),
                        _ => !expr.is_pure(),
                    };
                    walk::uses(statement, &mut |used| is_stuck |= stuck.contains(&used));
                    stuck.extend(is_stuck.then_some(*value));
                }
                _ => {}
            }
            walk::each(std::slice::from_ref(statement), &mut |inner| {
                if let Statement::Set(variable, _) = *inner {
                    assigned.insert(variable);
                }
            });
        }
        let mut hoisted = FxHashSet::default();
        for statement in statements[..length].iter().rev() {
            match statement {
                Statement::Check { holds: Operand::Value(holds), .. } => _ = hoisted.insert(*holds),
                Statement::Let(value, _) if hoisted.contains(value) => {
                    walk::uses(statement, &mut |used| _ = hoisted.insert(used));
                }
                _ => {}
            }
        }
        (checks > 1).then_some(Self { length, hoisted })
    }

    fn emit(self, b: &mut Builder, statements: Block) {
        let is_hoisted =
            |it: &Statement| matches!(it, Statement::Let(value, _) if self.hoisted.contains(value));
        let (mut all, mut guards) = (Operand::from(true), Guards::default());
        statements.iter().filter(|it| is_hoisted(it)).for_each(|it| guards.cover(&b.kernel, it));
        for statement in &statements {
            let holds = match *statement {
                Statement::Let(value, ref load @ Expr::Load(..)) if is_hoisted(statement) => {
                    guards.load(b, value, load)
                }
                Statement::Check { holds, .. } => holds,
                _ if is_hoisted(statement) => {
                    b.push(statement.clone());
                    continue;
                }
                _ => continue,
            };
            all = b.binary(BinaryOp::And, all, holds);
        }
        let cold = b.nested(|b| cold_copy(b, &statements));
        b.push(Statement::If(all, Block::new(), cold));
        let stays = |it: &Statement| !is_hoisted(it) && !matches!(it, Statement::Check { .. });
        statements.into_iter().filter(stays).for_each(|it| push(b, it));
    }
}

/// Whether a statement must not be copied, or may keep a thread from the next check.
fn ends_a_run(statement: &Statement) -> bool {
    use Statement::{Check, If, Let, Set, Store};
    !matches!(statement, Let(..) | Set(..) | Store(..) | If(..) | Check { .. })
        || matches!(statement, Let(_, Expr::Warp(..)))
}

/// Appends the run for a thread that fails one of its checks. It sets copies of the variables, so that a
/// uniform one stays uniform.
fn cold_copy(b: &mut Builder, run: &[Statement]) {
    let (mut copy, mut own) = (walk::duplicate(&mut b.kernel, run), FxHashMap::default());
    walk::rename_variables(&mut copy, &mut |variable| {
        *own.entry(variable).or_insert_with(|| {
            let (content, own) = (b.get(variable), b.kernel.add_variable(b.kernel[variable]));
            b.push(Statement::Set(own, content));
            own
        })
    });
    if let Some(Statement::Check { holds, .. }) = copy.last_mut() {
        *holds = false.into();
    }
    copy.into_iter().for_each(|statement| b.push(statement));
}
