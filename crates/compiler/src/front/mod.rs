//! From a kernel's [`Twin`](crate::syntax::Twin) to the IR: inlines most calls, and turns
//! structs, references, patterns, closures and iterators into scalars, regions and branches.

mod borrow;
mod call;
mod closure;
mod compare;
mod constant;
mod control;
mod convert;
mod effects;
mod entry;
mod expr;
mod fieldwise;
mod flatten;
mod intrinsic;
mod kept;
mod memory;
mod message;
mod nan;
mod operator;
mod order;
mod outline;
mod overlay;
mod parameters;
mod pattern;
mod place;
mod refusals;
mod sequence;
mod shuffle;
mod state;
mod user_deref;
mod user_index;
mod value;
mod wide;

use std::collections::BTreeSet;

use crate::ir::{Kernel, Location, MathMode, Scalar};
use crate::syntax::Describe;
use crate::{Error, on_deep_stack};
pub use outline::Outline;

/// What the target's float hardware can be trusted with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hardware {
    /// Whether its transcendental functions meet OpenCL's bounds. WGSL's do not.
    pub has_math_library: bool,
    /// Whether `fma` rounds once.
    pub fuses: bool,
    /// The types whose subnormals it flushes.
    pub fma_flushes: &'static [Scalar],
    /// Whether its `sin`, `cos` and `tan` stay within their bounds for the largest angles too.
    pub reduces_angles: bool,
}

impl Hardware {
    /// The host's own library. glibc's `cos` is off by 8 ulp at a huge angle near a multiple of π / 2.
    /// mingw's `sin`, `cos`, `ln_1p` and `powf` miss their bounds at ordinary arguments, so none of it is used.
    pub const HOST: Self = Self {
        has_math_library: !cfg!(all(windows, target_env = "gnu")),
        fuses: true,
        fma_flushes: &[],
        reduces_angles: false,
    };
}

impl Default for Hardware {
    fn default() -> Self {
        Self { has_math_library: true, reduces_angles: true, ..Self::HOST }
    }
}

/// Which functions stay functions in the IR. In a kernel that is too large to inline whole, the large ones do too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Keeping {
    /// Those with `inline = never`.
    #[default]
    AsAsked,
    /// As few as may be, since the IR serves to prove things about native code.
    ForProofs,
    /// All that can, for tests.
    Everything,
}

/// What to expand a kernel for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Options {
    pub math: MathMode,
    pub hardware: Hardware,
    /// Checks `get_unchecked` too.
    pub diagnose: bool,
    /// Makes integer overflow a fault where it panics in a debug build of the host.
    pub check_overflow: bool,
    /// Makes it a fault when an operation of the user's makes a NaN out of numbers.
    pub check_nan: bool,
    pub keeping: Keeping,
}

/// An argument that a kernel is compiled for: a scalar's value, or the length of a slice, which
/// then lies in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fixed {
    /// The parameter's position.
    pub parameter: usize,
    /// The value or the length.
    pub bits: u64,
}

/// A kernel in the IR.
#[derive(Debug)]
pub struct Expansion {
    /// The kernel.
    pub kernel: Kernel,
    /// The line of its function.
    pub location: Location,
    /// Whether an overloaded operator calls an indexing helper.
    pub operator_asks_position: bool,
    /// Whether a thread can tell how the grid is cut into blocks along x.
    pub sees_block_width: bool,
    /// Whether native code could do otherwise than the IR says, so that `cpu` must run the IR.
    /// `docs/internals/architecture.md` lists the causes.
    pub needs_ir: bool,
    /// The written buffers whose elements it takes plain references to.
    pub borrowed_buffers: BTreeSet<u32>,
}

/// Expands a kernel.
pub fn expand(describe: Describe, fixed: &[Fixed], options: &Options) -> Result<Expansion, Error> {
    on_deep_stack(|| state::Expander::new(*options).kernel(describe, fixed))
}
