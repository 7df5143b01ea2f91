//! Makes every thread of a block reach every barrier, as WGSL and HIP demand.
//!
//! CUDA needs it too. Its barriers do not wait for a thread that has exited, but a lane that has left a loop
//! waits there for its warp to reconverge, and the block deadlocks. Its warp operations wait for every lane
//! too, so each lane is made to reach those as well. That also defines which lanes take part in one: those
//! whose state is `RUNNING`, however the GPU would have reconverged them.
//!
//! The method is predication. Each thread has a state variable: running, ended, or waiting for the end of
//! some branch or loop. All threads go through the statements that hold barriers, and the code between them
//! is guarded by `state == RUNNING`.
//!
//! A loop that threads may leave at different times repeats until a vote finds that none is still running.
//! They might be waiting for a thread that has faulted, so such a thread in time ends its block or its warp.
//!
//! ```text
//! if c { return }  x;    ⇒    if c { state = ENDED } else { x }
//! barrier;                    barrier;
//! y                           if state == RUNNING { y }
//! ```

pub(super) mod trips;
mod votes;

use std::collections::{HashMap, HashSet};
use std::mem;

use super::Context;
use super::rewrite::{Shorthand, reopen};
use super::uniformity::{Varying, has_barrier};
use crate::ir::walk::has_meeting;
use crate::ir::{
    Block, Builder, Expr, Kernel, LabelId, Missing, Operand, RegionId, Scope, SiteId, Statement, ValueId,
    VariableId, WarpOp, walk,
};

pub const RUNNING: u32 = 0;
const ENDED: u32 = 1;
/// From here up, a state is this plus the code of a fault. So one register serves for both. Such a thread has ended,
/// and eventually ends its whole block, which may be waiting for it.
pub const FAULTED: u32 = 1 << 31;
/// The state of a lane that has no fault to report, and was ended by another's.
pub const ABANDONED: u32 = u32::MAX;
/// A uniform loop needs no vote to end. One that may be long still votes this often, to stop early if every
/// thread has faulted.
const ITERATIONS_PER_VOTE: u32 = 256;

/// The state of a thread that waits for the end of a loop or a block.
fn after(label: LabelId) -> u32 {
    2 + 2 * label.0
}

/// The state of a thread that waits for a loop's next iteration.
fn again(label: LabelId) -> u32 {
    3 + 2 * label.0
}

/// A thread that faults sets `state` and jumps to `fault`. The variables in `own` are treated as per-thread, so only
/// running threads set them.
pub fn run(
    kernel: Kernel,
    context: &Context,
    fault: LabelId,
    state: VariableId,
    own: &[VariableId],
) -> Kernel {
    let faults = |statement: &Statement| statement.any(&mut |it| *it == Statement::Break(fault));
    // A warp does not wait for a lane that has exited, so a bare early return is harmless. Not so in a kernel
    // with checks: a lane that leaves may still have the fault epilogue to run.
    let has_checks = kernel.body.iter().any(faults);
    let harmless = if has_checks { Missing::Nobody } else { Missing::Guarded };
    let missing = kernel.attendance.map(|it| it.of_warp(context.target.block, context.target.warp_size));
    let lanes_part = missing.is_none_or(|missing| missing > harmless) && kernel.any(concerns_a_warp);
    let is_attended = if has_checks || lanes_part { has_meeting } else { has_barrier };
    let Some(last) = kernel.body.iter().rposition(is_attended) else { return kernel };
    let varying = Varying::of(&kernel, &kernel.body[..=last], fault, own);
    if !varying.attendance && !lanes_part {
        return kernel;
    }
    let (mut b, mut head) = reopen(kernel);
    let uses = count_uses(&mut head);
    let mut tail = head.split_off(last + 1);
    b.set(state, RUNNING);
    let mut pass = Pass {
        context,
        may_fault: head.iter().any(faults),
        varying,
        fault,
        state,
        uses,
        enclosing: HashMap::new(),
        copies: HashMap::new(),
        ballot_box: None,
        warp_votes: None,
    };
    let head = b.nested(|b| pass.block(b, head, false));
    pass.prepare_votes(&mut b);
    head.into_iter().for_each(|statement| b.push(statement));
    pass.use_copies(&mut tail);
    let is_running = pass.is_running(&mut b);
    b.push(Statement::If(is_running, tail, Block::new()));
    b.finish()
}

fn concerns_a_warp(statement: &Statement) -> bool {
    matches!(statement, Statement::Barrier(Scope::Warp, _) | Statement::Let(_, Expr::Warp(..)))
}

fn count_uses(block: &mut [Statement]) -> HashMap<Operand, usize> {
    let mut uses = HashMap::new();
    walk::each_mut(block, &mut |statement| {
        statement.operands_mut(&mut |&mut used| *uses.entry(used).or_default() += 1)
    });
    uses
}

struct Pass<'a> {
    context: &'a Context,
    varying: Varying,
    fault: LabelId,
    may_fault: bool,
    state: VariableId,
    uses: HashMap<Operand, usize>,
    /// The loops and blocks that all threads go through, and whether the jumps to each are uniform.
    enclosing: HashMap<LabelId, bool>,
    /// A value that is defined under a guard goes out of scope with it. This maps it to a copy, which is
    /// passed out through a variable.
    copies: HashMap<Operand, Operand>,
    /// The shared memory for block votes (two words and the fault flag), and the number of the last vote.
    ballot_box: Option<(RegionId, VariableId)>,
    /// The number of the warp's last vote.
    warp_votes: Option<VariableId>,
}

impl Pass<'_> {
    fn block(&mut self, b: &mut Builder, block: Block, is_divergent: bool) {
        let mut guarded = Block::new();
        let mut defined = HashSet::new();
        for mut statement in block {
            if self.is_common(&statement) {
                self.guard(b, mem::take(&mut guarded));
                defined.clear();
                statement.operands_mut(&mut |operand| self.use_copy(operand));
                self.common(b, statement, is_divergent);
                continue;
            }
            self.use_copies(std::slice::from_mut(&mut statement));
            if let Statement::Let(value, expr) = &mut statement {
                let mut is_harmless = expr.is_pure() || !self.varying.has(Operand::Value(*value));
                expr.operands_mut(&mut |operand| is_harmless &= !defined.contains(operand));
                if is_harmless {
                    b.push(statement);
                    continue;
                }
                defined.insert(Operand::Value(*value));
            }
            guarded.push(statement);
        }
        self.guard(b, guarded);
    }

    /// Whether a statement must run unguarded in all threads: it holds a barrier, a warp operation, a `Set`
    /// of a uniform variable, or a uniform jump.
    fn is_common(&self, statement: &Statement) -> bool {
        has_meeting(statement)
            || statement.any(&mut |inner| match inner {
                Statement::Set(variable, _) => !self.varying.variables.contains(variable),
                Statement::Break(label) | Statement::Continue(label) => {
                    self.enclosing.get(label) == Some(&true)
                }
                _ => false,
            })
    }

    fn common(&mut self, b: &mut Builder, statement: Statement, is_divergent: bool) {
        match statement {
            Statement::If(condition, then, otherwise) if is_divergent || self.varying.has(condition) => {
                let label = b.kernel.add_label();
                let (goes_first, first, second) =
                    match walk::widest_barrier(&then) <= walk::widest_barrier(&otherwise) {
                        false if !otherwise.is_empty() => (b.not(condition), otherwise, then),
                        _ => (condition, then, otherwise),
                    };
                let waits = b.select(goes_first, RUNNING.into(), again(label).into());
                self.change(b, RUNNING, waits);
                self.arm(b, first);
                self.change(b, RUNNING, after(label));
                self.change(b, again(label), RUNNING);
                self.arm(b, second);
                self.change(b, after(label), RUNNING);
            }
            Statement::If(condition, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|arm| b.nested(|b| self.block(b, arm, false)));
                b.push(Statement::If(condition, then, otherwise));
            }
            Statement::Block(label, body) if self.enter(label, is_divergent) => {
                let body = b.nested(|b| self.block(b, body, false));
                b.push(Statement::Block(label, body));
            }
            Statement::Block(label, body) => {
                self.block(b, body, true);
                self.change(b, after(label), RUNNING);
            }
            Statement::Loop(label, body, site) => self.common_loop(b, label, body, site, is_divergent),
            Statement::Let(value, Expr::Warp(WarpOp::Ballot, vote, site)) => {
                let is_running = self.is_running(b);
                let vote = vec![b.and(vote[0], is_running)];
                b.push(Statement::Let(value, Expr::Warp(WarpOp::Ballot, vote, site)));
            }
            Statement::Let(value, Expr::Warp(WarpOp::HereOrFaulted, _, site)) => {
                let (is_running, has_faulted) = (self.is_running(b), self.has_faulted(b));
                let vote = vec![b.or(is_running, has_faulted)];
                b.push(Statement::Let(value, Expr::Warp(WarpOp::Ballot, vote, site)));
            }
            other => b.push(other),
        }
    }

    /// One arm of a divergent branch. If it has no block barrier, a warp with no running lane skips it.
    fn arm(&mut self, b: &mut Builder, arm: Block) {
        if arm.iter().any(|statement| self.is_common(statement)) && !arm.iter().any(has_barrier) {
            let is_taken = self.any_lane_runs(b);
            b.when(is_taken, |b| self.block(b, arm, true));
        } else {
            self.block(b, arm, true);
        }
    }

    /// Registers an enclosing label, and returns whether the jumps to it are uniform.
    fn enter(&mut self, label: LabelId, is_divergent: bool) -> bool {
        let is_uniform = !is_divergent && !self.varying.labels.contains(&label);
        self.enclosing.insert(label, is_uniform);
        is_uniform
    }

    fn common_loop(
        &mut self,
        b: &mut Builder,
        label: LabelId,
        body: Block,
        site: SiteId,
        is_divergent: bool,
    ) {
        let is_uniform = self.enter(label, is_divergent);
        let returns = body.iter().any(|statement| statement.any(&mut |inner| *inner == Statement::Return));
        let is_brief = is_uniform && trips::are_few(&body);
        let iterations = (is_uniform && !returns && !is_brief).then(|| b.variable(0_u32));
        let voters = if body.iter().any(has_barrier) { Scope::Block } else { Scope::Warp };
        let body = b.nested(|b| {
            if let Some(iterations) = iterations {
                let count = b.get(iterations);
                let count = b.add(count, 1_u32);
                b.set(iterations, count);
                let phase = b.rem(count, ITERATIONS_PER_VOTE);
                let is_due = b.equal(phase, 0_u32);
                b.when(is_due, |b| self.leave_unless_any_runs(b, label, voters));
            } else if !is_brief {
                self.leave_unless_any_runs(b, label, voters);
            }
            self.block(b, body, !is_uniform);
            if !is_uniform {
                self.change(b, again(label), RUNNING);
            }
        });
        b.push(Statement::Loop(label, body, site));
        if !is_uniform {
            self.change(b, after(label), RUNNING);
        }
    }

    /// Appends statements that only running threads execute.
    fn guard(&mut self, b: &mut Builder, mut block: Block) {
        if block.is_empty() {
            return;
        }
        let inner_uses = count_uses(&mut block);
        let mut saved: Vec<(ValueId, VariableId)> = Vec::new();
        let mut body = Block::new();
        for statement in block {
            let value = if let Statement::Let(value, _) = statement { Some(value) } else { None };
            body.push(statement);
            if let Some(value) = value
                && self.uses.get(&Operand::Value(value)) != inner_uses.get(&Operand::Value(value))
            {
                let variable = b.kernel.add_variable(b.kernel[value]);
                body.push(Statement::Set(variable, Operand::Value(value)));
                saved.push((value, variable));
            }
        }
        let end = b.kernel.add_label();
        self.wait_instead_of_jumping(&mut body, end);
        let is_running = self.is_running(b);
        b.when(is_running, |b| b.push(Statement::Block(end, body)));
        for (value, variable) in saved {
            let copy = b.get(variable);
            self.varying.add(copy);
            self.copies.insert(Operand::Value(value), copy);
        }
    }

    fn wait_instead_of_jumping(&self, block: &mut Block, end: LabelId) {
        for mut statement in mem::take(block) {
            statement.blocks_mut().for_each(|inner| self.wait_instead_of_jumping(inner, end));
            let state = match statement {
                Statement::Return => ENDED,
                Statement::Break(label) if label == self.fault => {
                    block.push(Statement::Break(end));
                    continue;
                }
                Statement::Break(label) if self.enclosing.contains_key(&label) => after(label),
                Statement::Continue(label) if self.enclosing.contains_key(&label) => again(label),
                other => {
                    block.push(other);
                    continue;
                }
            };
            block.extend([Statement::Set(self.state, state.into()), Statement::Break(end)]);
        }
    }

    fn use_copy(&self, operand: &mut Operand) {
        *operand = *self.copies.get(operand).unwrap_or(operand);
    }

    fn use_copies(&self, block: &mut [Statement]) {
        walk::each_mut(block, &mut |statement| statement.operands_mut(&mut |operand| self.use_copy(operand)));
    }

    fn is_running(&self, b: &mut Builder) -> Operand {
        let state = b.get(self.state);
        b.equal(state, RUNNING)
    }

    fn has_faulted(&self, b: &mut Builder) -> Operand {
        let state = b.get(self.state);
        b.at_most(FAULTED, state)
    }

    fn change(&self, b: &mut Builder, from: u32, to: impl Into<Operand>) {
        let state = b.get(self.state);
        let applies = b.equal(state, from);
        let state = b.select(applies, to.into(), state);
        b.set(self.state, state);
    }
}
