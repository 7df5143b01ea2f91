//! How a block or a warp decides that none of its threads is still in a loop.

use super::{ABANDONED, ENDED, Pass};
use crate::back::legalise::builtins;
use crate::back::legalise::rewrite::Shorthand;
use crate::ir::{
    Address, AtomicOp, BARRIERS_WITH_A_FAULT, Builder, Expr, LabelId, Operand, Region, Scalar, Scope, Space,
    Statement, VariableId, WarpOp,
};

/// How many votes may pass before a faulted thread ends its block or its warp. It is less than the limit on
/// barriers, since a loop has a few barriers for each vote, and lavapipe caps a thread's iterations.
const VOTES_WITH_A_FAULT: u32 = BARRIERS_WITH_A_FAULT / 4;
/// The offset in the votes' shared memory of the flag that a faulted thread sets to end its block.
const VETO: u64 = 8;

/// Counts a vote. Returns its number, and whether it is time to look for a faulted thread.
fn count_vote(b: &mut Builder, votes: VariableId) -> (Operand, Operand) {
    let last = b.get(votes);
    let number = b.add(last, 1_u32);
    b.set(votes, number);
    let phase = b.rem(number, VOTES_WITH_A_FAULT);
    (number, b.equal(phase, 0_u32))
}

impl Pass<'_> {
    pub(super) fn leave_unless_any_runs(&mut self, b: &mut Builder, label: LabelId, voters: Scope) {
        if voters == Scope::Warp && self.may_fault {
            self.end_warp_if_stuck(b);
        }
        let any_runs = if voters == Scope::Warp { self.any_lane_runs(b) } else { self.any_thread_runs(b) };
        let none_runs = b.not(any_runs);
        b.break_if(none_runs, label);
    }

    pub(super) fn any_lane_runs(&self, b: &mut Builder) -> Operand {
        let is_running = self.is_running(b);
        self.any_lane(b, is_running)
    }

    fn any_lane(&self, b: &mut Builder, vote: Operand) -> Operand {
        let lanes = b.compute(Scalar::U64, Expr::Warp(WarpOp::Ballot, vec![vote], self.context.site));
        b.unequal(lanes, 0_u64)
    }

    /// Every [`VOTES_WITH_A_FAULT`] votes, marks the whole warp as faulted if any lane is.
    fn end_warp_if_stuck(&mut self, b: &mut Builder) {
        let votes = *self.warp_votes.get_or_insert_with(|| b.kernel.add_variable(Scalar::U32));
        let (_, is_due) = count_vote(b, votes);
        b.when(is_due, |b| {
            let has_faulted = self.has_faulted(b);
            let is_stuck = self.any_lane(b, has_faulted);
            self.end_unless_faulted(b, is_stuck, ABANDONED);
        });
    }

    /// A block-wide vote: running threads write the vote's number to a shared word, and all read it after a
    /// barrier. Votes alternate between two words, so the next vote's barrier separates these reads from the
    /// next write, and no second barrier is needed.
    fn any_thread_runs(&mut self, b: &mut Builder) -> Operand {
        let site = self.context.site;
        let (words, votes) = *self.ballot_box.get_or_insert_with(|| {
            let words = Region::new("votes", Space::Shared, VETO + 4, 4);
            (b.kernel.add_region(words), b.kernel.add_variable(Scalar::U32))
        });
        let (number, is_due) = count_vote(b, votes);
        if self.may_fault {
            b.when(is_due, |b| self.end_if_any_has_faulted(b, Address::of(words).plus(VETO)));
        }
        let word = Address::of(words).indexed(b.and(number, 1_u32), 4);
        let is_running = self.is_running(b);
        b.when(is_running, |b| _ = b.atomic(Scalar::U32, AtomicOp::Store, word.clone(), &[number], site));
        let found = self.outcome(b, word);
        b.equal(found, number)
    }

    /// Reads a word once every thread has had its chance to write it.
    fn outcome(&self, b: &mut Builder, word: Address) -> Operand {
        b.push(Statement::Barrier(Scope::Block, self.context.vote_site));
        b.atomic(Scalar::U32, AtomicOp::Load, word, &[], self.context.vote_site)
    }

    fn end_if_any_has_faulted(&self, b: &mut Builder, veto: Address) {
        let (site, has_faulted) = (self.context.site, self.has_faulted(b));
        b.when(has_faulted, |b| {
            _ = b.atomic(Scalar::U32, AtomicOp::Store, veto.clone(), &[1_u32.into()], site)
        });
        let found = self.outcome(b, veto);
        let is_vetoed = b.unequal(found, 0_u32);
        self.end_unless_faulted(b, is_vetoed, ENDED);
    }

    /// A faulted thread keeps its state, which it has yet to report.
    fn end_unless_faulted(&self, b: &mut Builder, condition: Operand, ended: u32) {
        let (state, has_faulted) = (b.get(self.state), self.has_faulted(b));
        let ended = b.select(has_faulted, state, ended.into());
        let state = b.select(condition, ended, state);
        b.set(self.state, state);
    }

    pub(super) fn prepare_votes(&self, b: &mut Builder) {
        self.warp_votes.inspect(|&votes| b.set(votes, 0_u32));
        let Some((words, votes)) = self.ballot_box else { return };
        let site = self.context.site;
        b.set(votes, 0_u32);
        let rank = builtins::thread_rank(b, self.context);
        let is_first = b.equal(rank, 0_u32);
        b.when(is_first, |b| {
            for offset in [0, 4, VETO] {
                b.atomic(
                    Scalar::U32,
                    AtomicOp::Store,
                    Address::of(words).plus(offset),
                    &[0_u32.into()],
                    site,
                );
            }
        });
        b.push(Statement::Barrier(Scope::Block, site));
    }
}
