//! What the machine runs.

use super::routines::Routine;
use crate::ir::{
    AtomicOp, BinaryOp, Builtin, CompareOp, Kernel, MathFn, RegionId, Scalar, Scope, SiteId, UnaryOp, WarpOp,
};

/// The lanes that a routine takes at a time. They are also a warp.
pub const CHUNK: usize = 32;
pub const MAX_CHUNKS: usize = 32;

/// The threads that run together: one block, or several that share nothing.
#[derive(Clone, Copy)]
pub struct Team {
    pub block: [u32; 3],
    pub blocks: u32,
}

impl Team {
    pub fn threads_of_block(self) -> usize {
        self.block.iter().product::<u32>() as usize
    }

    pub fn chunks(self) -> usize {
        (self.threads_of_block() * self.blocks as usize).div_ceil(CHUNK)
    }

    /// Whether all its lanes have the same value of a builtin.
    pub fn agrees_on(self, builtin: Builtin) -> bool {
        match builtin {
            Builtin::LocalId(axis) => self.block[usize::from(axis)] == 1,
            Builtin::GroupId(_) => self.blocks == 1,
            Builtin::Lane => false,
            Builtin::LocalSize(_) | Builtin::NumGroups(_) | Builtin::WarpSize => true,
        }
    }
}

/// What a register holds for a lane. An integer of 8 or 16 bits is extended to a word, by its own signedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Bit,
    Word,
    Long,
}

impl Width {
    pub fn of(ty: Scalar) -> Self {
        match ty.size() {
            _ if ty == Scalar::Bool => Self::Bit,
            8 => Self::Long,
            _ => Self::Word,
        }
    }

    pub fn bytes_of_chunk(self) -> u16 {
        CHUNK as u16 * [1, 32, 64][self as usize] / 8
    }

    /// The integer type that a routine takes it for.
    pub fn unsigned(self) -> Scalar {
        [Scalar::Bool, Scalar::U32, Scalar::U64][self as usize]
    }
}

/// A value for each lane. A uniform one has a single chunk, which stands for all of them. So one routine serves
/// uniform and varying operands alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// The byte at which it lies. Until the registers are allocated, its number.
    pub at: u32,
    /// The bytes from one chunk to the next, which are 0 if it is uniform.
    pub step: u16,
    pub width: Width,
    /// It is the same in every block of a launch, so it is computed once.
    pub is_fixed: bool,
}

impl Register {
    pub fn is_uniform(self) -> bool {
        self.step == 0
    }
}

/// What an [`Op`] does. A type is that of the first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Unary(UnaryOp, Scalar),
    Binary(BinaryOp, Scalar),
    Compare(CompareOp, Scalar),
    Cast {
        from: Scalar,
        to: Scalar,
    },
    Fma(Scalar),
    /// `a * b` and then a sum with `c`, each rounded.
    Product(Sum, Scalar),
    Math(MathFn, Scalar),
    Select,
    Copy,
    /// A copy that leaves the inactive lanes alone. Any other operation may overwrite those.
    CopyActive,
    /// Which halves of each chunk of an index count up by one, and which are constant.
    Pattern,
    Warp(WarpOp),
    /// The index is the sum of the first operand, which is uniform, and the second. The third is the second's pattern.
    Load(Access),
    /// The same, and [`Op::result`] is the value.
    Store(Access),
    /// Its operands are the index, and then its own.
    Atomic(AtomicOp, Access),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sum {
    /// `product + c`
    Plus,
    /// `product - c`
    Minus,
    /// `c - product`
    TakenFrom,
}

/// The scalar at byte `index * stride + offset` of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub region: RegionId,
    pub ty: Scalar,
    pub stride: u64,
    pub offset: u64,
    /// No other worker can reach it.
    pub is_private: bool,
}

pub struct Op {
    pub routine: Routine,
    pub operation: Operation,
    pub result: Register,
    pub operands: [Register; 3],
}

pub enum Instruction {
    Run(Vec<Op>),
    /// Always forwards, as a `Branch` is.
    Jump(usize),
    Branch {
        condition: Register,
        jumps_if: bool,
        target: usize,
    },
    /// The end of a loop's body.
    Repeat {
        start: usize,
        /// It has a warp operation, so the lanes of a warp must be in the same trip.
        holds_warps: bool,
        /// Its lanes may be waiting for others of their block.
        may_wait: bool,
    },
    /// A barrier, or the start of a warp operation.
    Meet {
        scope: Scope,
        /// Whether lanes of this kernel may wait for each other. If not, they are all there already.
        may_pause: bool,
    },
    Return,
    /// `link` takes the instruction at which each lane goes on afterwards. Nothing recurs, so there is no stack.
    Call {
        entry: usize,
        link: Register,
    },
    Resume(Register),
    Check {
        holds: Register,
        report: Report,
    },
    Print(Report),
    Fence,
}

pub struct Report {
    pub site: SiteId,
    pub arguments: Vec<(Register, Scalar)>,
}

/// A value that is known before a team starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Constant(u64),
    /// The scalar at this byte of the argument block.
    Argument(Scalar, u64),
    Builtin(Builtin),
    /// Where the lane's local memory starts, in scalars of this size.
    LocalStart(u64),
}

/// A worker's memory is its registers, then the shared regions, then the locals.
pub struct Code {
    /// Without its body.
    pub kernel: Kernel,
    pub team: Team,
    pub inputs: Vec<(Register, Input)>,
    /// Computes the fixed registers.
    pub prologue: Vec<Op>,
    pub instructions: Vec<Instruction>,
    /// The first instruction of the kernel's own body. Those before it belong to functions.
    pub start: usize,
    pub register_bytes: usize,
    pub layout: Layout,
}

pub struct Layout {
    /// How many lanes have their copies of a local scalar side by side.
    pub interleaved: usize,
    /// By region, where a shared one lies in the block's memory, or a local one in a thread's.
    pub starts: Vec<u64>,
    pub shared_bytes: u64,
    /// Of one thread.
    pub local_bytes: u64,
}
