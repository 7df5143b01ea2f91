//! The flat instructions that the machine runs.

mod arithmetic;
mod calls;
mod compile;
mod layout;
mod marks;

pub use arithmetic::Function;
pub use compile::compile;
pub use layout::{Layout, RegionInfo, Storage, Uses};

use crate::ir::{AtomicOp, Builtin, Kernel, Location, RegionId, Scalar, Scope, SiteId, WarpOp};
/// Its rows hold the bits of each scalar, zero-extended.
pub use crate::registers::Register;

/// Runs `$body` for each set bit of a mask of lanes, from the lowest up.
macro_rules! for_lanes {
    ($lane:ident in $mask:expr => $body:expr) => {{
        let mut rest: u64 = $mask;
        while rest != 0 {
            let $lane = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            $body;
        }
    }};
}
pub(super) use for_lanes;

/// A compiled kernel.
pub struct Code {
    /// Without its body.
    pub kernel: Kernel,
    pub instructions: Vec<Instruction>,
    /// The registers that are filled before a block starts, and that no instruction writes.
    pub inputs: Vec<(Register, Input)>,
    /// Each register's row of the register file. Registers that are never live together share one.
    pub rows: Vec<usize>,
    pub row_count: usize,
    pub layout: Layout,
    /// The distinct lines of the accesses.
    pub lines: Vec<Location>,
    pub has_fence: bool,
    /// The place of each progress mark. `last_mark` holds the index of the one that a thread passed last.
    pub marks: Vec<Place>,
    pub last_mark: Register,
    /// The first instruction of the kernel's own body. Those before it belong to functions.
    pub start: usize,
    /// Holds the index of the latest [`Call`] in the kernel's own body.
    pub last_call: Register,
}

/// A value that is known before a block starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Constant(u64),
    Builtin(Builtin),
    Length(RegionId),
    /// The scalar at this byte of the argument block.
    Argument(Scalar, u64),
}

pub enum Instruction {
    Compute {
        function: Function,
        result: Register,
        operands: [Register; 3],
    },
    Access(Access),
    /// Always forwards.
    Jump(usize),
    /// Always forwards.
    JumpUnless(Register, usize),
    Repeat(Repeat),
    Return,
    Call(Call),
    /// Goes on after the `Call` whose index is in the register.
    Resume(Register),
    Check {
        holds: Register,
        arguments: Vec<Register>,
        site: SiteId,
    },
    Print {
        arguments: Vec<Register>,
        site: SiteId,
    },
    Meet(Meeting),
    Fence,
}

/// A jump to a function, whose arguments are in its registers already. Nothing recurs, so there is no stack.
pub struct Call {
    pub entry: usize,
    /// The function's register for the index of this instruction.
    pub link: Register,
    /// That of a lane which is in the function, if this call is in the kernel's own body.
    pub place: Place,
}

/// The end of a loop's body.
pub struct Repeat {
    pub start: usize,
    /// Counts the iterations of a loop that holds a [`Meeting`].
    pub counter: Option<Register>,
    /// The loop holds an atomic, so it may be waiting for another thread, and must let that one run.
    pub yields: bool,
    /// The place of a lane that has just taken this jump.
    pub place: Place,
    pub site: SiteId,
}

/// A load, a store or an atomic, at byte `index * stride + offset` of a region.
pub struct Access {
    pub kind: AccessKind,
    pub ty: Scalar,
    pub region: RegionSource,
    pub index: Register,
    pub stride: u64,
    pub offset: u64,
    /// The value to store, or the register for the result of a load or an atomic.
    pub value: Register,
    pub operands: [Register; 2],
    pub site: SiteId,
    /// An index into [`Code::lines`].
    pub line: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic(AtomicOp),
}

/// A barrier or a warp operation: a place where threads wait for each other.
pub struct Meeting {
    pub scope: Scope,
    pub exchange: Option<Exchange>,
    pub place: Place,
    pub site: SiteId,
}

/// How far a thread has got through the kernel. Places are ordered lexicographically: by the start and then
/// the iteration of each loop, from the outermost in, and last by the instruction.
pub struct Place {
    /// The enclosing loops that hold a [`Meeting`].
    pub loops: Vec<Iteration>,
    pub at: usize,
}

#[derive(Clone, Copy)]
pub struct Iteration {
    /// The loop's first instruction.
    pub start: usize,
    pub counter: Register,
}

pub struct Exchange {
    pub op: WarpOp,
    pub result: Register,
    pub operands: [Register; 2],
}

#[derive(Clone, Copy)]
pub enum RegionSource {
    Known(RegionId),
    Chosen(Register),
}
