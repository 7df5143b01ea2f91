//! Keeps a GPU's compiler from leaving out a loop that may never end. It does that where it knows what the loop would
//! leave behind, as in `while x != 1 { … }`, and the kernel then gives an answer where Rust gives none.
//!
//! So such loops compute a number that has no closed form, and that the kernel seems to need. It is tested once, after
//! the last of them: a test after each would slow a short inner loop by a tenth.
//!
//! ```text
//! loop { … } …    ⇒    loop { n = 3 * n + 1; … } …  if n & OPAQUE_ZERO != 0 { write to the records }
//! ```

use super::Context;
use super::attendance::trips;
use super::rewrite::{Shorthand, reopen};
use crate::ir::{
    Address, AtomicOp, Block, Builder, Expr, Kernel, Scalar, Signature, Statement, VariableId, walk,
};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let has_one = |statement: &Statement| statement.any(&mut |it| is_at_risk(&kernel, it));
    let (Some(first), Some(last)) =
        (kernel.body.iter().position(has_one), kernel.body.iter().rposition(has_one))
    else {
        return kernel;
    };
    let (mut b, mut before) = reopen(kernel);
    let after = before.split_off(last + 1);
    let with_loops = before.split_off(first);
    before.into_iter().for_each(|statement| b.push(statement));
    let number = b.variable(0_u32);
    count_in(&mut b, with_loops, number, context);
    seem_to_need(&mut b, number, context);
    after.into_iter().for_each(|statement| b.push(statement));
    b.finish()
}

/// No compiler leaves out a loop that meets other threads, or has an atomic operation in each trip.
fn is_at_risk(kernel: &Kernel, statement: &Statement) -> bool {
    let Statement::Loop(_, body, site) = statement else { return false };
    let is_atomic = |it: &Statement| matches!(it, Statement::Let(_, Expr::Atomic(..)));
    kernel.loop_notes(*site).may_be_endless
        && !(trips::are_few(body) || walk::has_meeting(statement) || body.iter().any(is_atomic))
}

/// Appends `block`, whose loops then advance `number`.
fn count_in(b: &mut Builder, block: Block, number: VariableId, context: &Context) {
    for mut statement in block {
        let counts = is_at_risk(&b.kernel, &statement);
        // Nothing after a loop with no way out is reached, so that one needs the number itself.
        let is_left = matches!(statement, Statement::Loop(label, ..)
            if walk::jumps_out(&statement) || statement.any(&mut |it| *it == Statement::Break(label)));
        walk::inner_mut(&mut statement, |inner| {
            *inner = b.nested(|b| {
                if counts {
                    let earlier = b.get(number);
                    let tripled = b.mul(earlier, 3_u32);
                    let next = b.add(tripled, 1_u32);
                    b.set(number, next);
                }
                if counts && !is_left {
                    seem_to_need(b, number, context);
                }
                count_in(b, std::mem::take(inner), number, context);
            });
        });
        if statement == Statement::Return {
            seem_to_need(b, number, context);
        }
        b.push(statement);
    }
}

fn seem_to_need(b: &mut Builder, number: VariableId, context: &Context) {
    let (number, zero) = (b.get(number), context.argument(b, Signature::OPAQUE_ZERO));
    let nothing = b.and(number, zero);
    let never = b.unequal(nothing, 0_u32);
    let records = Address::of(context.records);
    b.when(never, |b| _ = b.atomic(Scalar::U32, AtomicOp::Store, records, &[zero], context.site));
}
