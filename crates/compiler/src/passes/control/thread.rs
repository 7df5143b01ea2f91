//! Jump threading: moves the test of a flag into the branches that set it. This removes the tag of an
//! `Option`.
//!
//! ```text
//! if %c { A; $tag = true } else { $tag = false }
//! %t = $tag                                        ─▶   if %c { A; B } else { C }
//! if %t { B } else { C }
//! ```

use std::mem;

use crate::ir::{Block, Expr, Kernel, Operand, Statement, VariableId, walk};

/// How many reads and pure values may lie between the branches and the test.
const MAX_BETWEEN: usize = 64;
/// How many levels of nested `If` the test may sink into.
const MAX_DEPTH: usize = 8;
/// The most statements in an arm that is copied into several branches.
const MAX_COPIED: usize = 6;

/// Returns whether it changed anything.
pub fn run(kernel: &mut Kernel) -> bool {
    let mut body = mem::take(&mut kernel.body);
    let has_changed = thread_block(kernel, &mut body);
    kernel.body = body;
    has_changed
}

fn thread_block(kernel: &mut Kernel, block: &mut Block) -> bool {
    let mut has_changed = false;
    for mut statement in mem::replace(block, Vec::with_capacity(block.len())) {
        walk::inner_mut(&mut statement, |inner| has_changed |= thread_block(kernel, inner));
        if matches!(statement, Statement::If(..)) && thread(kernel, block, &statement).is_some() {
            has_changed = true;
        } else {
            block.push(statement);
        }
    }
    has_changed
}

/// Sinks `test` into the last `If` of `before`. Returns `None`, and changes nothing, if it cannot.
fn thread(kernel: &mut Kernel, before: &mut Block, test: &Statement) -> Option<()> {
    let Statement::If(Operand::Value(condition), then, otherwise) = test else { return None };
    let is_read = |statement: &&Statement| matches!(statement, Statement::Let(_, expr) if expr.is_pure() || matches!(expr, Expr::Get(_)));
    let start = before.len() - before.iter().rev().take(MAX_BETWEEN).take_while(is_read).count();
    let (head, between) = before.split_at_mut(start);
    let tag = between.iter().find_map(|statement| match statement {
        Statement::Let(value, Expr::Get(variable)) if value == condition => Some(*variable),
        _ => None,
    })?;
    let (Statement::If(_, first, second), earlier) = head.split_last_mut()? else { return None };

    let mut ends = Vec::new();
    let initial = last_value(earlier, tag, None);
    collect_ends(first, tag, initial, 1, &mut ends);
    collect_ends(second, tag, initial, 1, &mut ends);
    let can_move = |arm: &Block, truth: bool| {
        let copies = ends.iter().filter(|end| end.1 != Some(!truth)).count();
        (copies <= 1 || is_small(arm)) && !is_collective(arm) && !disturbs(arm, between)
    };
    if ends.iter().all(|end| end.1.is_none()) || !can_move(then, true) || !can_move(otherwise, false) {
        return None;
    }
    for (end, truth) in ends {
        let sequel = match truth {
            Some(true) => then,
            Some(false) => otherwise,
            None => std::slice::from_ref(test),
        };
        if !sequel.is_empty() {
            end.append(&mut walk::duplicate(kernel, &[&*between, sequel].concat()));
        }
    }
    Some(())
}

/// Collects the innermost arms that fall through to the test, each with the tag's final value if known.
fn collect_ends<'a>(
    block: &'a mut Block,
    tag: VariableId,
    initial: Option<bool>,
    depth: usize,
    ends: &mut Vec<(&'a mut Block, Option<bool>)>,
) {
    if walk::diverges(block) {
        return;
    }
    if depth == MAX_DEPTH || !matches!(block.last(), Some(Statement::If(..))) {
        let truth = last_value(block, tag, initial);
        return ends.push((block, truth));
    }
    if let Some((Statement::If(_, then, otherwise), earlier)) = block.split_last_mut() {
        let initial = last_value(earlier, tag, initial);
        collect_ends(then, tag, initial, depth + 1, ends);
        collect_ends(otherwise, tag, initial, depth + 1, ends);
    }
}

fn last_value(block: &[Statement], tag: VariableId, initial: Option<bool>) -> Option<bool> {
    for statement in block.iter().rev() {
        match statement {
            Statement::Set(variable, value) if *variable == tag => return Some(value.constant()?.bits != 0),
            Statement::If(..) | Statement::Loop(..) | Statement::Block(..) => return None,
            _ => {}
        }
    }
    initial
}

fn is_small(arm: &Block) -> bool {
    arm.len() <= MAX_COPIED && arm.iter().all(|statement| statement.blocks().next().is_none())
}

/// Threads that reach a barrier or a warp operation together would not reach its copies together.
fn is_collective(arm: &Block) -> bool {
    arm.iter().any(walk::has_meeting)
}

/// Whether the arm sets a variable that one of the `reads` loads. Threading moves the arm in front of those
/// reads, so they would see the new value.
fn disturbs(arm: &Block, reads: &[Statement]) -> bool {
    let mut test = |statement: &Statement| {
        matches!(statement, Statement::Set(variable, _) if reads.iter().any(
            |read| matches!(read, Statement::Let(_, Expr::Get(other)) if other == variable)
        ))
    };
    !walk::diverges(arm) && arm.iter().any(|statement| statement.any(&mut test))
}
