//! The top of a shader, which says what it needs beyond core WGSL.

use crate::back::WGSL_SUBGROUPS;
use crate::back::legalise::Legal;
use crate::ir::{Expr, Scalar, Scope, Statement};

/// WGSL allows 127 levels. Tint counts two for each branch or loop, and a compare-exchange adds a loop with a branch.
const STANDARD_DEPTH: usize = 60;

pub fn declarations(legal: &Legal) -> String {
    let kernel = &legal.kernel;
    let computes = |is_wanted: fn(Scalar, &Expr) -> bool| {
        kernel.bodies().any(|body| {
            body.any(|it| matches!(it, Statement::Let(value, expr) if is_wanted(body[*value], expr)))
        })
    };
    let foreign = [
        ("f64", computes(|ty, _| ty == Scalar::F64)),
        ("64-bit integers", computes(|ty, _| ty.is_wide())),
        ("64-bit atomics", computes(|ty, expr| ty.is_wide() && matches!(expr, Expr::Atomic(..)))),
        ("atomic floats", computes(|ty, expr| ty.is_float() && matches!(expr, Expr::Atomic(..)))),
        ("subgroupBarrier", kernel.anywhere(|it| matches!(it, Statement::Barrier(Scope::Warp, _)))),
        ("deep nesting", legal.depth() > STANDARD_DEPTH),
    ];
    let foreign = Vec::from_iter(foreign.into_iter().filter_map(|(name, is_used)| is_used.then_some(name)));

    let mut text = String::new();
    if !foreign.is_empty() {
        text +=
            &format!("// This kernel needs what wgpu has and standard WGSL lacks: {}.\n", foreign.join(", "));
    }
    if legal.uses_warps() {
        text += WGSL_SUBGROUPS;
    }
    text + "\n"
}
