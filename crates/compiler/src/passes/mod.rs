//! The optimiser: passes from IR to IR, and the plan that picks a form of a kernel for each launch.

#![allow(dead_code)]

mod dead;
mod footprint;
mod plan;
mod points_to;
mod promote;
mod resolve;
mod walk;

pub use plan::{Plan, Variant};

use crate::ir::Kernel;

/// How much a pass may change.
#[derive(Clone, Copy, PartialEq)]
enum Licence {
    /// The interpreter watches: shared and global accesses and float operations stay as they are.
    Observed,
    /// A backend has lowered the kernel, so its structure stays.
    Lowered,
}

/// Keeps every shared and global access, every check that can fail, and every site. Afterwards each
/// address has a constant region, and local memory that no run-time index reaches is gone.
pub fn simplify(mut kernel: Kernel) -> Kernel {
    let pinned = resolve::run(&mut kernel, resolve::Ambiguity::Branch);
    promote::run(&mut kernel, &pinned);
    dead::run(&mut kernel, Licence::Observed);
    kernel
}

/// Simplifies a kernel, and works out what a launch may promise about it.
pub fn optimise(kernel: Kernel) -> Plan {
    Plan::new(simplify(kernel))
}

/// Cheap clean-up, for a backend to call after its own passes. Every id keeps its meaning.
pub fn tidy(mut kernel: Kernel) -> Kernel {
    dead::run(&mut kernel, Licence::Lowered);
    kernel
}
