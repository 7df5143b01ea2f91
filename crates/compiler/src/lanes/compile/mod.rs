//! Flattens the statement tree into instructions.
//!
//! Instructions keep the order of the source, and within a body only `Repeat` jumps backwards. A function lies before
//! its callers. So lanes join again if those at the lowest instruction always run first.

mod arithmetic;
mod builder;
mod control;
mod memory;

use std::mem;
use std::ops::Range;

use rustc_hash::FxHashMap;

use self::arithmetic::Value;
use self::builder::{Builder, Built};
use self::control::Function;
use super::analysis::{Analysis, Position, analyse};
use super::code::{CHUNK, Code, Input, Instruction, Layout, Operation, Register, Report, Sum, Team, Width};
use crate::ir::{
    BinaryOp, Builtin, Expr, Kernel, Operand, Scalar, Scope, SiteId, Space, Statement, ValueId, VariableId,
    link, walk,
};

/// How many statements after a product its sum is looked for.
const FURTHEST_SUM: usize = 6;

pub fn compile(kernel: Kernel, team: Team) -> Code {
    let mut kernel = link(kernel);
    let mut bodies = mem::take(&mut kernel.functions);
    let Kernel { values, variables, labels, body, .. } = &mut kernel;
    let (values, variables, body) = (mem::take(values), mem::take(variables), mem::take(body));
    bodies.push(Kernel { values, variables, labels: *labels, body, ..Kernel::default() });

    let (layout, (analyses, may_pause)) = (memory::layout(&kernel), analyse(&kernel, &bodies, team));
    let (mut b, mut functions, mut start) = (Builder::new(team), Vec::new(), 0);
    for (body, analysis) in bodies.iter().zip(&analyses) {
        start = b.label();
        let (values, variables) = (vec![None; body.values.len()], vec![None; body.variables.len()]);
        let (kernel, layout, b, functions, jumps) =
            (&kernel, &layout, &mut b, &mut functions, FxHashMap::default());
        Compiler {
            kernel,
            layout,
            team,
            may_pause,
            b,
            functions,
            body,
            analysis,
            values,
            variables,
            jumps,
            since: 0,
        }
        .run();
    }
    let Built { inputs, prologue, instructions, register_bytes } = b.finish();
    Code { kernel, team, inputs, prologue, instructions, start, register_bytes, layout }
}

/// Compiles the kernel's own body, or that of a function.
struct Compiler<'a> {
    /// It has the regions and the sites of all bodies.
    kernel: &'a Kernel,
    layout: &'a Layout,
    team: Team,
    may_pause: bool,
    b: &'a mut Builder,
    functions: &'a mut Vec<Function>,
    body: &'a Kernel,
    analysis: &'a Analysis<'a>,
    values: Vec<Option<Value>>,
    variables: Vec<Option<Register>>,
    /// By the `Break` or the `Continue` that they stand for, the jumps whose target has yet to be filled in.
    jumps: FxHashMap<control::Exit, Vec<usize>>,
    /// The builder's time at the start of the latest `Let`.
    since: usize,
}

impl Compiler<'_> {
    fn block(&mut self, mut positions: Range<Position>) {
        while !positions.is_empty() {
            if !self.is_merged_product(positions.clone()) {
                self.statement(positions.start);
            }
            positions.start = self.analysis.outline.nodes[positions.start].end;
        }
    }

    fn statement(&mut self, position: Position) {
        match *self.analysis.outline.nodes[position].statement {
            Statement::Let(value, ref expr) => {
                self.since = self.b.time();
                let result = self.expr(value, expr);
                self.define(value, result);
            }
            Statement::Set(variable, operand) => self.set(position, variable, operand),
            Statement::Store(ref address, value, _) => self.store(address, value),
            Statement::Check { holds, ref arguments, site } => {
                let (holds, report) = (self.register(holds), self.report(site, arguments));
                self.b.mention(holds);
                self.b.emit(Instruction::Check { holds, report });
            }
            Statement::Print { ref arguments, site } => {
                let report = self.report(site, arguments);
                self.b.emit(Instruction::Print(report));
            }
            Statement::Barrier(scope, _) => self.meet(scope),
            Statement::Fence(_) => _ = self.b.emit(Instruction::Fence),
            _ => self.control(position),
        }
    }

    fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(constant) => self.b.constant(constant).into(),
            Operand::Value(value) => {
                self.values[value.0 as usize].expect("a value is defined before its use")
            }
        }
    }

    fn register(&mut self, operand: Operand) -> Register {
        let value = self.operand(operand);
        self.b.whole(value)
    }

    fn report(&mut self, site: SiteId, arguments: &[Operand]) -> Report {
        let arguments =
            Vec::from_iter(arguments.iter().map(|&it| (self.register(it), self.body.type_of(it))));
        arguments.iter().for_each(|&(register, _)| _ = self.b.mention(register));
        Report { site, arguments }
    }

    fn define(&mut self, value: ValueId, mut result: Value) {
        if self.analysis.is_exposed(value) {
            let source = self.b.whole(result);
            let own = self.b.dedicated(source.width, false);
            self.b.assign(own, source, true);
            result = own.into();
        }
        self.values[value.0 as usize] = Some(result);
    }

    fn variable(&mut self, variable: VariableId) -> Register {
        let (analysis, width) = (self.analysis, Width::of(self.body[variable]));
        *self.variables[variable.0 as usize].get_or_insert_with(|| {
            match analysis.is_exposed_variable(variable) {
                true => self.b.dedicated(width, false),
                false => self.b.variable(width, analysis.is_uniform(variable)),
            }
        })
    }

    fn set(&mut self, position: Position, variable: VariableId, operand: Operand) {
        let before = self.b.time();
        let (source, target) = (self.register(operand), self.variable(variable));
        assert!(source.is_uniform() || !target.is_uniform(), "the analysis has missed a varying value");
        let ends_here = matches!(operand, Operand::Value(value) if {
            let life = self.analysis.outline.values[value.0 as usize];
            (life.first + 1, life.last) == (position, position) && self.since < before && !self.analysis.is_exposed(value)
        });
        let is_fresh = ends_here || self.b.time() > before;
        let spares_inactive_lanes = self.analysis.spares_inactive_lanes(position, variable);
        if spares_inactive_lanes || !is_fresh || !self.b.redirect(source, target) {
            self.b.assign(target, source, spares_inactive_lanes);
        }
    }

    fn meet(&mut self, scope: Scope) {
        self.b.emit(Instruction::Meet { scope, may_pause: self.may_pause });
        if self.may_pause {
            self.b.label();
        }
    }

    /// Whether the first statement is a float product that only one of the next few uses, in a sum. That then makes one
    /// operation of both.
    fn is_merged_product(&self, positions: Range<Position>) -> bool {
        let outline = &self.analysis.outline;
        let &Statement::Let(product, Expr::Binary(BinaryOp::Mul, a, b)) =
            outline.nodes[positions.start].statement
        else {
            return false;
        };
        // A product of uniform or fixed factors is cheaper by itself.
        let varies = |it: Operand| matches!(it, Operand::Value(it) if self.values[it.0 as usize].and_then(|it| it.varying).is_some_and(|it| !it.is_fixed));
        let following = positions.skip(1).take(FURTHEST_SUM).map(|it| outline.nodes[it].statement);
        let mut harmless = following
            .take_while(|it| matches!(it, Statement::Let(_, expr) if !matches!(expr, Expr::Warp(..))));
        let own = Operand::Value(product);
        self.body[product].is_float()
            && outline.uses[product.0 as usize] == 1
            && (varies(a) || varies(b))
            && harmless.any(|it| matches!(*it, Statement::Let(_, Expr::Binary(BinaryOp::Add | BinaryOp::Sub, x, y)) if x == own || y == own))
    }

    /// The factors of an operand, if it is such a product.
    fn factors(&self, operand: Operand) -> Option<[Operand; 2]> {
        let Operand::Value(value) = operand else { return None };
        match *self.analysis.outline.nodes[self.analysis.outline.values[value.0 as usize].first].statement {
            Statement::Let(_, Expr::Binary(BinaryOp::Mul, a, b))
                if self.values[value.0 as usize].is_none() =>
            {
                Some([a, b])
            }
            _ => None,
        }
    }

    fn sum_with_product(&mut self, op: BinaryOp, ty: Scalar, x: Operand, y: Operand) -> Option<Value> {
        let width = Width::of(ty);
        let (is_first, [a, b], other) = match (self.factors(x), self.factors(y)) {
            (Some(factors), Some(others)) => {
                (true, factors, self.plain(Operation::Binary(BinaryOp::Mul, ty), width, &others))
            }
            (Some(factors), None) => (true, factors, self.operand(y)),
            (None, factors) => (false, factors?, self.operand(x)),
        };
        let sum = match op {
            BinaryOp::Add => Sum::Plus,
            _ if is_first => Sum::Minus,
            _ => Sum::TakenFrom,
        };
        let operands = [self.register(a), self.register(b), self.b.whole(other)];
        Some(self.b.compute(Operation::Product(sum, ty), width, &operands).into())
    }

    fn expr(&mut self, value: ValueId, expr: &Expr) -> Value {
        let (ty, body) = (self.body[value], self.body);
        let width = Width::of(ty);
        match *expr {
            Expr::Unary(op, a) => {
                let operand = self.operand(a);
                self.b.unary(op, body.type_of(a), operand)
            }
            Expr::Binary(op, a, b) if let Some(sum) = self.sum_with_product(op, ty, a, b) => sum,
            Expr::Binary(op, a, b) => {
                let operands = [a, b].map(|it| self.operand(it));
                self.b.binary(op, ty, operands[0], operands[1], b.constant())
            }
            Expr::Compare(op, a, b) => {
                let operands = [a, b].map(|it| self.operand(it));
                self.b.compare(op, body.type_of(a), operands[0], operands[1])
            }
            Expr::Select(condition, a, b) => {
                let operands = [condition, a, b].map(|it| self.operand(it));
                self.b.select(operands)
            }
            Expr::Cast(a) | Expr::Bitcast(a) => {
                let (operand, convert) = (
                    self.operand(a),
                    if matches!(expr, Expr::Cast(_)) { Builder::cast } else { Builder::bitcast },
                );
                convert(self.b, operand, body.type_of(a), ty)
            }
            Expr::Fma(a, b, c) => self.plain(Operation::Fma(ty), width, &[a, b, c]),
            Expr::Math(function, ref operands) => self.plain(Operation::Math(function, ty), width, operands),
            Expr::Builtin(Builtin::WarpSize) => self.b.constant((CHUNK as u32).into()).into(),
            Expr::Builtin(builtin) => self.b.input(Input::Builtin(builtin), width).into(),
            Expr::Length(region) => {
                let Space::Buffer(number) = self.kernel[region].space else {
                    unreachable!("only a buffer has a length")
                };
                let (parameter, _) =
                    self.kernel.signature.buffers().nth(number as usize).expect("a buffer is a parameter");
                self.b.input(Input::Argument(Scalar::U64, parameter.offset), width).into()
            }
            Expr::Get(variable) => {
                let register = self.variable(variable);
                if self.analysis.outlasts(variable, value) {
                    self.b.mention(register).into()
                } else {
                    self.copy(register)
                }
            }
            Expr::Load(ref address, _) if walk::reads_argument(self.kernel, expr) => {
                self.b.input(Input::Argument(ty, address.offset), width).into()
            }
            Expr::Load(ref address, _) => self.load(address, ty),
            Expr::Atomic(op, ref address, ref operands, _) => self.atomic(op, address, operands, ty),
            Expr::Warp(op, ref operands, _) => {
                self.meet(Scope::Warp);
                let operands = Vec::from_iter(operands.iter().map(|&it| self.register(it)));
                self.b.perform(Operation::Warp(op), width, false, &operands).into()
            }
            Expr::AllAttend(_) => self.b.constant(false.into()).into(),
            Expr::Uniform(_, operand) => self.operand(operand),
            Expr::Parameter(place) => {
                self.frame().expect("a function has parameters").parameters[place as usize].into()
            }
            Expr::Returned(function, place) => {
                self.copy(self.functions[function.0 as usize].results[place as usize])
            }
        }
    }

    fn plain(&mut self, operation: Operation, width: Width, operands: &[Operand]) -> Value {
        let operands = Vec::from_iter(operands.iter().map(|&it| self.register(it)));
        self.b.compute(operation, width, &operands).into()
    }

    fn copy(&mut self, source: Register) -> Value {
        self.b.perform(Operation::Copy, source.width, source.is_uniform(), &[source]).into()
    }
}
