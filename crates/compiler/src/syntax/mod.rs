//! A device function as data: the tree that the macros write, and what rustc inferred about it.
//!
//! The tree knows no types. Wherever Rust's meaning depends on one, the tree
//! names a [`Fact`], which rustc settled while it type-checked a copy of the body that never runs.

mod text;
mod tree;
mod twin;
mod types;

pub use text::Source;
pub use tree::{
    Arm, Binding, BindingMode, Destination, Expr, FactId, Function, Inlining, Label, Literal, LocalId,
    Operation, Pattern, Statement, Typing,
};
pub use twin::{
    ADDRESS_SPACES, Adapter, Consumer, Data, Describe, Fact, Index, Instance, Intrinsic, Namesake, Operator,
    Overload, Query, Receiver, Twin,
};
pub use types::{Compound, Derives, Field, Flattening, Implicit, Impls, PointerKind, Type, Variant};
