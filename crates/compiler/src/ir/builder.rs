//! Appends statements to a kernel, folding constants on the way.

use std::mem;

use super::{
    Address, BinaryOp, Block, CompareOp, Expr, Kernel, Operand, Scalar, SiteId, Statement, UnaryOp,
    VariableId, eval,
};

/// Builds the body of a kernel.
#[derive(Debug, Default)]
pub struct Builder {
    /// The kernel whose tables grow. Its body is only set by [`Builder::finish`].
    pub kernel: Kernel,
    block: Block,
}

impl Builder {
    /// Starts a new body for `kernel`. A pass takes the old body out first.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, block: Block::new() }
    }

    /// The kernel, with what was built as its body.
    pub fn finish(self) -> Kernel {
        Kernel { body: self.block, ..self.kernel }
    }

    /// Sets the current block aside and starts an empty one.
    pub fn open(&mut self) -> Block {
        mem::take(&mut self.block)
    }

    /// Returns the current block, and goes on with the one that [`Builder::open`] set aside.
    pub fn close(&mut self, outer: Block) -> Block {
        mem::replace(&mut self.block, outer)
    }

    /// What `build` appends, as a block of its own.
    pub fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let outer = self.open();
        build(self);
        self.close(outer)
    }

    /// Appends a statement.
    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement);
    }

    /// The type of an operand.
    pub fn type_of(&self, operand: Operand) -> Scalar {
        self.kernel.type_of(operand)
    }

    /// Computes an expression of type `ty`.
    pub fn compute(&mut self, ty: Scalar, expr: Expr) -> Operand {
        eval::fold(&expr, ty).unwrap_or_else(|| {
            let value = self.kernel.add_value(ty);
            self.push(Statement::Let(value, expr));
            Operand::Value(value)
        })
    }

    /// `op a`
    pub fn unary(&mut self, op: UnaryOp, a: Operand) -> Operand {
        let counts = matches!(op, UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros);
        self.compute(if counts { Scalar::U32 } else { self.type_of(a) }, Expr::Unary(op, a))
    }

    /// `a op b`
    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        self.compute(self.type_of(a), Expr::Binary(op, a, b))
    }

    /// `a op b`
    pub fn compare(&mut self, op: CompareOp, a: Operand, b: Operand) -> Operand {
        self.compute(Scalar::Bool, Expr::Compare(op, a, b))
    }

    /// `if condition { a } else { b }`
    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        self.compute(self.type_of(a), Expr::Select(condition, a, b))
    }

    /// `a as ty`
    pub fn cast(&mut self, a: Operand, ty: Scalar) -> Operand {
        if self.type_of(a) == ty { a } else { self.compute(ty, Expr::Cast(a)) }
    }

    /// The bits of `a`, as a `ty`.
    pub fn bitcast(&mut self, a: Operand, ty: Scalar) -> Operand {
        if self.type_of(a) == ty { a } else { self.compute(ty, Expr::Bitcast(a)) }
    }

    /// Reads a variable.
    pub fn get(&mut self, variable: VariableId) -> Operand {
        self.compute(self.kernel[variable], Expr::Get(variable))
    }

    /// Reads memory.
    pub fn load(&mut self, ty: Scalar, address: Address, site: SiteId) -> Operand {
        self.compute(ty, Expr::Load(address, site))
    }

    /// Runs what `build` appends only if `condition` holds.
    pub fn when(&mut self, condition: Operand, build: impl FnOnce(&mut Self)) {
        let then = self.nested(build);
        self.push(Statement::If(condition, then, Block::new()));
    }
}
