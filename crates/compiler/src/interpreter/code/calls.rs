//! Compiles functions and their calls.
//!
//! Each function lies before its callers. Lanes at the lowest instruction run first, so those that return early wait
//! for the rest.

use super::compile::Compiler;
use super::{Call, Input, Instruction, Register};
use crate::ir::{self, Kernel, RegionId, Space};

/// The registers through which a function and its callers talk.
pub struct Frame {
    entry: usize,
    pub link: Register,
    pub parameters: Vec<Register>,
    pub results: Vec<Register>,
    /// For each region that it is lent, if that differs between calls, the register with the caller's id for it.
    lent: Vec<Option<(RegionId, Register)>>,
}

impl<'a> Compiler<'a> {
    pub(super) fn function(&mut self, function: &'a Kernel) {
        let interface = function.interface.as_ref().expect("a function has an interface");
        let (entry, kernel, registers) = (self.here(), self.kernel, &mut self.registers);
        let lent = |&id: &RegionId| (kernel[id].space == Space::Lent).then(|| (id, registers.input()));
        let frame = Frame {
            entry,
            lent: interface.lent.iter().map(lent).collect(),
            link: registers.input(),
            parameters: interface.parameters.iter().map(|_| registers.input()).collect(),
            results: interface.results.iter().map(|_| registers.input()).collect(),
        };
        self.frames.push(frame);
        self.body(function, &function.body);
        self.registers.end_function(self.here());
    }

    /// That of the function which is being compiled.
    pub(super) fn frame(&self) -> Option<&Frame> {
        self.frames.last().filter(|_| self.current.interface.is_some())
    }

    /// The register that says which local a lent region stands for.
    pub(super) fn lender(&self, region: RegionId) -> Option<Register> {
        self.frame()?.lent.iter().flatten().find(|(id, _)| *id == region).map(|&(_, register)| register)
    }

    pub(super) fn call(&mut self, call: &ir::Call) {
        let callee = &self.frames[call.function.0 as usize];
        let (entry, link, lent) = (callee.entry, callee.link, callee.lent.clone());
        for (&argument, parameter) in call.arguments.iter().zip(callee.parameters.clone()) {
            let argument = self.operand(argument);
            self.copy(argument, parameter);
        }
        for (region, lent) in call.known_regions().zip(lent) {
            if let Some((_, register)) = lent {
                self.survey.lend(region);
                let id = self.lender(region).unwrap_or_else(|| self.input(Input::Constant(region.0.into())));
                self.copy(id, register);
            }
        }
        self.emit(Instruction::Call(Call { entry, link, place: self.place() }));
    }
}
