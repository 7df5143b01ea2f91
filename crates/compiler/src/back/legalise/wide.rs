//! Keeps a Vulkan driver from optimising 64-bit sums.
//!
//! NVIDIA's driver 580 gives wrong upper words in some programs that are right on lavapipe. This pass
//! and [`long_division`](super::long_division) avoid most of them; `docs/fuzzing.md` has the counts.
//! Sparing the sums that only index a buffer makes the primitives no faster.
//!
//! ```text
//! a + b    ⇒    (a + b) | zero      where the driver knows neither word of `zero`
//! ```

use super::Context;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::ir::{BinaryOp, Expr, Kernel, Scalar, Signature};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    rewrite_exprs(kernel, |b, ty, expr| {
        let (Scalar::U64 | Scalar::I64, Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..)) = (ty, expr) else {
            return None;
        };
        let (sum, word) = (b.compute(ty, expr.clone()), context.argument(b, Signature::OPAQUE_ZERO));
        let word = b.cast(word, Scalar::U64);
        let zero = b.mul(word, 0x1_0000_0001_u64);
        let zero = b.cast(zero, ty);
        Some(b.or(sum, zero))
    })
}
