//! Substitutes the warp size of a known device, so that `partials[thread / warp::size()]` needs no check.
//!
//! ```text
//! %s = WarpSize        %s = 32
//! %l = Lane       ─▶   %l = And(Lane, 31)
//! ```
//!
//! A device without warps counts as having warps of one lane, whose warp operations fold away.

use std::mem;

use crate::ir::{BinaryOp, Block, Builtin, Expr, Kernel, Operand, Scalar, Scope, Statement, WarpOp, walk};

/// The kernel for a device whose warps always have `size` lanes. Call it before
/// [`optimise`](super::optimise).
pub fn with_warp_size(mut kernel: Kernel, size: u32) -> Kernel {
    if size.is_power_of_two() {
        let mut substitute = |kernel: &mut Kernel| {
            let mut body = mem::take(&mut kernel.body);
            replace(kernel, &mut body, size);
            kernel.body = body;
        };
        kernel.update_functions(&mut substitute);
        substitute(&mut kernel);
        super::divergence::settle(&mut kernel, Some(size));
    }
    kernel
}

fn replace(kernel: &mut Kernel, block: &mut Block, size: u32) {
    for mut statement in mem::replace(block, Vec::with_capacity(block.len())) {
        match &mut statement {
            Statement::Let(_, expr @ Expr::Builtin(Builtin::WarpSize)) => *expr = walk::copy_of(size.into()),
            Statement::Barrier(Scope::Warp, _) if size == 1 => continue,
            Statement::Let(_, expr)
                if size == 1
                    && let Some(alone) = in_one_lane(expr) =>
            {
                *expr = alone
            }
            Statement::Let(_, expr @ Expr::Builtin(Builtin::Lane)) => {
                let lane = kernel.add_value(Scalar::U32);
                let masked = Expr::Binary(BinaryOp::And, Operand::Value(lane), (size - 1).into());
                block.push(Statement::Let(lane, mem::replace(expr, masked)));
            }
            other => walk::inner_mut(other, |inner| replace(kernel, inner, size)),
        }
        block.push(statement);
    }
}

fn in_one_lane(expr: &Expr) -> Option<Expr> {
    match expr {
        Expr::Builtin(Builtin::Lane) => Some(walk::copy_of(0_u32.into())),
        Expr::Warp(WarpOp::Shuffle, operands, _) => Some(walk::copy_of(operands[0])),
        Expr::Warp(WarpOp::Ballot, operands, _) => Some(Expr::Cast(operands[0])),
        Expr::Warp(WarpOp::HereOrFaulted, ..) => Some(walk::copy_of(1_u64.into())),
        Expr::AllAttend(Scope::Warp) => Some(walk::copy_of(true.into())),
        _ => None,
    }
}
