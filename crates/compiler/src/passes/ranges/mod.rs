//! Range analysis: an interval for every integer, as a function of the launch, and the passes that use it.
//!
//! [`analysis`] turns a kernel into a [`graph`] of operations on intervals. Evaluated with inputs that cover
//! every possible launch, the graph bounds the values at compile time. Evaluated on one launch's grid and
//! arguments, the same graph says which checks cannot fail in that launch.

pub mod analysis;
mod facts;
pub mod graph;
pub mod interval;
pub mod narrow;
pub mod offsets;
pub mod overshoot;
pub mod prune;
mod variables;
