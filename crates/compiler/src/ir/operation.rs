//! The operations on scalars.

/// How far a float result may stray from the host's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MathMode {
    /// A multiply and an add may fuse, and nothing else. `/` and `sqrt` are correctly rounded, and
    /// every other function meets OpenCL's full-profile bound.
    #[default]
    Precise,
    /// The same bits on every device, transcendental functions included.
    Strict,
    /// The hardware's approximations.
    Fast,
}

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum UnaryOp {
    /// Wraps on integers. Flips the sign bit of a float, of zero and NaN too.
    Neg,
    /// Bitwise on integers, logical on `Bool`.
    Not,
    /// The three counts give a `U32`.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    /// Floats only: clears the sign bit.
    Abs,
    Floor,
    Ceil,
    Trunc,
    RoundTiesEven,
    /// Correctly rounded, except in `Fast`.
    Sqrt,
}

/// An operation on two values of one type, except that a shift count is a `U32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// `MIN / -1` wraps. An integer divisor of 0 gives any value, and must not trap.
    /// On floats it is correctly rounded, except in `Fast`.
    Div,
    /// Integers only, with the sign of the dividend. The limits are those of `Div`.
    Rem,
    /// The upper half of the product of two `U32` or two `U64`.
    MulHigh,
    And,
    Or,
    Xor,
    /// The count is taken modulo the type's bits.
    Shl,
    Shr,
    /// On floats a NaN loses, and -0 is less than +0.
    Min,
    Max,
}

/// A comparison. Only `Ne` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
}

/// A float function of the target's own library. The front end emits one only where that library
/// is good enough for the math mode: never in `Strict`, and on WGSL only in `Fast`, for `F32`, and
/// if WGSL has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum MathFn {
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Exp,
    Exp2,
    ExpM1,
    Ln,
    Log2,
    Log10,
    Ln1p,
    Cbrt,
    /// Only a guess, for the routine that repairs `Sqrt`.
    InverseSqrt,
    /// This and those below take two arguments.
    Atan2,
    Powf,
    Hypot,
    /// Rust's `%`.
    Fmod,
}

/// An atomic access, with relaxed ordering. All but `Store` give the earlier value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AtomicOp {
    /// Takes no operand.
    Load,
    Store,
    Swap,
    Add,
    Sub,
    /// On floats, as [`BinaryOp::Min`].
    Min,
    Max,
    And,
    Or,
    Xor,
    /// Takes the expected value, then the new one. It never fails spuriously, so it succeeded if
    /// the result equals the expected value.
    CompareExchange,
}

impl AtomicOp {
    /// How it combines the old value with its operand, if it does.
    #[inline(always)]
    pub fn arithmetic(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Load | Self::Store | Self::Swap | Self::CompareExchange => return None,
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::Min => BinaryOp::Min,
            Self::Max => BinaryOp::Max,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
        })
    }
}

/// An exchange among those lanes of a warp that reach this statement in the same iteration of each
/// loop around it. So no pass may copy one into several branches, or merge two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WarpOp {
    /// `(value: U32, lane: U32) -> U32`. A lane that is not here gives any value.
    Shuffle,
    /// `(vote: Bool) -> U64`, a bit for each lane.
    Ballot,
    /// `() -> U64`, a bit for each lane that is here or has faulted.
    HereOrFaulted,
}

/// What a thread knows of its place in the launch. Each is a `U32`; the number is the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Builtin {
    LocalId(u8),
    LocalSize(u8),
    GroupId(u8),
    NumGroups(u8),
    WarpSize,
    Lane,
}
