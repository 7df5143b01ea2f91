//! Interleaves the code of the merged blocks statement by statement, so that their loads are issued together.
//!
//! A value that is the same for all the blocks is computed once. A statement on which they diverge runs for
//! each block in turn. Where that is impossible, as at a check that fails, the thread abandons this form and
//! starts again one block at a time, which it may only do before its first side effect.

mod in_turn;

use std::collections::{BTreeSet, HashMap};
use std::mem;

use self::in_turn::stands_alone;
use super::Bundle;
use crate::back::legalise::Context;
use crate::back::legalise::rewrite::Shorthand;
use crate::back::legalise::uniformity::{Varying, has_barrier};
use crate::ir::{
    Address, BinaryOp, Block, Builder, Builtin, Expr, Kernel, LabelId, Operand, RegionId, Space, Statement,
    ValueId, VariableId, walk,
};

/// Bounds compile time, since nested branches and loops are each built several times.
const MOST_STEPS: u32 = 20_000;

/// Returns the label to break to for a restart, and the interleaved code. `None` if it cannot be built.
pub fn build(kernel: &mut Kernel, context: &Context, bundle: Bundle) -> Option<(LabelId, Block)> {
    let restart = kernel.add_label();
    let synchronises = kernel.body.iter().any(has_barrier);
    if synchronises && Varying::of(kernel, &kernel.body, restart, &[]).attendance {
        return None;
    }
    let mut regions = HashMap::new();
    let body = mem::take(&mut kernel.body);
    let mut b = Builder::new(mem::take(kernel));
    let built = loop {
        let known = regions.len();
        let mut pass = Lockstep {
            context,
            bundle,
            // With barriers there is no restart: the threads that did not restart would wait at one.
            restart: (!synchronises).then_some(restart),
            steps: 0,
            ids: Vec::new(),
            values: HashMap::new(),
            variables: HashMap::new(),
            regions: &mut regions,
            targets: HashMap::new(),
            state: State::default(),
        };
        let built = pass.nested(&mut b, |pass, b| {
            let first = bundle.first(b);
            pass.ids = (0..bundle.blocks).map(|copy| b.add(first, copy)).collect();
            pass.block(b, &body)
        });
        if built.is_none() || regions.len() == known {
            break built;
        }
    };
    *kernel = Kernel { body, ..b.kernel };
    Some((restart, built?))
}

/// What is known at a point of the lockstep form.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// The variables whose copies may differ.
    differing: BTreeSet<VariableId>,
    has_effects: bool,
}

impl State {
    fn join(&mut self, other: &Self) {
        self.differing.extend(&other.differing);
        self.has_effects |= other.has_effects;
    }
}

/// A loop or a block that is being built, and the states in which jumps have reached its ends.
struct Destination {
    label: LabelId,
    is_loop: bool,
    after: State,
    again: State,
}

struct Lockstep<'a> {
    context: &'a Context,
    bundle: Bundle,
    restart: Option<LabelId>,
    steps: u32,
    /// The id of each block.
    ids: Vec<Operand>,
    values: HashMap<ValueId, Vec<Operand>>,
    variables: HashMap<VariableId, Vec<VariableId>>,
    /// The shared and local regions whose contents differ between the blocks, with their copies.
    regions: &'a mut HashMap<RegionId, Vec<RegionId>>,
    targets: HashMap<LabelId, Destination>,
    state: State,
}

impl Lockstep<'_> {
    fn copies(&self) -> std::ops::Range<usize> {
        0..self.bundle.blocks as usize
    }

    fn nested(
        &mut self,
        b: &mut Builder,
        build: impl FnOnce(&mut Self, &mut Builder) -> Option<()>,
    ) -> Option<Block> {
        let outer = b.open();
        let built = build(self, b);
        let block = b.close(outer);
        built.map(|()| block)
    }

    fn operand(&self, operand: Operand, copy: usize) -> Operand {
        match operand {
            Operand::Value(value) => self.values[&value][copy],
            constant => constant,
        }
    }

    fn variable(&mut self, b: &mut Builder, variable: VariableId, copy: usize) -> VariableId {
        let (copies, ty) = (self.copies(), b.kernel[variable]);
        self.variables.entry(variable).or_insert_with(|| copies.map(|_| b.kernel.add_variable(ty)).collect())
            [copy]
    }

    /// A copy of a simple statement that uses the values and regions of block number `copy`.
    fn renamed(&self, statement: &Statement, copy: usize) -> Statement {
        let mut statement = statement.clone();
        statement.operands_mut(&mut |operand| *operand = self.operand(*operand, copy));
        if let Some(address) = walk::address_mut(&mut statement)
            && let Some(copies) = address.known_region().and_then(|region| self.regions.get(&region))
        {
            address.region = Address::of(copies[copy]).region;
        }
        statement
    }

    /// Records a write's side effect. If the write `differs` between the blocks, a shared or local region
    /// gets a copy for each.
    fn note_write(&mut self, b: &mut Builder, address: &Address, differs: bool) {
        let Some(id) = address.known_region() else { return };
        let (region, copies) = (b.kernel[id].clone(), self.copies());
        self.state.has_effects |= region.space != Space::Local;
        if differs && matches!(region.space, Space::Shared | Space::Local) {
            let copy = |copy| if copy == 0 { id } else { b.kernel.add_region(region.clone()) };
            self.regions.entry(id).or_insert_with(|| copies.map(copy).collect());
        }
    }

    fn define(&mut self, b: &mut Builder, statement: &Statement, copy: usize) -> Operand {
        let Statement::Let(value, expr) = self.renamed(statement, copy) else { unreachable!("a `Let`") };
        if let Expr::Get(variable) = expr {
            let variable = self.variable(b, variable, copy);
            return b.get(variable);
        }
        let lowered = self.bundle.lower(b, self.context, &expr, self.ids[copy]);
        lowered.unwrap_or_else(|| b.compute(b.kernel[value], expr))
    }

    fn block(&mut self, b: &mut Builder, block: &[Statement]) -> Option<()> {
        block.iter().try_for_each(|statement| self.statement(b, statement))
    }

    fn statement(&mut self, b: &mut Builder, statement: &Statement) -> Option<()> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return None;
        }
        let is_common =
            || self.copies().all(|copy| self.renamed(statement, copy) == self.renamed(statement, 0));
        match *statement {
            Statement::Call(_) | Statement::SetResult(..) => {
                unreachable!("a kernel with functions is not coarsened")
            }
            Statement::Let(value, ref expr) => {
                let is_common = match *expr {
                    Expr::Builtin(builtin) => builtin != Builtin::GroupId(self.bundle.axis),
                    Expr::Get(variable) => !self.state.differing.contains(&variable),
                    Expr::Atomic(_, ref address, ..) => {
                        self.note_write(b, address, true);
                        false
                    }
                    _ => is_common(),
                };
                let results = if is_common {
                    vec![self.define(b, statement, 0); self.copies().len()]
                } else {
                    self.copies().map(|copy| self.define(b, statement, copy)).collect()
                };
                self.values.insert(value, results);
            }
            Statement::Set(variable, value) => {
                if is_common() {
                    self.state.differing.remove(&variable);
                } else {
                    self.state.differing.insert(variable);
                }
                for copy in self.copies() {
                    let variable = self.variable(b, variable, copy);
                    b.set(variable, self.operand(value, copy));
                }
            }
            Statement::Store(ref address, ..) => {
                let is_common = is_common();
                self.note_write(b, address, !is_common);
                for copy in if is_common { 0..1 } else { self.copies() } {
                    b.push(self.renamed(statement, copy));
                }
            }
            Statement::Check { holds, .. } => {
                let (all, restart) = (self.gather(b, BinaryOp::And, holds), self.restart()?);
                let fails = b.not(all);
                b.break_if(fails, restart);
            }
            Statement::Break(label) => {
                let target = self.targets.get_mut(&label)?;
                target.after.join(&self.state);
                b.push(Statement::Break(target.label));
            }
            Statement::Continue(label) => {
                let target = self.targets.get_mut(&label)?;
                target.again.join(&self.state);
                b.push(Statement::Continue(target.label));
            }
            Statement::Return | Statement::Barrier(..) => b.push(statement.clone()),
            Statement::Print { .. } | Statement::Fence(_) => return None,
            Statement::If(..) | Statement::Loop(..) | Statement::Block(..) => {
                let before = self.state.clone();
                match self.nested(b, |pass, b| pass.compound(b, statement)) {
                    Some(block) => block.into_iter().for_each(|statement| b.push(statement)),
                    None => {
                        self.state = before;
                        self.in_turn(b, statement)?;
                    }
                }
            }
        }
        Some(())
    }

    fn restart(&self) -> Option<LabelId> {
        self.restart.filter(|_| !self.state.has_effects)
    }

    /// Combines a condition over the blocks.
    fn gather(&self, b: &mut Builder, op: BinaryOp, condition: Operand) -> Operand {
        let mut each = Vec::from_iter(self.copies().map(|copy| self.operand(condition, copy)));
        each.dedup();
        each[1..].iter().fold(each[0], |all, &next| b.binary(op, all, next))
    }

    fn compound(&mut self, b: &mut Builder, statement: &Statement) -> Option<()> {
        let (label, body, site) = match *statement {
            Statement::If(condition, ref then, ref otherwise) => {
                return self.branch(b, statement, condition, [then, otherwise]);
            }
            Statement::Loop(label, ref body, site) => (label, body, Some(site)),
            Statement::Block(label, ref body) => (label, body, None),
            _ => unreachable!("it has inner blocks"),
        };
        loop {
            let (before, own) = (self.state.clone(), b.kernel.add_label());
            let (after, again) = Default::default();
            self.targets.insert(label, Destination { label: own, is_loop: site.is_some(), after, again });
            let built = self.nested(b, |pass, b| pass.block(b, body));
            let (Destination { after, again, .. }, built) = (self.targets.remove(&label)?, built?);
            let Some(site) = site else {
                self.state.join(&after);
                b.push(Statement::Block(own, built));
                return Some(());
            };
            self.state.join(&again);
            self.state.join(&before);
            if self.state == before {
                self.state = after;
                b.push(Statement::Loop(own, built, site));
                return Some(());
            }
        }
    }

    fn branch(
        &mut self,
        b: &mut Builder,
        whole: &Statement,
        condition: Operand,
        arms: [&Block; 2],
    ) -> Option<()> {
        let is_common = self.copies().all(|copy| self.operand(condition, copy) == self.operand(condition, 0));
        let (before, mut after) = (self.state.clone(), State::default());
        let mut mixed = Block::new();
        if !is_common {
            let leaves_loop = whole.any(&mut |inner| match inner {
                Statement::Break(label) | Statement::Continue(label) => {
                    self.targets.get(label).is_some_and(|target| target.is_loop)
                }
                _ => false,
            });
            let loads = whole.any(&mut |inner| matches!(inner, Statement::Let(_, Expr::Load(..))));
            // Give up, so that the blocks take the branch in turn, where interleaving cannot work or does not
            // pay. They seldom leave a loop together, and only loads gain from it. Inside a loop, a branch on
            // whether they agree would keep the loads of successive trips apart.
            let in_loop = self.targets.values().any(|target| target.is_loop);
            if leaves_loop || has_barrier(whole) || (in_loop || !loads) && stands_alone(whole) {
                return None;
            }
            mixed = match self.nested(b, |pass, b| pass.in_turn(b, whole)) {
                Some(in_turn) => in_turn,
                None => vec![Statement::Break(self.restart()?)],
            };
            after = mem::replace(&mut self.state, before.clone());
        }
        let [then, otherwise] = arms.map(|arm| {
            let built = self.nested(b, |pass, b| pass.block(b, arm));
            after.join(&mem::replace(&mut self.state, before.clone()));
            built
        });
        let (then, mut otherwise) = (then?, otherwise?);
        if !is_common {
            let any = self.gather(b, BinaryOp::Or, condition);
            otherwise = vec![Statement::If(any, mixed, otherwise)];
        }
        let all = self.gather(b, BinaryOp::And, condition);
        b.push(Statement::If(all, then, otherwise));
        self.state = after;
        Some(())
    }
}
