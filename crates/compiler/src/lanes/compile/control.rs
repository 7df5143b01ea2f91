//! Compiles branches, loops, jumps and calls.

use std::ops::Range;

use super::Compiler;
use crate::ir::{Call, Expr, LabelId, Operand, RegionId, Scope, Space, Statement, walk};
use crate::lanes::analysis::Position;
use crate::lanes::code::{Instruction, Register, Width};
use crate::registers::Registers;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exit {
    Break(LabelId),
    Continue(LabelId),
}

impl Exit {
    fn of(statement: &Statement) -> Option<Self> {
        match *statement {
            Statement::Break(label) => Some(Self::Break(label)),
            Statement::Continue(label) => Some(Self::Continue(label)),
            _ => None,
        }
    }
}

/// The registers through which a function and its callers talk.
#[derive(Clone)]
pub struct Function {
    entry: usize,
    link: Register,
    pub parameters: Vec<Register>,
    pub results: Vec<Register>,
    /// For each region that it is lent, if that is a caller's local, the register that says where it starts.
    pub lent: Vec<Option<(RegionId, Register)>>,
}

impl Compiler<'_> {
    pub(super) fn run(&mut self) {
        if let Some(interface) = &self.body.interface {
            let (entry, kernel) = (self.b.label(), self.kernel);
            let mut own = |width| self.b.dedicated(width, false);
            let function = Function {
                entry,
                link: own(Width::Word),
                parameters: interface.parameters.iter().map(|&ty| own(Width::of(ty))).collect(),
                results: interface.results.iter().map(|&ty| own(Width::of(ty))).collect(),
                lent: interface
                    .lent
                    .iter()
                    .map(|&id| (kernel[id].space == Space::Lent).then(|| (id, own(Width::Word))))
                    .collect(),
            };
            self.functions.push(function);
        }
        self.block(self.analysis.outline.arms(0)[0].clone());
        self.leave();
        self.b.each_pool(Registers::end_function);
    }

    /// That of the function which is being compiled.
    pub(super) fn frame(&self) -> Option<&Function> {
        self.functions.last().filter(|_| self.body.interface.is_some())
    }

    fn leave(&mut self) {
        self.b.emit(self.frame().map_or(Instruction::Return, |it| Instruction::Resume(it.link)));
    }

    pub(super) fn control(&mut self, position: Position) {
        let (statement, [inside, second]) =
            (self.analysis.outline.nodes[position].statement, self.analysis.outline.arms(position));
        match *statement {
            Statement::If(condition, ref then, ref otherwise) => {
                self.branch(condition, [(then, inside), (otherwise, second)])
            }
            Statement::Loop(label, ..) => {
                let start = self.b.label();
                self.b.each_pool(Registers::enter_loop);
                self.block(inside);
                self.land(Exit::Continue(label));
                let holds_warps = statement.any(&mut |it| {
                    matches!(it, Statement::Barrier(Scope::Warp, _) | Statement::Let(_, Expr::Warp(..)))
                });
                self.b.each_pool(Registers::leave_loop);
                self.b.emit(Instruction::Repeat {
                    start,
                    holds_warps,
                    may_wait: self.analysis.may_wait(position),
                });
                self.land(Exit::Break(label));
            }
            Statement::Block(label, _) => {
                self.block(inside);
                self.land(Exit::Break(label));
            }
            Statement::Call(ref call) => self.call(call),
            Statement::SetResult(place, operand) => {
                let (value, result) = (
                    self.register(operand),
                    self.frame().expect("a function has results").results[place as usize],
                );
                self.b.assign(result, value, true);
            }
            _ if let Some(exit) = Exit::of(statement) => {
                let jump = self.b.emit(Instruction::Jump(0));
                self.jumps.entry(exit).or_default().push(jump);
            }
            _ => self.leave(),
        }
    }

    fn land(&mut self, exit: Exit) {
        if let Some(jumps) = self.jumps.remove(&exit) {
            self.b.land(jumps);
        }
    }

    fn branch(&mut self, condition: Operand, mut arms: [(&[Statement], Range<Position>); 2]) {
        let only_exit = |arm: &[Statement]| if let [only] = arm { Exit::of(only) } else { None };
        let [(then, _), (otherwise, _)] = arms;
        let is_swapped = only_exit(otherwise).is_none()
            && (then.is_empty()
                || only_exit(then).is_some()
                || !otherwise.is_empty() && walk::widest_barrier(otherwise) < walk::widest_barrier(then));
        if is_swapped {
            arms.reverse();
        }
        let ([(_, first), (statements, second)], condition) = (arms, self.register(condition));
        self.b.mention(condition);
        let mut skip = self.b.emit(Instruction::Branch { condition, jumps_if: is_swapped, target: 0 });
        self.block(first);
        if let Some(exit) = only_exit(statements) {
            return self.jumps.entry(exit).or_default().push(skip);
        }
        if !second.is_empty() {
            let to_second = std::mem::replace(&mut skip, self.b.emit(Instruction::Jump(0)));
            self.b.land([to_second]);
            self.block(second);
        }
        self.b.land([skip]);
    }

    fn call(&mut self, call: &Call) {
        let Function { entry, link, parameters, lent, .. } = self.functions[call.function.0 as usize].clone();
        for (&argument, parameter) in call.arguments.iter().zip(parameters) {
            let argument = self.register(argument);
            self.b.assign(parameter, argument, true);
        }
        for (region, (_, start)) in
            call.known_regions().zip(lent).filter_map(|(region, lent)| Some((region, lent?)))
        {
            let own = self.start_of_local(region);
            self.b.assign(start, own, true);
        }
        self.b.emit(Instruction::Call { entry, link });
        self.b.label();
    }
}
