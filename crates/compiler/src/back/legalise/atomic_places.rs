//! Lowers the atomics that lie where the target has none: in local memory and, on WGSL, in half of a word.
//!
//! A WGSL array has one element type. So in a struct with atomics of both widths, the narrow ones update a
//! 64-bit word in a compare-exchange loop.

use std::collections::HashSet;

use super::Context;
use super::atomics::update;
use super::calls::each_body;
use super::memory::index_of;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::Error;
use crate::ir::{Address, AtomicOp, Builder, Expr, Kernel, Operand, Scalar, SiteId, Space, Statement, walk};

pub fn run(kernel: Kernel, context: &Context) -> Result<Kernel, Error> {
    if !kernel.anywhere(|statement| matches!(statement, Statement::Let(_, Expr::Atomic(..)))) {
        return Ok(kernel);
    }
    let mut wide = HashSet::new();
    for body in kernel.bodies().filter(|_| context.is_wgsl()) {
        walk::each(&body.body, &mut |statement| {
            if let Statement::Let(value, Expr::Atomic(_, address, ..)) = statement
                && body[*value].size() == 8
            {
                wide.insert(address.region);
            }
        });
    }
    each_body(kernel, |body| {
        Ok(rewrite_exprs(body, |b, ty, expr| {
            let &Expr::Atomic(op, ref address, ref operands, site) = expr else { return None };
            if matches!(b.kernel[address.known_region()?].space, Space::Local | Space::Lent) {
                let old = b.load(ty, address.clone(), site);
                if op != AtomicOp::Load {
                    let new = result(b, op, old, operands);
                    b.push(Statement::Store(address.clone(), new, site));
                }
                return Some(old);
            }
            (ty.size() == 4 && wide.contains(&address.region))
                .then(|| in_half(b, ty, op, address, operands, site))
        }))
    })
}

fn in_half(
    b: &mut Builder,
    ty: Scalar,
    op: AtomicOp,
    at: &Address,
    operands: &[Operand],
    site: SiteId,
) -> Operand {
    let half = index_of(b, at, 4, Scalar::U32);
    let (index, parity) = (b.shr(half, 1_u32), b.and(half, 1_u32));
    let address = Address { terms: Vec::new(), offset: 0, ..*at }.indexed(index, 8);
    let is_high = b.unequal(parity, 0_u32);
    let own = |b: &mut Builder, word| {
        let [low, high] = b.split(word);
        let bits = b.select(is_high, high, low);
        b.bitcast(bits, ty)
    };
    let word = match op {
        AtomicOp::Load => b.atomic(Scalar::U64, op, address, &[], site),
        _ => update(b, Scalar::U64, &address, site, |b, word| {
            let (old, [low, high]) = (own(b, word), b.split(word));
            let new = result(b, op, old, operands);
            let new = b.bitcast(new, Scalar::U32);
            let halves = [b.select(is_high, low, new), b.select(is_high, new, high)];
            b.join(halves)
        }),
    };
    own(b, word)
}

/// What an operation leaves in memory that held `old`.
fn result(b: &mut Builder, op: AtomicOp, old: Operand, operands: &[Operand]) -> Operand {
    match (op, op.arithmetic()) {
        (_, Some(op)) => b.binary(op, old, operands[0]),
        (AtomicOp::Load, _) => old,
        (AtomicOp::CompareExchange, _) => {
            let is_expected = b.equal(old, operands[0]);
            b.select(is_expected, operands[1], old)
        }
        _ => operands[0],
    }
}
