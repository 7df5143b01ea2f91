//! Keeps a Vulkan driver from optimising 64-bit sums.
//!
//! NVIDIA's driver 580 gives wrong upper words in some programs that are right on lavapipe. This pass
//! and [`long_division`](super::long_division) avoid most of them; `docs/fuzzing.md` has the counts.
//!
//! ```text
//! a + b    ⇒    (a + b) | zero      where the driver knows neither word of `zero`
//! ```

use std::collections::HashMap;

use super::Context;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::ir::{BinaryOp, Expr, Kernel, Scalar, Signature};

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let mut plain_sums = HashMap::new();
    rewrite_exprs(kernel, |b, ty, expr| {
        // An index needs only the lower word, and is faster if the driver sees how it was made.
        if let (Scalar::U32, Expr::Cast(hidden)) = (ty, expr) {
            return plain_sums.get(hidden).map(|&sum| b.cast(sum, ty));
        }
        let (Scalar::U64 | Scalar::I64, Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..)) = (ty, expr) else {
            return None;
        };
        let (sum, word) = (b.compute(ty, expr.clone()), context.argument(b, Signature::OPAQUE_ZERO));
        let word = b.cast(word, Scalar::U64);
        let zero = b.mul(word, 0x1_0000_0001_u64);
        let zero = b.cast(zero, ty);
        let hidden = b.or(sum, zero);
        plain_sums.insert(hidden, sum);
        Some(hidden)
    })
}
