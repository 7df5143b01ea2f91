//! Checks that a kernel keeps the rules of the IR: scopes, types, labels and access rights.

use super::{
    Access, Address, AtomicOp, BinaryOp, Block, Builtin, Expr, FunctionId, Interface, Kernel, LabelId,
    MathFn, Operand, Scalar, SiteId, Space, Statement, UnaryOp, VariableId, WarpOp,
};
use crate::Error;

/// Fails with [`Error::Internal`], naming the first statement that breaks a rule.
pub fn validate(kernel: &Kernel) -> Result<(), Error> {
    kernel.bodies().enumerate().try_for_each(|(place, body)| {
        let mut validator = Validator {
            kernel: body,
            callees: &kernel.functions[..place],
            sites: kernel.sites.len(),
            values: vec![Life::Unborn; body.values.len()],
            labels: vec![Label::Unused; body.labels as usize],
        };
        validator.block(&body.body)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unborn,
    Visible,
    Ended,
}

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Unused,
    OpenLoop,
    OpenBlock,
    Closed,
}

type Verdict<T = ()> = Result<T, &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

struct Validator<'a> {
    kernel: &'a Kernel,
    callees: &'a [Kernel],
    sites: usize,
    values: Vec<Life>,
    labels: Vec<Label>,
}

impl Validator<'_> {
    fn block(&mut self, block: &Block) -> Result<(), Error> {
        for statement in block {
            self.statement(statement).map_err(|rule| {
                let mut text = String::new();
                let _ = self.kernel.write_head(&mut text, statement);
                Error::Internal(format!("invalid IR in `{}`: {rule}, at `{text}`", self.kernel.name))
            })?;
            for inner in statement.blocks() {
                self.block(inner)?;
            }
            if let Statement::Loop(label, ..) | Statement::Block(label, _) = statement {
                self.labels[label.0 as usize] = Label::Closed;
            }
        }
        for statement in block {
            if let Statement::Let(value, _) = statement {
                self.values[value.0 as usize] = Life::Ended;
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Verdict {
        match statement {
            Statement::Let(value, expr) => {
                let id = value.0 as usize;
                require(self.values.get(id) == Some(&Life::Unborn), "the value is unknown or defined twice")?;
                self.expr(expr, self.kernel[*value])?;
                self.values[id] = Life::Visible;
                Ok(())
            }
            Statement::Set(variable, operand) => self.expect(*operand, self.variable(*variable)?),
            Statement::Store(address, value, site) => {
                self.access(address, self.type_of(*value)?, true, *site)
            }
            Statement::If(condition, ..) => self.expect(*condition, Scalar::Bool),
            Statement::Loop(label, _, site) => self.site(*site).and(self.open(*label, Label::OpenLoop)),
            Statement::Block(label, _) => self.open(*label, Label::OpenBlock),
            Statement::Break(label) => require(
                matches!(self.labels.get(label.0 as usize), Some(Label::OpenLoop | Label::OpenBlock)),
                "nothing around it has the label",
            ),
            Statement::Continue(label) => require(
                self.labels.get(label.0 as usize) == Some(&Label::OpenLoop),
                "no loop around it has the label",
            ),
            Statement::Return => Ok(()),
            Statement::Check { holds, arguments, site } => {
                self.expect(*holds, Scalar::Bool).and(self.report(arguments, *site))
            }
            Statement::Print { arguments, site } => self.report(arguments, *site),
            Statement::Barrier(_, site) | Statement::Fence(site) => self.site(*site),
            Statement::Call(call) => {
                let callee = self.callee(call.function)?;
                let fits = self.are(&call.arguments, &callee.parameters)?
                    && self.are(&call.regions, &vec![Scalar::U32; callee.lent.len()])?;
                require(fits, "the call does not fit the function").and(self.site(call.site))
            }
            Statement::SetResult(place, operand) => {
                self.expect(*operand, *self.own()?.results.get(*place as usize).ok_or("no such result")?)
            }
        }
    }

    fn own(&self) -> Verdict<&Interface> {
        self.kernel.interface.as_ref().ok_or("only a function has parameters and results")
    }

    fn callee(&self, id: FunctionId) -> Verdict<&Interface> {
        let function = self.callees.get(id.0 as usize).and_then(|function| function.interface.as_ref());
        function.ok_or("no function before this body has the id")
    }

    fn expr(&self, expr: &Expr, ty: Scalar) -> Verdict {
        let fits = match *expr {
            Expr::Unary(op, a) => {
                let from = self.type_of(a)?;
                match op {
                    UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                        from.is_integer() && ty == Scalar::U32
                    }
                    UnaryOp::Neg => from == ty && ty != Scalar::Bool,
                    UnaryOp::Not => from == ty && !ty.is_float(),
                    UnaryOp::ReverseBits => from == ty && ty.is_integer(),
                    _ => from == ty && ty.is_float(),
                }
            }
            Expr::Binary(op, a, b) => {
                self.expect(a, ty)?;
                self.expect(b, if matches!(op, BinaryOp::Shl | BinaryOp::Shr) { Scalar::U32 } else { ty })?;
                match op {
                    BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr => ty.is_integer(),
                    BinaryOp::MulHigh => matches!(ty, Scalar::U32 | Scalar::U64),
                    BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => !ty.is_float(),
                    _ => ty != Scalar::Bool,
                }
            }
            Expr::Compare(_, a, b) => self.type_of(a)? == self.type_of(b)? && ty == Scalar::Bool,
            Expr::Select(condition, a, b) => self.are(&[condition, a, b], &[Scalar::Bool, ty, ty])?,
            Expr::Cast(a) => self.type_of(a).map(|_| ty != Scalar::Bool)?,
            Expr::Bitcast(a) => self.type_of(a)?.size() == ty.size(),
            Expr::Fma(a, b, c) => self.are(&[a, b, c], &[ty; 3])? && ty.is_float(),
            Expr::Math(function, ref operands) => {
                let takes_two =
                    matches!(function, MathFn::Atan2 | MathFn::Powf | MathFn::Hypot | MathFn::Fmod);
                self.are(operands, &[ty; 2][..1 + usize::from(takes_two)])? && ty.is_float()
            }
            Expr::Builtin(Builtin::WarpSize | Builtin::Lane) => ty == Scalar::U32,
            Expr::Builtin(
                Builtin::LocalId(axis)
                | Builtin::LocalSize(axis)
                | Builtin::GroupId(axis)
                | Builtin::NumGroups(axis),
            ) => require(axis < 3, "the axis does not exist").map(|()| ty == Scalar::U32)?,
            Expr::Length(region) => {
                let space = self.kernel.regions.get(region.0 as usize).map(|region| &region.space);
                require(matches!(space, Some(Space::Buffer(_))), "only a buffer has a length")?;
                ty == Scalar::U64
            }
            Expr::Get(variable) => self.variable(variable)? == ty,
            Expr::Load(ref address, site) => return self.access(address, ty, false, site),
            Expr::Atomic(op, ref address, ref operands, site) => {
                self.access(address, ty, op != AtomicOp::Load, site)?;
                let count = match op {
                    AtomicOp::Load => 0,
                    AtomicOp::CompareExchange => 2,
                    _ => 1,
                };
                self.are(operands, &[ty; 2][..count])?
            }
            Expr::Warp(op, ref operands, site) => {
                self.site(site)?;
                match op {
                    WarpOp::Shuffle => self.are(operands, &[Scalar::U32; 2])? && ty == Scalar::U32,
                    WarpOp::Ballot => self.are(operands, &[Scalar::Bool])? && ty == Scalar::U64,
                    WarpOp::HereOrFaulted => operands.is_empty() && ty == Scalar::U64,
                }
            }
            Expr::AllAttend(_) => ty == Scalar::Bool,
            Expr::Uniform(_, a) => self.type_of(a)? == ty,
            Expr::Parameter(place) => self.own()?.parameters.get(place as usize) == Some(&ty),
            Expr::Returned(function, place) => {
                self.callee(function)?.results.get(place as usize) == Some(&ty)
            }
        };
        require(fits, "the types do not fit the operation")
    }

    fn access(&self, address: &Address, ty: Scalar, writes: bool, site: SiteId) -> Verdict {
        self.site(site)?;
        self.expect(address.region, Scalar::U32)?;
        require(address.offset.is_multiple_of(ty.size()), "the offset is not aligned")?;
        for term in &address.terms {
            let index = self.type_of(term.index)?;
            require(matches!(index, Scalar::U32 | Scalar::U64), "an index is neither u32 nor u64")?;
            require(term.stride.is_multiple_of(ty.size()), "a stride is not aligned")?;
        }
        let Some(region) = address.known_region() else { return Ok(()) };
        let region = self.kernel.regions.get(region.0 as usize).ok_or("the region does not exist")?;
        require(!writes || !self.kernel.is_read_only(&region.space), "the region is read-only")
    }

    fn report(&self, arguments: &[Operand], site: SiteId) -> Verdict {
        arguments.iter().try_for_each(|&argument| self.type_of(argument).map(drop))?;
        self.site(site)
    }

    fn open(&mut self, label: LabelId, kind: Label) -> Verdict {
        let state = self.labels.get_mut(label.0 as usize).filter(|state| **state == Label::Unused);
        *state.ok_or("the label is unknown or used twice")? = kind;
        Ok(())
    }

    fn site(&self, site: SiteId) -> Verdict {
        require((site.0 as usize) < self.sites, "the site does not exist")
    }

    fn variable(&self, variable: VariableId) -> Verdict<Scalar> {
        self.kernel.variables.get(variable.0 as usize).copied().ok_or("the variable does not exist")
    }

    fn type_of(&self, operand: Operand) -> Verdict<Scalar> {
        if let Operand::Value(value) = operand {
            require(self.values.get(value.0 as usize) == Some(&Life::Visible), "an operand is not visible")?;
        }
        Ok(self.kernel.type_of(operand))
    }

    fn expect(&self, operand: Operand, ty: Scalar) -> Verdict {
        require(self.type_of(operand)? == ty, "an operand has the wrong type")
    }

    fn are(&self, operands: &[Operand], types: &[Scalar]) -> Verdict<bool> {
        operands.iter().zip(types).try_for_each(|(&operand, &ty)| self.expect(operand, ty))?;
        Ok(operands.len() == types.len())
    }
}

impl Kernel {
    /// Whether memory in this space stays as it is for the whole launch.
    pub fn is_read_only(&self, space: &Space) -> bool {
        match *space {
            Space::Arguments | Space::Table(_) => true,
            Space::Buffer(number) => {
                let buffer = self.signature.buffers().nth(number as usize);
                buffer.is_some_and(|(_, buffer)| buffer.access == Access::Read)
            }
            Space::Shared | Space::Local | Space::Lent => false,
        }
    }
}
