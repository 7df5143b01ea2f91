//! What one launch's grid and arguments show about a kernel.

mod assumptions;
mod disjoint;
mod history;
mod inputs;
mod latest;
mod plan;
mod selector;
mod shape;
mod sizes;

pub use plan::{Plan, Variant};
pub use selector::Selector;
