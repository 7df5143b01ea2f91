//! Makes a thread leave each loop at its top, for an old lavapipe.
//!
//! Its lanes run a loop until the last has left, and it only masks what the loop carries from one trip
//! to the next. Any other value of an early lane is overwritten by the later trips.
//!
//! ```text
//! loop { x; if c { break } y }    ⇒    loop { if done { break } x; if c { done = true; continue } y }
//! ```

use super::rewrite::Shorthand;
use crate::ir::{Block, Builder, Expr, Kernel, LabelId, Statement, walk};

/// The new body of a loop, whose jumps all lead to the loop that is innermost for them.
pub fn at_the_top(b: &mut Builder, label: LabelId, mut body: Block) -> Block {
    if begins_with_its_test(&b.kernel, label, &body) {
        return body;
    }
    let done = b.variable(false);
    defer_exits(&mut body, label, &Statement::Set(done, true.into()));
    b.nested(|b| {
        let is_done = b.get(done);
        b.break_if(is_done, label);
        body.into_iter().for_each(|statement| b.push(statement));
    })
}

/// Nothing but carried values then reaches every exit, and the loop is spared a trip, of which lavapipe has few.
fn begins_with_its_test(kernel: &Kernel, label: LabelId, body: &[Statement]) -> bool {
    let only_computes = |statement: &&Statement| match statement {
        Statement::Let(_, expr) => {
            expr.is_pure() || matches!(expr, Expr::Get(_)) || walk::reads_argument(kernel, expr)
        }
        _ => false,
    };
    let exit = [Statement::Break(label)];
    match body.iter().find(|statement| !only_computes(statement)) {
        Some(Statement::If(_, then, otherwise)) => *then == exit || *otherwise == exit,
        _ => false,
    }
}

fn defer_exits(block: &mut Block, label: LabelId, mark: &Statement) {
    for statement in block.iter_mut() {
        walk::inner_mut(statement, |inner| defer_exits(inner, label, mark));
    }
    if let Some(exit) = block.iter().position(|statement| *statement == Statement::Break(label)) {
        block.splice(exit.., [mark.clone(), Statement::Continue(label)]);
    }
}
