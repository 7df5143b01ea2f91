//! Race-free kernels whose threads work together: shared memory, barriers, early returns, collectives
//! and atomics.
//!
//! Plain Rust cannot run these, so `model` says what each must give. `tree`, `draw` and `model` are
//! also compiled into a batch, which draws each program again from its seed.

mod draw;
#[allow(dead_code, reason = "it runs in a batch's binary, and is only type-checked here")]
mod model;
mod print;
mod tree;

pub use self::print::program;

/// The files that a batch needs, as the modules of `cooperative`.
pub const SOURCES: [(&str, &str); 3] = [
    ("draw", include_str!("draw.rs")),
    ("model", include_str!("model.rs")),
    ("tree", include_str!("tree.rs")),
];

#[allow(unused_imports, reason = "likewise")]
pub use self::{draw::draw, model::*, tree::*};

/// Whether this seed gives a cooperative kernel.
pub fn is_drawn(seed: u64) -> bool {
    seed % 3 == 2
}
