//! The flat IR: one kernel with every call inlined, scalar values, byte-addressed memory and
//! structured control flow.
//!
//! Each operation means what it means in Rust without overflow checks; [`eval`] is the definition.

mod address;
mod attendance;
mod builder;
mod display;
pub mod eval;
pub mod exact;
mod kernel;
mod operation;
mod scalar;
mod shape;
mod signature;
mod site;
mod statement;
mod unrolling;
mod validate;
pub(crate) mod walk;

pub use address::{Address, Term};
pub use attendance::{Attendance, Missing};
pub use builder::Builder;
pub use kernel::{Kernel, LabelId, Region, RegionId, SiteId, Space, ValueId, VariableId};
pub use operation::{AtomicOp, BinaryOp, Builtin, CompareOp, MathFn, MathMode, UnaryOp, WarpOp};
pub use scalar::{Constant, Scalar};
pub use shape::Shape;
pub use signature::{Access, BufferParameter, Parameter, ParameterKind, Signature};
pub use site::{Event, Finding, Location, Message, Site};
pub use statement::{Block, Expr, Operand, Scope, Statement};
pub use unrolling::Unrolling;
pub use validate::validate;

/// A block's other threads may wait in a loop for what a faulted one would have written. So a block with a
/// fault is ended when its barriers, or a warp's operations between two of them, come to a multiple of this.
pub const BARRIERS_WITH_A_FAULT: u32 = 16_384;
