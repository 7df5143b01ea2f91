//! Uniformity analysis: how a value differs between the threads of a block or of a warp.

use crate::ir::{BinaryOp, Builtin, CompareOp, Expr, Kernel, Operand, Scalar, Scope, Space, WarpOp};

/// The threads over which a value may be uniform.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Block,
    Warp,
    /// A warp in a block whose width is a multiple of `size`. Its lanes have consecutive ids in x, and share
    /// y and z.
    WarpInRow {
        size: u32,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    /// Uniform, and a multiple of the warp's size.
    Aligned,
    /// The same in every thread.
    Uniform,
    /// An aligned value plus the lane, as `get_global_id(0)` is. Only its low bits differ, so `id / 32` is uniform.
    Consecutive,
    Varying,
}

impl Spread {
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Aligned | Self::Uniform)
    }
}

/// The spread of each value that has been defined so far.
pub struct Spreads<'a> {
    pub kernel: &'a Kernel,
    pub group: Group,
    pub values: Vec<Spread>,
    pub is_varying_variable: Vec<bool>,
}

impl Spreads<'_> {
    pub fn of(&self, operand: Operand) -> Spread {
        match (operand, self.group) {
            (Operand::Value(value), _) => self.values[value.0 as usize],
            (Operand::Constant(constant), Group::WarpInRow { size })
                if constant.ty.is_integer() && constant.bits.is_multiple_of(size.into()) =>
            {
                Spread::Aligned
            }
            (Operand::Constant(_), _) => Spread::Uniform,
        }
    }

    pub fn of_expr(&self, expr: &Expr, ty: Scalar) -> Spread {
        if let Group::WarpInRow { size } = self.group
            && let Some(spread) = self.in_row(expr, ty, size)
        {
            return spread;
        }
        let is_warp = self.group != Group::Block;
        let is_uniform = match *expr {
            Expr::Builtin(builtin) => !matches!(builtin, Builtin::LocalId(_) | Builtin::Lane),
            Expr::Get(variable) => !self.is_varying_variable[variable.0 as usize],
            Expr::Atomic(..) | Expr::Returned(..) => false,
            // Barring a data race, threads that load from one address together get the same value.
            Expr::Load(ref address, _) => {
                address.known_region().is_some_and(|region| self.kernel[region].space != Space::Local)
                    && self.has_uniform_operands(expr)
            }
            Expr::Warp(WarpOp::Shuffle, ref operands, _) => is_warp && self.of(operands[1]).is_uniform(),
            Expr::Warp(..) => is_warp,
            Expr::Uniform(scope, _) if is_warp || scope == Scope::Block => true,
            _ => self.has_uniform_operands(expr),
        };
        if is_uniform { Spread::Uniform } else { Spread::Varying }
    }

    fn has_uniform_operands(&self, expr: &Expr) -> bool {
        let mut is_uniform = true;
        expr.clone().operands_mut(&mut |operand| is_uniform &= self.of(*operand).is_uniform());
        is_uniform
    }

    /// The extra rules for [`Group::WarpInRow`]. They concern a value modulo the warp size, so they hold even
    /// if the arithmetic wraps.
    fn in_row(&self, expr: &Expr, ty: Scalar, size: u32) -> Option<Spread> {
        use Spread::{Aligned, Consecutive, Uniform};
        match *expr {
            Expr::Builtin(Builtin::LocalId(0) | Builtin::Lane) => Some(Consecutive),
            Expr::Builtin(Builtin::LocalId(_)) => Some(Uniform),
            Expr::Builtin(Builtin::LocalSize(0)) => Some(Aligned),
            Expr::Cast(a) if ty.is_integer() && self.kernel.type_of(a).is_integer() => Some(self.of(a)),
            Expr::Compare(op, a, b) => match (op, self.of(a), self.of(b)) {
                (CompareOp::Lt, Consecutive, Aligned) | (CompareOp::Le, Aligned, Consecutive) => {
                    Some(Uniform)
                }
                _ => None,
            },
            Expr::Binary(op, a, b) => match (op, self.of(a), self.of(b)) {
                (BinaryOp::Add, Aligned, other @ (Aligned | Consecutive))
                | (BinaryOp::Add, other @ Consecutive, Aligned) => Some(other),
                (BinaryOp::Mul, Aligned, Aligned | Uniform) | (BinaryOp::Mul, Uniform, Aligned) => {
                    Some(Aligned)
                }
                (BinaryOp::Div, Consecutive, Aligned) if !ty.is_signed() => Some(Uniform),
                (BinaryOp::Shr, Consecutive, _) => {
                    (b.constant()?.bits as u32 % ty.bits() >= size.ilog2()).then_some(Uniform)
                }
                _ => None,
            },
            _ => None,
        }
    }
}
