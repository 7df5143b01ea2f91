//! The IR: scalar values, byte-addressed memory and structured control flow, for one thread of a kernel.
//!
//! # An example
//!
//! ```text
//! #[device(inline = never)]
//! fn weigh(x: f32, weights: &[f32], i: usize) -> f32 { x * weights[i] }
//!
//! #[kernel]
//! fn total(weights: &[f32], out: &mut Global<f32>) {
//!     let mut sum = 0.0;
//!     for i in 0..out.len() { sum += weigh(out[i], weights, i); }
//!     out[0] = sum;
//! }
//! ```
//!
//! After the [passes](crate::passes), for a launch in which `out` is not empty, that is this [`Kernel`]. The words on
//! the right are not part of it.
//!
//! ```text
//! function 0 weigh {
//!   @0 `weights`: Buffer(0), 4 bytes        what its callers lend it
//!   %0: f32 = Parameter(0)                  x
//!   %1: u64 = Length(@0)                    every call passes the whole buffer
//!   %2: u64 = Parameter(3)                  i, after the slice's start and length
//!   %3: u32 = Cast(%2)
//!   %4: bool = Lt(%2, %1)
//!   check %4 else site4(%2, %1)             "index … is out of bounds for `weights`, whose length is …"
//!   %5: f32 = @0[%3 * 4]
//!   %6: f32 = Mul(%0, %5)
//!   result 0 = %6
//! }
//! kernel total {
//!   @0 `arguments`: Arguments, 80 bytes
//!   @1 `weights`: Buffer(0), 4 bytes
//!   @2 `out`: Buffer(1), 4 bytes
//!   %0: u64 = Length(@1)
//!   %1: u64 = Length(@2)
//!   %2: u32 = Cast(%1)
//!   $0 = 0.0_f32                            sum
//!   $1 = 0_u32                              i
//!   '1: loop {
//!     %3: u32 = $1
//!     %4: u64 = Cast(%3)
//!     %5: bool = Lt(%3, %2)
//!     if %5 {} else { break '1 }            so `out[i]` needs no check
//!     %6: u32 = Add(%3, 1_u32)
//!     $1 = %6
//!     %7: f32 = @2[%3 * 4]
//!     call 0(%7, 0_u64, %0, %4; @1)
//!     %8: f32 = Returned(0, 0)
//!     %9: f32 = $0
//!     %10: f32 = Add(%9, %8)
//!     $0 = %10
//!   }
//!   %11: f32 = $0
//!   @2[0] = %11
//! }
//! ```
//!
//! # Values and variables
//!
//! A body is a [`Block`] of [`Statement`]s. Expressions do not nest: a `Let` computes one [`Expr`] of constants and
//! earlier values, and names the result, as `%5`. That **value** is a [`Scalar`], never changes, and is visible to the
//! end of its block. There are no phi nodes. What changes, or leaves a block, goes through a **variable**, as `$0`.
//!
//! Each operation means what it means in Rust without overflow checks; [`eval`] is the definition.
//!
//! # Memory
//!
//! There are no structs and no pointers. Memory is a set of [`Region`]s, as `@2`: the buffers, the argument block,
//! shared arrays, constant tables and a thread's locals. An [`Address`] is a region and a sum of bytes, and a load or a
//! store moves one scalar. The front end gives each mutable local a region, and keeps a reference as a region's id, an
//! index and a length. The passes then make each id a constant, and each local that is not indexed a variable.
//!
//! # Control flow
//!
//! `If`, `Loop` and `Block` nest as in Rust, and `Break` and `Continue` name the label of one around them. There is no
//! `goto`, since WGSL has none. A loop has no condition: it repeats until something leaves it.
//!
//! # Faults
//!
//! An access tests nothing. A bounds check is a statement of its own, which a pass may prove and remove. A `Check` that
//! fails ends the thread. Its [`Site`] holds the user's line and the message, which stay on the host.
//!
//! # Functions
//!
//! Most calls are inlined before the IR. A [`Call`] passes scalars and lends regions, and carries a summary of the
//! function's [`Effects`], so that a pass sees one body at a time. The function is a `Kernel` with an [`Interface`].
//!
//! [`validate`] checks all these rules.

mod address;
mod attendance;
mod builder;
mod display;
pub mod eval;
pub mod exact;
mod function;
mod kernel;
pub(crate) mod link;
mod loop_notes;
mod operation;
mod scalar;
mod shape;
mod signature;
mod site;
mod statement;
mod validate;
pub(crate) mod walk;

pub(crate) use address::gcd;
pub use address::{Address, Term};
pub use attendance::{Attendance, Missing};
pub use builder::Builder;
pub use function::{Call, Effects, Interface};
pub use kernel::{FunctionId, Kernel, LabelId, Region, RegionId, SiteId, Space, ValueId, VariableId};
pub(crate) use link::link;
pub use loop_notes::{LoopNotes, Unrolling};
pub use operation::{AtomicOp, BinaryOp, Builtin, CompareOp, MathFn, MathMode, UnaryOp, WarpOp};
pub use scalar::{Constant, Scalar};
pub use shape::Shape;
pub use signature::{Access, Argument, BufferParameter, Need, Parameter, ParameterKind, Signature};
pub use site::{Event, Finding, Location, Message, Site};
pub use statement::{Block, Expr, Operand, Scope, Statement};
pub use validate::validate;

/// A block's other threads may wait in a loop for what a faulted one would have written. So a block with a
/// fault is ended when its barriers, or a warp's operations between two of them, come to a multiple of this.
pub const BARRIERS_WITH_A_FAULT: u32 = 16_384;
