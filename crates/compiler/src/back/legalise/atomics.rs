//! Lowers atomics to those that the target has: any on unsigned integers, signed `Min` and `Max`, and on most
//! the addition of floats. The rest become bitcasts or compare-exchange loops.
//!
//! ```text
//! old = atomic_max(p, x: f32)    ⇒    old = load(p); loop { until exchange(p, old, max(old, x)) succeeds }
//! ```

use std::collections::HashSet;

use super::Context;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::ir::{
    Address, AtomicOp, BinaryOp, Builder, Expr, Kernel, MathMode, Operand, Scalar, SiteId, Space, Statement,
    UnaryOp, walk,
};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    // A WGSL array has one element type. Where a region has an unsigned `Min` or `Max`, a signed one needs a
    // compare-exchange loop. With functions, another body may have one.
    let mut compared_unsigned = HashSet::new();
    walk::each(&kernel.body, &mut |statement| {
        if let Statement::Let(value, Expr::Atomic(AtomicOp::Min | AtomicOp::Max, address, ..)) = statement
            && context.is_wgsl()
            && kernel[*value] == kernel[*value].unsigned()
        {
            compared_unsigned.insert(address.region);
        }
    });
    let may_compare_unsigned = context.is_wgsl() && context.has_functions;
    let adds_floats = kernel.math != MathMode::Strict;
    let may_flush = kernel.math == MathMode::Fast;

    rewrite_exprs(kernel, |b, ty, expr| {
        let &Expr::Atomic(mut op, ref address, ref operands, site) = expr else { return None };
        let mut operands = operands.clone();
        if op == AtomicOp::Sub {
            (op, operands[0]) = (AtomicOp::Add, b.unary(UnaryOp::Neg, operands[0]));
        }
        let arithmetic = match op {
            AtomicOp::Add if ty.is_float() => {
                let is_shared = address.known_region().is_some_and(|it| b.kernel[it].space == Space::Shared);
                let has_instruction = match context.is_wgsl() {
                    true => context.target.features.float_atomics && ty == Scalar::F32 && !is_shared,
                    false => is_shared || !context.target.dispatch.may_be_fine_grained,
                };
                Some((BinaryOp::Add, adds_floats && has_instruction))
            }
            AtomicOp::Min | AtomicOp::Max if ty != ty.unsigned() => Some((
                if op == AtomicOp::Min { BinaryOp::Min } else { BinaryOp::Max },
                ty.is_signed() && !may_compare_unsigned && !compared_unsigned.contains(&address.region),
            )),
            _ => None,
        };
        Some(match arithmetic {
            Some((BinaryOp::Add, true)) if ty == Scalar::F32 && !may_flush => {
                add_keeping_subnormals(b, address, operands[0], site)
            }
            Some((_, true)) => b.atomic(ty, op, address.clone(), &operands, site),
            Some((op, false)) => by_exchange(b, op, address, operands[0], site),
            None => {
                operands.iter_mut().for_each(|operand| *operand = b.bitcast(*operand, ty.unsigned()));
                let old = b.atomic(ty.unsigned(), op, address.clone(), &operands, site);
                b.bitcast(old, ty)
            }
        })
    })
}

/// The hardware's atomic addition flushes subnormals to zero. From this magnitude on, that cannot change the
/// result: a subnormal old value is under half an ulp of the sum, and cancellation leaves a multiple of
/// 2⁻¹²⁴, which is never subnormal.
const LEAST_SAFE_ADDEND: f32 = f32::MIN_POSITIVE * (1 << 26) as f32;

fn add_keeping_subnormals(b: &mut Builder, address: &Address, addend: Operand, site: SiteId) -> Operand {
    let old = b.kernel.add_variable(Scalar::F32);
    let magnitude = b.unary(UnaryOp::Abs, addend);
    let is_tiny = b.less(magnitude, LEAST_SAFE_ADDEND);
    let exactly = b.nested(|b| {
        let found = by_exchange(b, BinaryOp::Add, address, addend, site);
        b.set(old, found);
    });
    let in_hardware = b.nested(|b| {
        let found = b.atomic(Scalar::F32, AtomicOp::Add, address.clone(), &[addend], site);
        b.set(old, found);
    });
    b.push(Statement::If(is_tiny, exactly, in_hardware));
    b.get(old)
}

fn by_exchange(b: &mut Builder, op: BinaryOp, address: &Address, operand: Operand, site: SiteId) -> Operand {
    let ty = b.type_of(operand);
    let old = update(b, ty.unsigned(), address, site, |b, bits| {
        let old = b.bitcast(bits, ty);
        let new = b.binary(op, old, operand);
        b.bitcast(new, ty.unsigned())
    });
    b.bitcast(old, ty)
}

/// Replaces an unsigned `word` with what `change` makes of it, and gives the earlier one.
pub fn update(
    b: &mut Builder,
    word: Scalar,
    address: &Address,
    site: SiteId,
    change: impl FnOnce(&mut Builder, Operand) -> Operand,
) -> Operand {
    let first = b.atomic(word, AtomicOp::Load, address.clone(), &[], site);
    let seen = b.variable(first);
    b.repeat_until(site, |b| {
        let expected = b.get(seen);
        let new = change(b, expected);
        // Skip the exchange if the value would not change, as when adding 0. That avoids contention.
        let changes = b.unequal(new, expected);
        b.when(changes, |b| {
            let found = b.atomic(word, AtomicOp::CompareExchange, address.clone(), &[expected, new], site);
            b.set(seen, found);
        });
        let found = b.get(seen);
        b.equal(found, expected)
    });
    b.get(seen)
}
