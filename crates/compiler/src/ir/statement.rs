//! Statements and expressions.

use super::{
    Address, AtomicOp, BinaryOp, Builtin, Call, CompareOp, Constant, FunctionId, LabelId, MathFn, RegionId,
    SiteId, UnaryOp, ValueId, VariableId, WarpOp,
};

/// An input of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Operand {
    Constant(Constant),
    Value(ValueId),
}

impl Operand {
    /// The constant, if this is one.
    pub fn constant(self) -> Option<Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Value(_) => None,
        }
    }
}

impl<T: Into<Constant>> From<T> for Operand {
    fn from(constant: T) -> Self {
        Self::Constant(constant.into())
    }
}

/// What a `Let` computes. Its type is the type of the value that it defines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Expr {
    Unary(UnaryOp, Operand),
    Binary(BinaryOp, Operand, Operand),
    Compare(CompareOp, Operand, Operand),
    /// The condition, the value if it holds, and the value if not.
    Select(Operand, Operand, Operand),
    /// Rust's `as`. Nothing is cast to `Bool`.
    Cast(Operand),
    /// The same bits as another type of the same size.
    Bitcast(Operand),
    /// The hardware's `a * b + c`. The front end avoids it where it is not fused.
    Fma(Operand, Operand, Operand),
    Math(MathFn, Vec<Operand>),
    Builtin(Builtin),
    /// The number of elements in a buffer, as a `U64`.
    Length(RegionId),
    Get(VariableId),
    Load(Address, SiteId),
    /// `Store` defines a value too, which nothing uses.
    Atomic(AtomicOp, Address, Vec<Operand>, SiteId),
    Warp(WarpOp, Vec<Operand>, SiteId),
    /// True only if every thread of the scope gets here together, faulted ones aside. It may always be false.
    AllAttend(Scope),
    /// The operand, with the library's word that it is the same for all threads of the scope that get here.
    Uniform(Scope, Operand),
    /// In a function, the argument at this place.
    Parameter(u32),
    /// The result at this place of the latest call, which was of this function. Until `simplify` is done, only
    /// others of its kind lie between it and that call.
    Returned(FunctionId, u32),
}

/// The threads that a barrier gathers. The wider scope is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Scope {
    Warp,
    Block,
}

/// Statements in order. A value is visible from its `Let` to the end of the block that holds it.
pub type Block = Vec<Statement>;

/// One step of a thread.
#[derive(Clone, Debug, PartialEq, Hash)]
#[allow(missing_docs)]
pub enum Statement {
    Let(ValueId, Expr),
    /// A variable that is read before it is set has any value.
    Set(VariableId, Operand),
    Store(Address, Operand, SiteId),
    /// Where threads part, the side without a barrier, or with only a warp's, comes
    /// first. So the other side's barrier orders what threads did there before they returned.
    If(Operand, Block, Block),
    /// Repeats until something leaves it.
    Loop(LabelId, Block, SiteId),
    /// Runs once; `Break` leaves it early.
    Block(LabelId, Block),
    Break(LabelId),
    Continue(LabelId),
    /// Ends the thread. Later barriers do not wait for it. In a function, goes back to the caller.
    Return,
    /// Unless `holds`, the thread faults with the site's event and these arguments, and ends.
    Check {
        holds: Operand,
        arguments: Vec<Operand>,
        site: SiteId,
    },
    /// Hands the site's event and these arguments to the host, and goes on.
    Print {
        arguments: Vec<Operand>,
        site: SiteId,
    },
    /// Waits for the scope's live threads, and orders shared and global memory among them.
    Barrier(Scope, SiteId),
    /// Orders this thread's accesses as every other block sees them.
    Fence(SiteId),
    Call(Call),
    /// In a function, sets the result at this place.
    SetResult(u32, Operand),
}

impl Address {
    /// Visits each operand.
    pub fn operands_mut(&mut self, visit: &mut impl FnMut(&mut Operand)) {
        visit(&mut self.region);
        self.terms.iter_mut().for_each(|term| visit(&mut term.index));
    }
}

impl Expr {
    /// Whether the result depends on the operands alone, and computing it has no effect.
    pub fn is_pure(&self) -> bool {
        !matches!(
            self,
            Self::Get(_)
                | Self::Load(..)
                | Self::Atomic(..)
                | Self::Warp(..)
                | Self::AllAttend(_)
                | Self::Returned(..)
        )
    }

    /// Visits each operand.
    pub fn operands_mut(&mut self, visit: &mut impl FnMut(&mut Operand)) {
        match self {
            Self::Unary(_, a) | Self::Cast(a) | Self::Bitcast(a) | Self::Uniform(_, a) => visit(a),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => [a, b].into_iter().for_each(visit),
            Self::Select(a, b, c) | Self::Fma(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::Math(_, operands) | Self::Warp(_, operands, _) => operands.iter_mut().for_each(visit),
            Self::Builtin(_) | Self::Length(_) | Self::Get(_) | Self::AllAttend(_) => {}
            Self::Parameter(_) | Self::Returned(..) => {}
            Self::Load(address, _) => address.operands_mut(visit),
            Self::Atomic(_, address, operands, _) => {
                address.operands_mut(visit);
                operands.iter_mut().for_each(visit);
            }
        }
    }
}

impl Statement {
    /// Visits the statement's own operands, not those of the blocks inside it.
    pub fn operands_mut(&mut self, visit: &mut impl FnMut(&mut Operand)) {
        match self {
            Self::Let(_, expr) => expr.operands_mut(visit),
            Self::Call(call) => call.arguments.iter_mut().chain(&mut call.regions).for_each(visit),
            Self::Set(_, operand) | Self::SetResult(_, operand) | Self::If(operand, ..) => visit(operand),
            Self::Store(address, value, _) => {
                address.operands_mut(visit);
                visit(value);
            }
            Self::Check { holds, arguments, .. } => {
                visit(holds);
                arguments.iter_mut().for_each(visit);
            }
            Self::Print { arguments, .. } => arguments.iter_mut().for_each(visit),
            _ => {}
        }
    }

    /// The blocks directly inside the statement.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::Loop(_, body, _) | Self::Block(_, body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The blocks directly inside the statement.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::Loop(_, body, _) | Self::Block(_, body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// Whether `test` holds for this statement or for any inside it.
    pub fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self) || self.blocks().flatten().any(|inner| inner.any(test))
    }
}
