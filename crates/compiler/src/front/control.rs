//! Branches, loops and the ways out of them.

use super::state::{Expander, Flow, Stop};
use super::value::{Memory, Value};
use crate::ir::{
    self, BinaryOp, Block, CompareOp, LabelId, LoopNotes, Operand, Space, Statement, UnaryOp, Unrolling,
    VariableId,
};
use crate::syntax::{Arm, Expr, Label};

/// A short `else if` chain stays nested, where it can become selects.
const MOST_NESTED_BRANCHES: usize = 8;

/// A loop or a block that is being expanded.
pub(super) struct Exit {
    /// The source's label, with the depth of the call that it belongs to.
    source: Option<(usize, Label)>,
    label: LabelId,
    result: Merge,
    is_loop: bool,
    notes: LoopNotes,
    /// Counts a loop's iterations, if anything inside has asked.
    iteration: Option<VariableId>,
    /// For a `for` that is a block around a generator's loops: the block that `continue` leaves.
    pub trip: Option<ExitId>,
}

/// A place in the stack of [`Exit`]s.
pub(super) type ExitId = usize;

/// Where the paths that meet leave their value. Empty until one gets there.
#[derive(Default)]
struct Merge(Option<Memory>);

/// `None` if control does not get past it.
fn reached<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Stop::Diverged) => Ok(None),
        other => other.map(Some),
    }
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::And(a, b) => has_let(a) || has_let(b),
        other => matches!(other, Expr::Let(..)),
    }
}

impl Expander {
    /// What `build` appends, as a block of its own, and its result unless control never gets past it.
    pub fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(Block, Option<T>)> {
        let outer = self.ir.open();
        let result = reached(build(self));
        let block = self.ir.close(outer);
        Ok((block, result?))
    }

    pub fn append(&mut self, block: Block) {
        block.into_iter().for_each(|statement| self.ir.push(statement));
    }

    fn arrive(&mut self, merge: &mut Merge, value: Value) -> Flow<()> {
        if merge.0.is_none() {
            merge.0 = Some(self.allocate("result", Space::Local, self.type_of(&value)));
        }
        merge.0.as_ref().map_or(Ok(()), |memory| self.store(memory, value))
    }

    fn merged(&mut self, merge: Merge) -> Flow<Value> {
        self.load(&merge.0.ok_or(Stop::Diverged)?)
    }

    /// A constant condition expands one side only.
    pub fn branch(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Flow<Value>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(condition) = condition.constant() {
            return if condition.bits != 0 { then(self) } else { otherwise(self) };
        }
        self.count_branch();
        let mut merge = Merge::default();
        let (then, _) = self.nested(|this| then(this).and_then(|value| this.arrive(&mut merge, value)))?;
        let (otherwise, _) =
            self.nested(|this| otherwise(this).and_then(|value| this.arrive(&mut merge, value)))?;
        self.ir.push(Statement::If(condition, then, otherwise));
        self.merged(merge)
    }

    /// `first && second`, or `first || second` if `decisive` is true.
    pub fn short_circuit(
        &mut self,
        first: Operand,
        decisive: bool,
        second: impl FnOnce(&mut Self) -> Flow<Operand>,
    ) -> Flow<Operand> {
        if let Some(known) = first.constant() {
            return if (known.bits != 0) == decisive { Ok(first) } else { second(self) };
        }
        let (mut block, second) = self.nested(second)?;
        let is_harmless = |statement: &Statement| match statement {
            Statement::Let(_, ir::Expr::Load(address, _)) => {
                let space = address.known_region().map(|region| &self.ir.kernel[region].space);
                address.terms.is_empty() && matches!(space, Some(Space::Local | Space::Arguments))
            }
            Statement::Let(_, expr) => expr.is_pure(),
            _ => false,
        };
        if let Some(second) = second.filter(|_| block.len() <= 8 && block.iter().all(is_harmless)) {
            self.append(block);
            return Ok(self.ir.binary(if decisive { BinaryOp::Or } else { BinaryOp::And }, first, second));
        }
        let result = self.ir.kernel.add_variable(ir::Scalar::Bool);
        block.extend(second.map(|second| Statement::Set(result, second)));
        let decided = vec![Statement::Set(result, decisive.into())];
        let (then, otherwise) = if decisive { (decided, block) } else { (block, decided) };
        self.ir.push(Statement::If(first, then, otherwise));
        Ok(self.ir.get(result))
    }

    pub fn condition(&mut self, expr: &'static Expr) -> Flow<Operand> {
        match expr {
            Expr::And(a, b) | Expr::Or(a, b) => {
                let first = self.condition(a)?;
                self.short_circuit(first, matches!(expr, Expr::Or(..)), |this| this.condition(b))
            }
            Expr::Let(..) => self.refuse("`let` is only a condition in `if`, `while` and guards"),
            _ => self.value(expr).and_then(|value| self.scalar(value)),
        }
    }

    /// Leaves `exit` unless the condition holds. What its `let`s bind stays in view.
    fn require(&mut self, condition: &'static Expr, exit: ExitId) -> Flow<()> {
        match condition {
            Expr::And(a, b) => self.require(a, exit).and_then(|()| self.require(b, exit)),
            Expr::Let(pattern, value) => {
                let place = self.scrutinee(value)?;
                let matches = self.test(pattern, &place)?;
                self.leave_unless(matches, exit)?;
                self.bind(pattern, place)
            }
            _ => self.condition(condition).and_then(|holds| self.leave_unless(holds, exit)),
        }
    }

    pub fn leave_unless(&mut self, holds: Operand, exit: ExitId) -> Flow<()> {
        self.branch(holds, |_| Ok(Value::unit()), |this| this.leave(exit, Value::unit())).map(drop)
    }

    pub fn if_else(
        &mut self,
        condition: &'static Expr,
        then: &'static Expr,
        otherwise: Option<&'static Expr>,
    ) -> Flow<Value> {
        let rest =
            |branch: &&'static Expr| if let Expr::If { otherwise, .. } = branch { *otherwise } else { None };
        if std::iter::successors(otherwise, rest).nth(MOST_NESTED_BRANCHES).is_some() {
            return self.else_if_chain(condition, then, otherwise);
        }
        if !has_let(condition) {
            let condition = self.condition(condition)?;
            return self.branch(condition, |this| this.value(then), |this| this.value_or_unit(otherwise));
        }
        if let Expr::Let(pattern, value) = condition {
            let place = self.scrutinee(value)?;
            let matches = self.test(pattern, &place)?;
            let then = |this: &mut Self| this.bind(pattern, place).and_then(|()| this.value(then));
            return self.branch(matches, then, |this| this.value_or_unit(otherwise));
        }
        self.else_if_chain(condition, then, otherwise)
    }

    /// Like the arms of a `match`, each branch leaves one block with its value, so the chain does not nest.
    fn else_if_chain(
        &mut self,
        mut condition: &'static Expr,
        mut then: &'static Expr,
        mut otherwise: Option<&'static Expr>,
    ) -> Flow<Value> {
        self.labelled(None, |this, end| {
            loop {
                this.attempt(end, |this, next| {
                    this.require(condition, next).and_then(|()| this.value(then))
                })?;
                let Some(Expr::If { condition: next, then: value, otherwise: rest }) = otherwise else {
                    return this.value_or_unit(otherwise);
                };
                (condition, then, otherwise) = (next, value, *rest);
            }
        })
    }

    /// Leaves `end` with the value of `body`, unless that gives up through the exit that it is handed.
    fn attempt(&mut self, end: ExitId, body: impl FnOnce(&mut Self, ExitId) -> Flow<Value>) -> Flow<()> {
        self.labelled(None, |this, next| body(this, next).and_then(|value| this.leave(end, value))).map(drop)
    }

    pub fn match_arms(&mut self, scrutinee: &'static Expr, arms: &'static [Arm]) -> Flow<Value> {
        let place = self.scrutinee(scrutinee)?;
        let Some((last, arms)) = arms.split_last() else { return Err(Stop::Diverged) };
        self.labelled(None, |this, end| {
            for arm in arms {
                this.attempt(end, |this, next| {
                    let matches = this.test(&arm.pattern, &place)?;
                    this.leave_unless(matches, next)?;
                    this.bind(&arm.pattern, place.clone())?;
                    arm.guard.iter().try_for_each(|guard| this.require(guard, next))?;
                    this.value(&arm.body)
                })?;
            }
            // rustc has shown that the arms are exhaustive.
            this.bind(&last.pattern, place)?;
            this.value(&last.body)
        })
    }

    fn enter_exit(&mut self, source: Option<Label>) -> ExitId {
        let source = source.map(|label| (self.frames.len(), label));
        let label = self.ir.kernel.add_label();
        self.exits.push(Exit {
            source,
            label,
            result: Merge::default(),
            is_loop: false,
            notes: LoopNotes::default(),
            iteration: None,
            trip: None,
        });
        self.exits.len() - 1
    }

    /// A block that can be left early. If nothing does so, it leaves no trace in the IR.
    pub fn labelled(
        &mut self,
        source: Option<Label>,
        body: impl FnOnce(&mut Self, ExitId) -> Flow<Value>,
    ) -> Flow<Value> {
        let id = self.enter_exit(source);
        let (block, value) = self.nested(|this| {
            let value = body(this, id)?;
            if this.exits[id].result.0.is_some() { this.leave(id, value) } else { Ok(value) }
        })?;
        let exit = self.exits.remove(id);
        if exit.result.0.is_none() {
            self.append(block);
            return value.ok_or(Stop::Diverged);
        }
        self.ir.push(Statement::Block(exit.label, block));
        self.merged(exit.result)
    }

    pub fn repeatedly(
        &mut self,
        source: Option<Label>,
        body: impl FnOnce(&mut Self, ExitId) -> Flow<()>,
    ) -> Flow<Value> {
        let (id, mut site) = (self.enter_exit(source), self.site());
        self.exits[id].is_loop = true;
        let (mut block, _) = self.in_loop(|this| this.nested(|this| body(this, id)))?;
        let exit = self.exits.remove(id);
        if let Some(iteration) = exit.iteration {
            self.ir.push(Statement::Set(iteration, 0_u32.into()));
            let count = self.ir.nested(|ir| {
                let earlier = ir.get(iteration);
                let current = ir.binary(BinaryOp::Add, earlier, 1_u32.into());
                ir.push(Statement::Set(iteration, current));
            });
            block.splice(..0, count);
        }
        if exit.notes != LoopNotes::default() {
            site = self.ir.kernel.with_loop_notes(site, exit.notes);
        }
        self.ir.push(Statement::Loop(exit.label, block, site));
        self.merged(exit.result)
    }

    pub fn note_if_endless(&mut self, exit: ExitId, may_be_endless: bool) {
        self.exits[exit].notes.may_be_endless = may_be_endless;
    }

    /// Marks the loops that the source's loop has become. There are several for a `flatten` or a `chain`.
    pub fn ask_to_unroll(&mut self, label: Label, copies: Option<u64>) {
        let first = self.exit_of(label);
        let unrolling = match copies {
            None => Unrolling::Fully,
            Some(1) => Unrolling::Never,
            Some(copies) => Unrolling::By(copies as u32),
        };
        self.exits[first..].iter_mut().for_each(|exit| exit.notes.unrolling = Some(unrolling));
    }

    pub fn keep_loop(&mut self, exit: ExitId) {
        self.exits[exit].notes.unrolling = Some(Unrolling::Never);
    }

    /// `for i in 0..count`, in `U64`.
    pub fn count_up(
        &mut self,
        count: Operand,
        body: &mut dyn FnMut(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        self.progression(None, (0_u64.into(), count), None, &mut |this, i, _| body(this, i))
    }

    /// `for i in (start..end).step_by(step)`, where `step` has the unsigned type of the ends.
    pub fn progression(
        &mut self,
        source: Option<Label>,
        ends: (Operand, Operand),
        step: Option<Operand>,
        body: &mut dyn FnMut(&mut Self, Operand, ExitId) -> Flow<()>,
    ) -> Flow<()> {
        self.progression_with_ending(source, ends, step, Block::new(), body)
    }

    /// The same, where `ending` runs last unless the body leaves the loop.
    pub fn progression_with_ending(
        &mut self,
        source: Option<Label>,
        (start, end): (Operand, Operand),
        step: Option<Operand>,
        ending: Block,
        body: &mut dyn FnMut(&mut Self, Operand, ExitId) -> Flow<()>,
    ) -> Flow<()> {
        let ty = self.ir.type_of(start);
        let counter = self.ir.kernel.add_variable(ty);
        self.ir.push(Statement::Set(counter, start));
        let iteration = |this: &mut Self, exit| {
            let i = this.ir.get(counter);
            let goes_on = this.ir.compare(CompareOp::Lt, i, end);
            let finish = |this: &mut Self| {
                this.append(ending);
                this.leave(exit, Value::unit())
            };
            this.branch(goes_on, |_| Ok(Value::unit()), finish)?;
            let step = step.map_or(ir::Constant::new(ty, 1).into(), |step| {
                // Stopping at the end keeps the counter from wrapping.
                let left = this.ir.binary(BinaryOp::Sub, end, i);
                let left = this.ir.cast(left, ty.unsigned());
                let step = this.ir.binary(BinaryOp::Min, step, left);
                this.ir.cast(step, ty)
            });
            let next = this.ir.binary(BinaryOp::Add, i, step);
            this.ir.push(Statement::Set(counter, next));
            body(this, i, exit)
        };
        self.repeatedly(source, iteration).map(drop)
    }

    /// Words that are equal for threads at the same statement in the same iteration of each loop,
    /// and that sort in the order in which a warp gets there.
    pub fn moment(&mut self) -> Vec<Operand> {
        let mut words = Vec::new();
        for exit in self.exits.iter_mut().filter(|exit| exit.is_loop) {
            let iteration =
                *exit.iteration.get_or_insert_with(|| self.ir.kernel.add_variable(ir::Scalar::U32));
            words.extend([exit.label.0.into(), self.ir.get(iteration)]);
        }
        words.push(self.ir.kernel.add_label().0.into());
        words
    }

    pub fn open_loops(&self) -> usize {
        self.exits.iter().filter(|exit| exit.is_loop).count()
    }

    pub fn exit_of(&self, label: Label) -> ExitId {
        let source = Some((self.frames.len(), label));
        self.exits.iter().rposition(|exit| exit.source == source).expect("rustc found the label")
    }

    pub fn leave<T>(&mut self, exit: ExitId, value: Value) -> Flow<T> {
        let mut result = std::mem::take(&mut self.exits[exit].result);
        let arrived = self.arrive(&mut result, value);
        self.exits[exit].result = result;
        arrived?;
        self.ir.push(Statement::Break(self.exits[exit].label));
        Err(Stop::Diverged)
    }

    pub fn next_iteration<T>(&mut self, exit: ExitId) -> Flow<T> {
        if let Some(trip) = self.exits[exit].trip {
            return self.leave(trip, Value::unit());
        }
        self.ir.push(Statement::Continue(self.exits[exit].label));
        Err(Stop::Diverged)
    }

    pub fn not(&mut self, condition: Operand) -> Operand {
        self.ir.unary(UnaryOp::Not, condition)
    }
}
