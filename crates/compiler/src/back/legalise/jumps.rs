//! Lowers jumps to `break` and `continue` of the innermost loop, which is all that WGSL has.
//!
//! A block becomes nested branches where that is easy, and otherwise a loop that runs once. A jump through
//! several loops sets a flag, which is tested after each. `Return` is lowered likewise, since Mesa would nest
//! all the code after each one a level deeper.
//!
//! ```text
//! 'a: { if c { break 'a } x }          ⇒    if c {} else { x }
//! 'a: loop { loop { break 'a } x }     ⇒    loop { loop { flag = true; break } if flag { break } x }
//! ```

use std::collections::BTreeMap;
use std::mem;

use super::rewrite::{Shorthand, leaves, redirect, reopen};
use super::{Context, loop_exits};
use crate::ir::{Block, Builder, Kernel, LabelId, Scalar, Signature, SiteId, Statement, VariableId, walk};

/// The deepest level to which blocks are turned into nested branches.
const MAX_DEPTH: usize = 16;
/// The most jumps in a block that a driver may turn into nested branches.
const FEW_EXITS: usize = 8;

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    // Lavapipe inlines, so the levels of a chain of calls add up.
    let stays_flat = context.target.quirks.caps_nesting
        && kernel.interface.is_some()
        && kernel.any(|statement| matches!(statement, Statement::Call(_)));
    let (mut b, mut body) = reopen(kernel);
    let end = b.kernel.add_label();
    redirect(&mut body, &Statement::Return, &Statement::Break(end));
    let mut pass =
        Pass { context, stays_flat, innermost: None, flags: BTreeMap::new(), passing: BTreeMap::new() };
    pass.block(&mut b, vec![Statement::Block(end, body)], if stays_flat { MAX_DEPTH } else { 0 });
    b.finish()
}

fn breaks(statement: &Statement, label: LabelId) -> bool {
    statement.any(&mut |inner| *inner == Statement::Break(label))
}

/// The arm into which the code after an `If` can move: 0 or 1, whichever is opposite one that ends in a jump.
fn arm_for_rest(then: &[Statement], otherwise: &[Statement]) -> Option<usize> {
    if leaves(then) { Some(1) } else { leaves(otherwise).then_some(0) }
}

/// Whether [`nest`] can remove the breaks from a run of statements, in at most `room` levels.
fn can_nest(run: &[&Statement], label: LabelId, room: usize) -> bool {
    let Some(first) = run.iter().position(|statement| breaks(statement, label)) else { return true };
    let rest = &run[first + 1..];
    match run[first] {
        Statement::Break(_) => true,
        Statement::If(_, then, otherwise) if room > 0 => {
            let mut arms = [then, otherwise].map(|arm| arm.iter().collect::<Vec<_>>());
            match arm_for_rest(then, otherwise) {
                Some(arm) => arms[arm].extend(rest),
                None if rest.is_empty() => {}
                None => return false,
            }
            arms.iter().all(|arm| can_nest(arm, label, room - 1))
        }
        Statement::Loop(..) | Statement::Block(..) => rest.is_empty(),
        _ => false,
    }
}

fn nest(block: &mut Block, label: LabelId) {
    let Some(first) = block.iter().position(|statement| breaks(statement, label)) else { return };
    let rest = block.split_off(first + 1);
    match &mut block[first] {
        Statement::If(_, then, otherwise) => {
            let arm = arm_for_rest(then, otherwise).unwrap_or(0);
            let arms = [then, otherwise];
            arms[arm].extend(rest);
            arms.into_iter().for_each(|arm| nest(arm, label));
        }
        Statement::Loop(inner, body, _) | Statement::Block(inner, body) => {
            redirect(body, &Statement::Break(label), &Statement::Break(*inner));
        }
        _ => block.truncate(first),
    }
}

/// A jump's label, and whether it continues the loop.
type Jump = (LabelId, bool);

struct Pass<'a> {
    context: &'a Context,
    stays_flat: bool,
    innermost: Option<LabelId>,
    flags: BTreeMap<Jump, VariableId>,
    /// The jumps that pass through the innermost loop.
    passing: BTreeMap<Jump, VariableId>,
}

impl Pass<'_> {
    fn block(&mut self, b: &mut Builder, block: Block, depth: usize) {
        for statement in block {
            match statement {
                Statement::If(condition, then, otherwise) => {
                    let [then, otherwise] =
                        [then, otherwise].map(|arm| b.nested(|b| self.block(b, arm, depth + 1)));
                    b.push(Statement::If(condition, then, otherwise));
                }
                Statement::Block(label, mut body) => {
                    if can_nest(&Vec::from_iter(&body), label, MAX_DEPTH.saturating_sub(depth).max(1)) {
                        nest(&mut body, label);
                        self.block(b, body, depth);
                    } else {
                        let end = b.nested(|b| self.end_only_trip(b, label, &body));
                        body.extend(end);
                        self.repeat(b, label, body, None, depth);
                    }
                }
                Statement::Loop(label, body, site) => self.repeat(b, label, body, Some(site), depth),
                Statement::Break(label) => return self.jump(b, (label, false)),
                Statement::Continue(label) => return self.jump(b, (label, true)),
                other => b.push(other),
            }
        }
    }

    /// Appends the `break` that ends a loop which runs once. Mesa unrolls such a loop into one level of
    /// nesting for each exit, and lavapipe ignores conditions past 80 levels. So with many exits, the `break`
    /// gets a condition that the driver cannot see is true.
    fn end_only_trip(&self, b: &mut Builder, label: LabelId, body: &[Statement]) {
        let mut exits = 0;
        walk::each(body, &mut |s| {
            exits += usize::from(matches!(s, Statement::Break(_) | Statement::Continue(_)))
        });
        if exits <= FEW_EXITS && !self.stays_flat || !self.context.target.quirks.caps_nesting {
            return b.push(Statement::Break(label));
        }
        let zero = self.context.argument(b, Signature::OPAQUE_ZERO);
        let always = b.equal(zero, 0_u32);
        b.break_if(always, label);
    }

    /// Emits a loop. `site` is `None` for one that replaces a block.
    fn repeat(&mut self, b: &mut Builder, label: LabelId, body: Block, site: Option<SiteId>, depth: usize) {
        let outer = (self.innermost.replace(label), mem::take(&mut self.passing));
        let mut body = b.nested(|b| self.block(b, body, depth + 1));
        self.innermost = outer.0;
        let passing = mem::replace(&mut self.passing, outer.1);

        passing.values().for_each(|&flag| b.set(flag, false));
        let lanes_may_part = site.is_some_and(|site| site != self.context.canary_site);
        if lanes_may_part && self.context.target.quirks.loses_values_at_loop_exits {
            body = loop_exits::at_the_top(b, label, body);
        }
        b.push(Statement::Loop(label, body, site.unwrap_or(self.context.site)));
        for (jump, flag) in passing {
            let is_set = b.get(flag);
            b.when(is_set, |b| self.jump(b, jump));
        }
    }

    fn jump(&mut self, b: &mut Builder, jump @ (label, continues): Jump) {
        let innermost = self.innermost.expect("a jump lies inside its target");
        if label == innermost {
            return b.push(if continues { Statement::Continue(label) } else { Statement::Break(label) });
        }
        let flag = *self.flags.entry(jump).or_insert_with(|| b.kernel.add_variable(Scalar::Bool));
        self.passing.insert(jump, flag);
        b.set(flag, true);
        b.push(Statement::Break(innermost));
    }
}
