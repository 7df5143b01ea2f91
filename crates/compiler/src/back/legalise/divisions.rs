//! Turns a division of a `U32` by a constant into a multiplication. NVRTC does that too, but where it knows the
//! dividend to be small, it first narrows it to 16 bits, which takes three times the instructions.
//!
//! ```text
//! a / 3    ⇒    (a as u64 * 0xAAAA_AAAB >> 32) as u32 >> 1
//! ```
//!
//! The method is Granlund and Montgomery's, in "Division by invariant integers using multiplication".

use super::rewrite::{Shorthand, rewrite_exprs};
use crate::ir::{BinaryOp, Builder, Expr, Kernel, Operand, Scalar};

pub fn run(kernel: Kernel) -> Kernel {
    rewrite_exprs(kernel, |b, ty, expr| match *expr {
        Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), a, Operand::Constant(divisor))
            if ty == Scalar::U32
                && (3..1 << 16).contains(&divisor.bits)
                && !divisor.bits.is_power_of_two() =>
        {
            let quotient = quotient(b, a, divisor.bits);
            let covered = b.mul(quotient, divisor);
            Some(if op == BinaryOp::Div { quotient } else { b.sub(a, covered) })
        }
        _ => None,
    })
}

fn quotient(b: &mut Builder, a: Operand, divisor: u64) -> Operand {
    let shift = divisor.ilog2();
    let reciprocal = |shift: u32| (1_u64 << (32 + shift)).div_ceil(divisor);
    let mut upper_half = |factor: u64| {
        let wide = b.cast(a, Scalar::U64);
        let product = b.mul(wide, factor);
        b.split(product)[1]
    };
    let error = reciprocal(shift) * divisor - (1 << (32 + shift));
    if error <= 1 << shift {
        let high = upper_half(reciprocal(shift));
        return b.shr(high, shift);
    }
    // The reciprocal needs 33 bits. Its top bit adds `a`, which is halved so that the sum cannot wrap.
    let high = upper_half(reciprocal(shift + 1) - (1 << 32));
    let rest = b.sub(a, high);
    let half = b.shr(rest, 1_u32);
    let sum = b.add(half, high);
    b.shr(sum, shift)
}
