//! Tracks where the threads of a block or a warp diverge, and what the absent ones still have to run.
//!
//! A thread that will reach no further collective cannot affect one, so the remaining threads count as the
//! whole group. Thus `for k in 0..m` after `if i >= n { return }` is still a uniform loop.

use rustc_hash::FxHashMap;

use super::spread::{Group, Spread, Spreads};
use crate::ir::{Block, Expr, Kernel, LabelId, Missing, Scope, Statement, ValueId};

/// Which threads may be missing at a kernel's collectives, for one kind of [`Group`].
pub struct Survey {
    /// At each [`Expr::AllAttend`].
    pub answers: FxHashMap<ValueId, Missing>,
    pub worst: Missing,
}

/// The scope in which absent threads matter to a statement. A plain block barrier has none: it works even if
/// some threads have returned.
pub fn scope_of(statement: &Statement) -> Option<Scope> {
    match *statement {
        Statement::Let(_, Expr::AllAttend(scope)) => Some(scope),
        Statement::Let(_, Expr::Warp(..)) | Statement::Barrier(Scope::Warp, _) => Some(Scope::Warp),
        _ => None,
    }
}

/// How threads that still have `block` to run count at a collective that they miss: `Anybody` if it holds a
/// collective, `Finishing` if it holds other work, and `Guarded` if it only jumps.
fn bound_for(block: &[Statement]) -> Missing {
    let of = |statement: &Statement| match statement {
        Statement::Break(_) | Statement::Continue(_) | Statement::Return => Missing::Guarded,
        _ if statement.any(&mut |it| scope_of(it).is_some() || matches!(it, Statement::Barrier(..))) => {
            Missing::Anybody
        }
        _ => Missing::Finishing,
    };
    block.iter().map(of).max().unwrap_or(Missing::Guarded)
}

/// Where a jump leads.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    End,
    After(LabelId),
    Again(LabelId),
}

impl Target {
    fn of(statement: &Statement) -> Option<Self> {
        match *statement {
            Statement::Return => Some(Self::End),
            Statement::Break(label) => Some(Self::After(label)),
            Statement::Continue(label) => Some(Self::Again(label)),
            _ => None,
        }
    }
}

/// A jump target that encloses the current statement.
struct Exit {
    target: Target,
    /// The work that remains after the jump, as [`bound_for`] classifies it.
    ahead: Missing,
    /// Which threads may have jumped there already, leaving the others behind.
    gone: Missing,
}

struct Walker<'a> {
    spreads: Spreads<'a>,
    exits: Vec<Exit>,
    /// For each loop, the targets to which some threads may have jumped in an earlier iteration.
    left_for: FxHashMap<LabelId, Vec<Target>>,
    has_learnt: bool,
    survey: Survey,
}

impl Survey {
    pub fn of(kernel: &Kernel, group: Group) -> Self {
        let mut walker = Walker {
            spreads: Spreads {
                kernel,
                group,
                values: vec![Spread::Varying; kernel.values.len()],
                is_varying_variable: vec![false; kernel.variables.len()],
            },
            exits: Vec::new(),
            left_for: FxHashMap::default(),
            has_learnt: true,
            survey: Self { answers: FxHashMap::default(), worst: Missing::Nobody },
        };
        while std::mem::take(&mut walker.has_learnt) {
            walker.with_exit(Target::End, Missing::Guarded, |walker| {
                walker.block(&kernel.body, Missing::Nobody, Missing::Guarded);
            });
        }
        walker.survey
    }
}

impl Walker<'_> {
    fn with_exit(&mut self, target: Target, ahead: Missing, walk: impl FnOnce(&mut Self)) {
        self.exits.push(Exit { target, ahead, gone: Missing::Nobody });
        walk(self);
        self.exits.pop();
    }

    /// `outside` classifies the threads that took other branches, and `beyond` the work after the block.
    fn block(&mut self, block: &[Statement], outside: Missing, beyond: Missing) {
        let mut ahead = vec![beyond; block.len()];
        for place in (1..block.len()).rev() {
            ahead[place - 1] = ahead[place].max(bound_for(&block[place..=place]));
        }
        for (statement, ahead) in block.iter().zip(ahead) {
            let missing = self.exits.iter().map(|exit| exit.gone).fold(outside, Missing::max);
            self.statement(statement, missing, ahead);
        }
    }

    fn statement(&mut self, statement: &Statement, missing: Missing, ahead: Missing) {
        let own_scope = if self.spreads.group == Group::Block { Scope::Block } else { Scope::Warp };
        if scope_of(statement) == Some(own_scope) {
            self.survey.worst = self.survey.worst.max(missing);
        }
        match *statement {
            Statement::Let(value, ref expr) => {
                if let Expr::AllAttend(_) = expr {
                    self.survey.answers.insert(value, missing);
                }
                self.spreads.values[value.0 as usize] =
                    self.spreads.of_expr(expr, self.spreads.kernel[value]);
            }
            Statement::Set(variable, value) => {
                let varies = missing == Missing::Anybody || !self.spreads.of(value).is_uniform();
                let is_varying = &mut self.spreads.is_varying_variable[variable.0 as usize];
                self.has_learnt |= varies && !*is_varying;
                *is_varying |= varies;
            }
            Statement::If(condition, ref then, ref otherwise) if self.spreads.of(condition).is_uniform() => {
                self.block(then, missing, ahead);
                self.block(otherwise, missing, ahead);
            }
            Statement::If(_, ref then, ref otherwise) => self.part([then, otherwise], missing, ahead),
            Statement::Block(label, ref body) => {
                self.with_exit(Target::After(label), ahead, |this| this.block(body, missing, ahead));
            }
            Statement::Loop(label, ref body, _) => self.with_exit(Target::After(label), ahead, |this| {
                for target in this.left_for.get(&label).cloned().unwrap_or_default() {
                    this.leave_for(target, Missing::Finishing);
                }
                let again = ahead.max(bound_for(body)).max(Missing::Finishing);
                this.with_exit(Target::Again(label), again, |this| this.block(body, missing, again));
            }),
            // A jump is divergent only if the absent threads have a collective ahead. Otherwise the threads
            // here count as the whole group.
            _ if missing == Missing::Anybody => {
                Target::of(statement)
                    .into_iter()
                    .for_each(|target| self.leave_for(target, Missing::Finishing));
            }
            _ => {}
        }
    }

    /// Walks a divergent branch.
    fn part(&mut self, arms: [&Block; 2], missing: Missing, ahead: Missing) {
        let is_in_loop = self.exits.iter().any(|exit| matches!(exit.target, Target::Again(_)));
        if let ([], [jump]) | ([jump], []) = (&arms[0][..], &arms[1][..])
            && let Some(target) = Target::of(jump)
            && missing <= Missing::Guarded
            && !is_in_loop
        {
            return self.leave_for(target, Missing::Guarded);
        }
        for [arm, other] in [arms, [arms[1], arms[0]]] {
            self.block(arm, missing.max(ahead).max(bound_for(other)), ahead);
        }
    }

    /// Records a divergent jump: some threads go to `target` while the others carry on.
    fn leave_for(&mut self, target: Target, at_least: Missing) {
        let place =
            self.exits.iter().rposition(|exit| exit.target == target).expect("a label encloses its jumps");
        let (exit, crossed) = self.exits[place..].split_first_mut().expect("the place was just found");
        exit.gone = exit.gone.max(exit.ahead).max(at_least);
        for inner in crossed {
            if let Target::Again(label) = inner.target {
                let known = self.left_for.entry(label).or_default();
                if !known.contains(&target) {
                    known.push(target);
                    self.has_learnt = true;
                }
            }
        }
    }
}
