//! Appends operations and instructions, and gives them registers.
//!
//! An operation on uniform registers is uniform, and one on fixed registers goes to the prologue.

use std::mem;

use rustc_hash::FxHashMap;

use crate::ir::Constant;
use crate::lanes::code::{Access, Input, Instruction, Op, Operation, Register, Team, Width};
use crate::lanes::routines;
use crate::registers::{self, Registers};

type Known = FxHashMap<(Operation, [Register; 3]), Register>;

/// A cache line between two registers keeps those of a large block from competing for the same few sets of the cache.
const GAP: usize = 64;
const MOST_KNOWN: usize = 400;

pub struct Builder {
    team: Team,
    /// One for each width, uniform and varying.
    pools: [Registers; 6],
    /// Counts the operations and instructions, for the pools.
    time: usize,
    inputs: FxHashMap<(Input, Width), Register>,
    prologue: Vec<Op>,
    instructions: Vec<Instruction>,
    /// The operations since the last instruction.
    run: Vec<Op>,
    known_fixed: Known,
    /// The results that every lane which comes here has computed, from operands that have not changed since.
    known: Known,
}

fn pool(register: Register) -> usize {
    2 * register.width as usize + usize::from(register.is_uniform())
}

impl Builder {
    pub fn new(team: Team) -> Self {
        let (pools, inputs, prologue, instructions, run, known_fixed, known) = Default::default();
        Self { team, pools, time: 0, inputs, prologue, instructions, run, known_fixed, known }
    }

    fn register(
        &mut self,
        width: Width,
        is_uniform: bool,
        make: impl FnOnce(&mut Registers, usize) -> registers::Register,
    ) -> Register {
        let register = Register {
            at: 0,
            step: if is_uniform { 0 } else { width.bytes_of_chunk() },
            width,
            is_fixed: false,
        };
        Register { at: make(&mut self.pools[pool(register)], self.time).0 as u32, ..register }
    }

    /// A register that shares its place with no other.
    pub fn dedicated(&mut self, width: Width, is_uniform: bool) -> Register {
        self.register(width, is_uniform, |pool, _| pool.input())
    }

    pub fn variable(&mut self, width: Width, is_uniform: bool) -> Register {
        self.register(width, is_uniform, Registers::variable)
    }

    pub fn input(&mut self, input: Input, width: Width) -> Register {
        if let Some(&register) = self.inputs.get(&(input, width)) {
            return register;
        }
        let (is_uniform, is_fixed) = match input {
            Input::Builtin(it) => (self.team.agrees_on(it), !matches!(it, crate::ir::Builtin::GroupId(_))),
            _ => (!matches!(input, Input::LocalStart(_)), true),
        };
        let register = Register { is_fixed, ..self.dedicated(width, is_uniform) };
        self.inputs.insert((input, width), register);
        register
    }

    pub fn constant(&mut self, constant: Constant) -> Register {
        self.input(Input::Constant(constant.integer() as u64), Width::of(constant.ty))
    }

    /// It may be read at any width.
    pub fn zero(&mut self) -> Register {
        self.input(Input::Constant(0), Width::Long)
    }

    fn padded(&mut self, operands: &[Register]) -> [Register; 3] {
        let zero = self.zero();
        std::array::from_fn(|place| operands.get(place).copied().unwrap_or(zero))
    }

    /// Notes that the next operation or instruction uses a register.
    pub fn mention(&mut self, register: Register) -> Register {
        self.pools[pool(register)].mention(registers::Register(register.at as usize), self.time);
        register
    }

    /// An operation whose result depends on its operands alone.
    pub fn compute(&mut self, operation: Operation, width: Width, operands: &[Register]) -> Register {
        let (is_uniform, is_fixed) =
            (operands.iter().all(|it| it.is_uniform()), operands.iter().all(|it| it.is_fixed));
        let key @ (_, operands) = (operation, self.padded(operands));
        if let Some(&known) = self.known_fixed.get(&key).or_else(|| self.known.get(&key)) {
            return known;
        }
        if is_fixed {
            let result = Register { is_fixed, ..self.dedicated(width, is_uniform) };
            self.prologue.push(Op {
                routine: routines::of(operation, result, operands),
                operation,
                result,
                operands,
            });
            self.known_fixed.insert(key, result);
            return result;
        }
        let result = self.perform(operation, width, is_uniform, &operands);
        self.known.insert(key, result);
        result
    }

    /// A load, which one of the worker's own memory need not repeat until a store may have changed that.
    pub fn load(
        &mut self,
        access: Access,
        width: Width,
        is_uniform: bool,
        operands: [Register; 3],
    ) -> Register {
        let key = (Operation::Load(access), operands);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let result = self.perform(key.0, width, is_uniform, &operands);
        self.known.extend(access.is_private.then_some((key, result)));
        result
    }

    /// An operation that runs here, whatever has run before.
    pub fn perform(
        &mut self,
        operation: Operation,
        width: Width,
        is_uniform: bool,
        operands: &[Register],
    ) -> Register {
        let result = self.register(width, is_uniform, Registers::value);
        self.push(operation, result, operands);
        result
    }

    pub fn push(&mut self, operation: Operation, result: Register, operands: &[Register]) {
        if let Operation::Store(access) | Operation::Atomic(_, access) = operation
            && access.is_private
        {
            self.known.retain(|(known, _), _| !matches!(known, Operation::Load(_)));
        }
        // Results that are kept for long take room in the cache, and time to look through.
        if self.known.len() > MOST_KNOWN {
            self.known.clear();
        }
        let (result, operands) = (self.mention(result), self.padded(operands).map(|it| self.mention(it)));
        self.run.push(Op { routine: routines::of(operation, result, operands), operation, result, operands });
        self.time += 1;
    }

    /// Overwrites `target` with `source`, in the active lanes or in all.
    pub fn assign(&mut self, target: Register, source: Register, spares_inactive_lanes: bool) {
        self.forget(target);
        self.push(
            if spares_inactive_lanes { Operation::CopyActive } else { Operation::Copy },
            target,
            &[source],
        );
    }

    /// Has the last operation write to `target`, if its result is `source`. Nothing else may need that.
    pub fn redirect(&mut self, source: Register, target: Register) -> bool {
        let is_result = |op: &&mut Op| op.result == source && !matches!(op.operation, Operation::Store(_));
        let Some(op) = self.run.last_mut().filter(is_result).filter(|_| source.step == target.step) else {
            return false;
        };
        op.result = target;
        self.mention(target);
        self.forget(source);
        self.forget(target);
        true
    }

    fn forget(&mut self, changed: Register) {
        self.known.retain(|(_, operands), result| *result != changed && !operands.contains(&changed));
    }

    /// Tells whether an operation has been appended since.
    pub fn time(&self) -> usize {
        self.time
    }

    /// The index of the next instruction, as the target of a jump.
    pub fn label(&mut self) -> usize {
        self.known.clear();
        self.close_run();
        self.instructions.len()
    }

    fn close_run(&mut self) {
        if !self.run.is_empty() {
            self.instructions.push(Instruction::Run(mem::take(&mut self.run)));
        }
    }

    /// Appends an instruction, whose registers have been mentioned, and returns its index.
    pub fn emit(&mut self, instruction: Instruction) -> usize {
        self.close_run();
        self.instructions.push(instruction);
        self.time += 1;
        self.instructions.len() - 1
    }

    /// Points jumps at the next instruction.
    pub fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let here = self.label();
        for jump in jumps {
            if let Instruction::Jump(target) | Instruction::Branch { target, .. } =
                &mut self.instructions[jump]
            {
                *target = here;
            }
        }
    }

    pub fn each_pool(&mut self, note: fn(&mut Registers, usize)) {
        self.pools.iter_mut().for_each(|pool| note(pool, self.time));
    }

    /// Gives each register its place.
    pub fn finish(mut self) -> Built {
        self.close_run();
        let (mut bytes, chunks) = (0, self.team.chunks());
        let widths =
            [Width::Bit, Width::Word, Width::Long].into_iter().flat_map(|it| [(it, chunks), (it, 1)]);
        let places = Vec::from_iter(self.pools.into_iter().zip(widths).map(|(pool, (width, chunks))| {
            let size = usize::from(width.bytes_of_chunk()) * chunks + if chunks > 8 { GAP } else { 0 };
            let ((rows, count), start) = (pool.allocate(), bytes);
            bytes = (start + count * size).next_multiple_of(GAP);
            Vec::from_iter(
                rows.into_iter()
                    .map(|row| u32::try_from(start + row * size).expect("under 4 GiB of registers")),
            )
        }));
        let place = |register: &mut Register| register.at = places[pool(*register)][register.at as usize];
        let place_op = |op: &mut Op| op.operands.iter_mut().chain([&mut op.result]).for_each(place);
        self.prologue.iter_mut().for_each(place_op);
        for instruction in &mut self.instructions {
            match instruction {
                Instruction::Run(ops) => ops.iter_mut().for_each(place_op),
                Instruction::Branch { condition: register, .. }
                | Instruction::Call { link: register, .. }
                | Instruction::Resume(register)
                | Instruction::Check { holds: register, .. } => place(register),
                _ => {}
            }
            if let Instruction::Check { report, .. } | Instruction::Print(report) = instruction {
                report.arguments.iter_mut().for_each(|(register, _)| place(register));
            }
        }
        let mut inputs =
            Vec::from_iter(self.inputs.into_iter().map(|((input, _), register)| (register, input)));
        inputs.iter_mut().for_each(|(register, _)| place(register));
        Built { inputs, prologue: self.prologue, instructions: self.instructions, register_bytes: bytes }
    }
}

pub struct Built {
    pub inputs: Vec<(Register, Input)>,
    pub prologue: Vec<Op>,
    pub instructions: Vec<Instruction>,
    pub register_bytes: usize,
}
