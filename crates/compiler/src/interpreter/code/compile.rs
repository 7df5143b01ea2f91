//! Flattens the statement tree into instructions.
//!
//! Instructions keep the order of the source, and within a body only `Repeat` jumps backwards. So divergent lanes
//! reconverge if those at the lowest instruction always run first.

use std::collections::HashMap;
use std::mem;

use super::calls::Frame;
use super::layout::Survey;
use super::marks::{self, Marks};
use super::{
    Access, AccessKind, Code, Exchange, Function, Input, Instruction, Iteration, Meeting, Place,
    RegionSource, Register, Repeat, arithmetic,
};
use crate::ir::{
    Address, Expr, Kernel, LabelId, Location, Operand, Scalar, Scope, SiteId, Space, Statement, ValueId,
    VariableId, link, walk,
};
use crate::registers::Registers;

pub fn compile(kernel: Kernel) -> Code {
    let mut kernel = link(kernel);
    let functions = mem::take(&mut kernel.functions);
    let body = mem::take(&mut kernel.body);
    let mut registers = Registers::default();
    let last_call = registers.input();
    let mut compiler = Compiler {
        kernel: &kernel,
        current: &kernel,
        frames: Vec::new(),
        instructions: Vec::new(),
        marks: Marks::new(registers.input()),
        registers,
        survey: Survey::new(&kernel),
        inputs: HashMap::new(),
        values: Vec::new(),
        variables: Vec::new(),
        breaks: HashMap::new(),
        continues: HashMap::new(),
        loops: Vec::new(),
        lines: Vec::new(),
        line_numbers: HashMap::new(),
    };
    let skip_functions = (!functions.is_empty()).then(|| compiler.emit(Instruction::Jump(0)));
    functions.iter().for_each(|function| compiler.function(function));
    compiler.land(skip_functions);
    let start = compiler.here();
    if walk::widest_barrier(&body).is_some() {
        compiler.mark();
    }
    compiler.body(&kernel, &body);
    let Compiler { instructions, registers, survey, inputs, lines, marks, .. } = compiler;
    let (rows, row_count) = registers.allocate();
    Code {
        has_fence: instructions.iter().any(|instruction| matches!(instruction, Instruction::Fence)),
        inputs: inputs.into_iter().map(|(input, register)| (register, input)).collect(),
        layout: survey.finish(&kernel),
        kernel,
        instructions,
        rows,
        row_count,
        lines,
        marks: marks.places,
        last_mark: marks.last,
        start,
        last_call,
    }
}

pub(super) struct Compiler<'a> {
    /// It has the regions and the sites of all bodies.
    pub kernel: &'a Kernel,
    /// The kernel or the function that is being compiled.
    pub current: &'a Kernel,
    pub frames: Vec<Frame>,
    instructions: Vec<Instruction>,
    pub registers: Registers,
    pub marks: Marks,
    pub survey: Survey,
    inputs: HashMap<Input, Register>,
    values: Vec<Option<Register>>,
    variables: Vec<Option<Register>>,
    /// By label, the forward jumps whose target has yet to be patched in.
    breaks: HashMap<LabelId, Vec<usize>>,
    continues: HashMap<LabelId, Vec<usize>>,
    /// The enclosing loops that hold a barrier or a warp operation.
    loops: Vec<Iteration>,
    lines: Vec<Location>,
    line_numbers: HashMap<Location, u16>,
}

impl<'a> Compiler<'a> {
    pub fn body(&mut self, owner: &'a Kernel, body: &[Statement]) {
        self.current = owner;
        (self.values, self.variables) = (vec![None; owner.values.len()], vec![None; owner.variables.len()]);
        self.block(body);
        self.statement(&Statement::Return);
    }

    pub fn here(&self) -> usize {
        self.instructions.len()
    }

    pub fn place(&self) -> Place {
        Place { loops: self.loops.clone(), at: self.here() }
    }

    pub fn emit(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.here() - 1
    }

    /// Patches jumps to target the next instruction.
    fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let here = self.here();
        for jump in jumps {
            if let Instruction::Jump(target) | Instruction::JumpUnless(_, target) =
                &mut self.instructions[jump]
            {
                *target = here;
            }
        }
    }

    pub fn input(&mut self, input: Input) -> Register {
        *self.inputs.entry(input).or_insert_with(|| self.registers.input())
    }

    fn zero(&mut self) -> Register {
        self.input(Input::Constant(0))
    }

    fn fresh(&mut self) -> Register {
        self.registers.value(self.here())
    }

    fn mention(&mut self, register: Register) -> Register {
        self.registers.mention(register, self.here())
    }

    /// The register from which the next instruction reads an operand.
    pub fn operand(&mut self, operand: Operand) -> Register {
        match operand {
            Operand::Constant(constant) => self.input(Input::Constant(constant.bits)),
            Operand::Value(value) => {
                let register = self.values[value.0 as usize].expect("a value is defined before its use");
                self.mention(register)
            }
        }
    }

    fn operands<const N: usize>(&mut self, operands: &[Operand]) -> [Register; N] {
        std::array::from_fn(|i| self.operand(operands.get(i).copied().unwrap_or(0_u32.into())))
    }

    fn variable(&mut self, variable: VariableId) -> Register {
        let here = self.here();
        let register =
            *self.variables[variable.0 as usize].get_or_insert_with(|| self.registers.variable(here));
        self.mention(register)
    }

    fn compute(&mut self, function: Function, operands: [Register; 3]) -> Register {
        let result = self.fresh();
        self.emit(Instruction::Compute { function, result, operands });
        result
    }

    fn block(&mut self, block: &[Statement]) {
        let mut is_mark_due = walk::widest_barrier(block).is_some();
        let has_barrier = is_mark_due;
        for statement in block {
            if is_mark_due && marks::is_visible(statement, self.kernel) {
                self.mark();
                is_mark_due = false;
            }
            self.statement(statement);
            is_mark_due |= has_barrier && statement.blocks().any(|it| walk::widest_barrier(it).is_some());
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Let(value, ref expr) => self.values[value.0 as usize] = Some(self.expr(value, expr)),
            Statement::Set(variable, operand) => {
                let (result, operands) = (self.variable(variable), self.operands(&[operand]));
                self.emit(Instruction::Compute { function: arithmetic::copy(), result, operands });
            }
            Statement::Store(ref address, value, site) => {
                self.access(AccessKind::Store, self.current.type_of(value), address, &[value], site);
            }
            Statement::If(condition, ref then, ref otherwise) => {
                let condition = self.operand(condition);
                let mut skip_first = self.emit(Instruction::JumpUnless(condition, 0));
                let (mut first, mut second) = (then, otherwise);
                if !otherwise.is_empty() && walk::widest_barrier(otherwise) < walk::widest_barrier(then) {
                    let to_otherwise = mem::replace(&mut skip_first, self.emit(Instruction::Jump(0)));
                    self.land([to_otherwise]);
                    (first, second) = (otherwise, then);
                }
                self.block(first);
                let skip_second = (!second.is_empty()).then(|| self.emit(Instruction::Jump(0)));
                self.land([skip_first]);
                self.block(second);
                self.land(skip_second);
            }
            Statement::Loop(label, ref body, site) => self.repeat(label, body, site),
            Statement::Block(label, ref body) => {
                self.block(body);
                let breaks = self.breaks.remove(&label);
                self.land(breaks.into_iter().flatten());
            }
            Statement::Break(label) => {
                let jump = self.emit(Instruction::Jump(0));
                self.breaks.entry(label).or_default().push(jump);
            }
            Statement::Continue(label) => {
                let jump = self.emit(Instruction::Jump(0));
                self.continues.entry(label).or_default().push(jump);
            }
            Statement::Return => {
                self.emit(self.frame().map_or(Instruction::Return, |it| Instruction::Resume(it.link)));
            }
            Statement::Call(ref call) => self.call(call),
            Statement::SetResult(place, operand) => {
                let value = self.operand(operand);
                self.copy(value, self.frame().expect("a function has results").results[place as usize]);
            }
            Statement::Check { holds, ref arguments, site } => {
                let holds = self.operand(holds);
                let arguments = arguments.iter().map(|&argument| self.operand(argument)).collect();
                self.emit(Instruction::Check { holds, arguments, site });
            }
            Statement::Print { ref arguments, site } => {
                let arguments = arguments.iter().map(|&argument| self.operand(argument)).collect();
                self.emit(Instruction::Print { arguments, site });
            }
            Statement::Barrier(scope, site) => self.meet(scope, None, site),
            Statement::Fence(_) => _ = self.emit(Instruction::Fence),
        }
    }

    fn repeat(&mut self, label: LabelId, body: &[Statement], site: SiteId) {
        let is_atomic = |statement: &Statement| match statement {
            Statement::Call(call) => call.effects.has_atomics,
            _ => matches!(statement, Statement::Let(_, Expr::Atomic(..))),
        };
        let yields = body.iter().any(|statement| statement.any(&mut { is_atomic }));
        let counter = body.iter().any(walk::has_meeting).then(|| {
            let zero = self.zero();
            self.compute(arithmetic::copy(), [zero; 3])
        });
        let (start, outer_loops) = (self.here(), self.loops.len());
        self.loops.extend(counter.map(|counter| Iteration { start, counter }));
        self.registers.enter_loop(start);
        self.block(body);
        let continues = self.continues.remove(&label);
        self.land(continues.into_iter().flatten());
        let counter = counter.map(|counter| self.mention(counter));
        // `Repeat` has already incremented the counter, so `at: 0` sorts the lane before everything in the
        // new iteration.
        let place = Place { at: if counter.is_some() { 0 } else { start }, ..self.place() };
        let end = self.emit(Instruction::Repeat(Repeat { start, counter, yields, place, site }));
        self.registers.leave_loop(end);
        self.loops.truncate(outer_loops);
        let breaks = self.breaks.remove(&label);
        self.land(breaks.into_iter().flatten());
    }

    fn meet(&mut self, scope: Scope, exchange: Option<Exchange>, site: SiteId) {
        self.emit(Instruction::Meet(Meeting { scope, exchange, place: self.place(), site }));
    }

    fn expr(&mut self, value: ValueId, expr: &Expr) -> Register {
        let ty = self.current[value];
        match *expr {
            Expr::Builtin(builtin) => self.input(Input::Builtin(builtin)),
            Expr::AllAttend(_) => self.zero(),
            Expr::Uniform(_, operand) => self.operand(operand),
            Expr::Length(region) => self.input(Input::Length(region)),
            Expr::Parameter(place) => {
                self.frame().expect("a function has parameters").parameters[place as usize]
            }
            Expr::Returned(function, place) => self
                .compute(arithmetic::copy(), [self.frames[function.0 as usize].results[place as usize]; 3]),
            Expr::Get(variable) => {
                let variable = self.variable(variable);
                self.compute(arithmetic::copy(), [variable; 3])
            }
            Expr::Load(ref address, _) if self.is_argument(address, ty) => {
                self.input(Input::Argument(ty, address.offset))
            }
            Expr::Load(ref address, site) => self.access(AccessKind::Load, ty, address, &[], site),
            Expr::Atomic(op, ref address, ref operands, site) => {
                self.access(AccessKind::Atomic(op), ty, address, operands, site)
            }
            Expr::Warp(op, ref operands, site) => {
                let (result, operands) = (self.fresh(), self.operands(operands));
                self.meet(Scope::Warp, Some(Exchange { op, result, operands }), site);
                result
            }
            _ => {
                let (function, operands) =
                    arithmetic::of(expr, ty, self.current).expect("the rest is arithmetic");
                let operands = self.operands(&operands);
                self.compute(function, operands)
            }
        }
    }

    fn is_argument(&self, address: &Address, ty: Scalar) -> bool {
        let region = address.known_region().and_then(|region| self.kernel.regions.get(region.0 as usize));
        region.is_some_and(|region| region.space == Space::Arguments)
            && address.terms.is_empty()
            && address.offset.saturating_add(ty.size()) <= self.kernel.signature.size()
    }

    fn access(
        &mut self,
        kind: AccessKind,
        ty: Scalar,
        address: &Address,
        operands: &[Operand],
        site: SiteId,
    ) -> Register {
        let (index, stride) = match address.terms[..] {
            [term] => (self.operand(term.index), term.stride),
            _ => {
                let mut sum = self.zero();
                for term in &address.terms {
                    let operands = [self.operand(term.index), self.mention(sum), sum];
                    sum = self.compute(arithmetic::scale_and_add(term.stride), operands);
                }
                (self.mention(sum), 1)
            }
        };
        let lender = address.known_region().and_then(|region| self.lender(region));
        let region = match address.known_region() {
            _ if let Some(lender) = lender => RegionSource::Chosen(lender),
            Some(region) => RegionSource::Known(region),
            None => RegionSource::Chosen(self.operand(address.region)),
        };
        let operands = self.operands(operands);
        let value = if kind == AccessKind::Store { operands[0] } else { self.fresh() };
        let line = self.line(self.kernel[site].location);
        let access =
            Access { kind, ty, region, index, stride, offset: address.offset, value, operands, site, line };
        if lender.is_none() {
            self.survey.add(&access);
        }
        self.emit(Instruction::Access(access));
        value
    }

    fn line(&mut self, location: Location) -> u16 {
        *self.line_numbers.entry(location).or_insert_with(|| {
            self.lines.push(location);
            u16::try_from(self.lines.len() - 1).unwrap_or(u16::MAX)
        })
    }
}
