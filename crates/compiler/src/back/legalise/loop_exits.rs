//! Makes a thread leave each loop at its top, to work around an old lavapipe.
//!
//! Its SIMD lanes all run a loop until the last has left, and it masks only the loop-carried values. Any
//! other value of a lane that left early is overwritten by the later trips.
//!
//! ```text
//! loop { x; if c { break } y }    ⇒    loop { if done { break } x; if c { done = true; continue } y }
//! ```

use super::rewrite::Shorthand;
use crate::ir::{Block, Builder, Expr, Kernel, LabelId, Statement, walk};

/// Returns the loop's new body. Every jump in `body` must already target its innermost loop.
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

/// A loop that starts with an exit test is safe as it is: only loop-carried values can be live after it.
/// Leaving it alone saves a trip from lavapipe's small budget.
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
