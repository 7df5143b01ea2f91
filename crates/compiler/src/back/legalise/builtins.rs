//! Lowers ids, sizes and lengths to the target's builtins and to reads of the argument block.
//!
//! ```text
//! x.len()         ⇒    load(arguments + 48)
//! GroupId(0)      ⇒    GroupId(0) + load(arguments + FIRST_GROUP)      where a grid is dispatched in parts
//! ```

use super::Context;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::back::Dialect;
use crate::ir::{
    Address, Builder, Builtin, Expr, Kernel, Operand, RegionId, Scalar, Signature, Space, WarpOp,
};

/// A thread's linear index in its block, with x varying fastest.
pub fn thread_rank(b: &mut Builder, context: &Context) -> Operand {
    let block = context.target.block;
    (0..3_u8).rev().filter(|&axis| block[usize::from(axis)] > 1).fold(0_u32.into(), |rank, axis| {
        let (before, id) = (b.mul(rank, block[usize::from(axis)]), b.builtin(Builtin::LocalId(axis)));
        b.add(before, id)
    })
}

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    rewrite_exprs(kernel, |b, _, expr| match *expr {
        Expr::Length(region) => Some(length(b, context, region)),
        Expr::Builtin(builtin) => lower(b, context, builtin),
        // `attendance` has already lowered those that a faulted lane could miss.
        Expr::Warp(WarpOp::HereOrFaulted, _, site) => {
            Some(b.compute(Scalar::U64, Expr::Warp(WarpOp::Ballot, vec![true.into()], site)))
        }
        // A shuffle from past the warp's end is undefined in Vulkan, and wraps elsewhere.
        Expr::Warp(WarpOp::Shuffle, ref operands, site) if context.is_wgsl() => {
            let size = b.builtin(Builtin::WarpSize);
            let mask = b.sub(size, 1_u32);
            let lane = b.and(operands[1], mask);
            Some(b.compute(Scalar::U32, Expr::Warp(WarpOp::Shuffle, vec![operands[0], lane], site)))
        }
        _ => None,
    })
}

fn length(b: &mut Builder, context: &Context, region: RegionId) -> Operand {
    let Space::Buffer(number) = b.kernel[region].space else { unreachable!("only a buffer has a length") };
    let (parameter, buffer) = b.kernel.signature.buffers().nth(number as usize).expect("a buffer parameter");
    let offset = parameter.offset;
    // A WGSL binding is under 4 GiB. Loading only the low word lets the driver compare in 32 bits.
    if context.is_wgsl() && buffer.element_size != 0 {
        let low = context.argument(b, offset);
        return b.cast(low, Scalar::U64);
    }
    b.load(Scalar::U64, Address::of(context.arguments).plus(offset), context.site)
}

fn lower(b: &mut Builder, context: &Context, builtin: Builtin) -> Option<Operand> {
    let target = &context.target;
    let size = |axis: u8| target.block[usize::from(axis)];
    let word = |first: u64, axis: u8| first + 4 * u64::from(axis);
    Some(match builtin {
        Builtin::LocalSize(axis) => size(axis).into(),
        Builtin::LocalId(axis) if size(axis) == 1 => 0_u32.into(),
        Builtin::LocalId(axis) if context.is_flat => {
            let rank = b.builtin(Builtin::LocalId(0));
            let row = b.div(rank, (0..axis).map(size).product::<u32>());
            if (axis + 1..3).all(|outer| size(outer) == 1) { row } else { b.rem(row, size(axis)) }
        }
        Builtin::GroupId(axis) if target.dispatch.is_in_parts => {
            let (id, first) = (b.builtin(builtin), context.argument(b, word(Signature::FIRST_GROUP, axis)));
            b.add(id, first)
        }
        Builtin::NumGroups(axis) if target.dispatch.is_in_parts => {
            context.argument(b, word(Signature::NUM_GROUPS, axis))
        }
        Builtin::WarpSize if target.dialect == Dialect::Cuda => target.warp_size.into(),
        Builtin::Lane if !context.is_wgsl() => {
            let size = lower(b, context, Builtin::WarpSize).unwrap_or_else(|| b.builtin(Builtin::WarpSize));
            let (rank, mask) = (thread_rank(b, context), b.sub(size, 1_u32));
            b.and(rank, mask)
        }
        _ => return None,
    })
}
