//! What a call resolves to, for one instantiation of its generics.
#![allow(missing_docs)]

use super::{Function, Type};
use crate::ir::{AtomicOp, BinaryOp, Builtin, MathFn, Message, Scalar, Scope, UnaryOp, WarpOp};

/// Describes one instantiation of a function. It is lazy, so that recursion can be reported.
pub type Describe = fn() -> Twin;

/// A host value as scalars in order. An enum gives its tag and its own fields, a reference what
/// it points to, and a slice its length first.
#[derive(Clone, Debug, Hash)]
pub struct Data {
    pub ty: Type,
    pub scalars: Vec<u64>,
}

/// Something that rustc inferred.
#[derive(Clone, Debug)]
pub enum Fact {
    /// With its name in Rust, which tells `usize` from `u64`.
    Type(Type, &'static str),
    Constant(Data),
    Callee(Describe),
    /// A callee, with its receiver unless that is of a type parameter.
    Method(Describe, Option<Receiver>),
    /// The last fact of a trait's function, with the inherent functions that may hide it.
    OfTrait {
        name: &'static str,
        namesakes: Vec<Namesake>,
    },
    Holds(bool),
    /// The name and the line of a path, if it leads to a variant of another name.
    Renamed(Option<(&'static str, u32)>),
    /// A format, and the type of the values that it takes.
    Message(Message, Type),
}

/// An inherent function that has the name of a trait's function. Rust prefers it, even if a kernel cannot see it.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Namesake {
    pub name: &'static str,
    /// What stands before `Self` in the type of its first parameter: `""`, `"&"` or `"&mut "`.
    pub receiver: Option<&'static str>,
}

/// What a method is called on.
#[derive(Clone, Debug, Hash)]
pub struct Receiver {
    /// Its `type_name`, references included.
    pub type_name: &'static str,
    /// Its inherent functions that are named like a method of `Ord`, `Clone` and their kin.
    pub namesakes: Vec<Namesake>,
}

/// Tells apart the instantiations of functions, which a [`Describe`] does not: each caller has one of its own.
/// It holds the addresses of the function's tree and of the code behind each fact.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance(pub Vec<usize>);

/// What stands for a function in a kernel.
#[derive(Debug)]
pub enum Twin {
    Function(&'static Function, Vec<Fact>, Instance),
    Intrinsic(Intrinsic),
    /// A function of no arguments that the host has run.
    Constant(Data),
    /// An operator or a conversion, with the `#[device]` impls that it reaches.
    Operator(Operator, Vec<Overload>),
    /// A function without `#[device]`, which the macro took for one of std.
    OfTheHost(&'static str),
    /// A function that no kernel can call, and why.
    Refused(String),
    /// `Default::default`: the host's value, in which `#[device]` impls make the parts of their types.
    Default {
        data: Data,
        overloads: Vec<Overload>,
        /// Whether native code may get another value for the rest.
        needs_ir: bool,
    },
    /// `Clone::clone` of this type: a copy, in which `#[device]` impls make the parts of their types.
    Clone(Type, Vec<Overload>),
    /// An adapter of iterators, and its form in device code for those whose items have no position.
    Adapter(Adapter, Describe),
    /// `RangeBounds::start_bound` or `end_bound`, with its result.
    Bound {
        ty: Type,
        is_end: bool,
    },
    /// `mem::transmute` to this type. Both types have this size on the host.
    Transmute(Type, u64),
    /// A user's own `max`, `min` or `clamp` in an impl of `Ord`.
    Override(Describe),
    /// Wraps its argument in this struct.
    Newtype(Type),
    /// `std::array::from_fn`, for this array.
    FromFn(Type),
    /// A user's `Index`, and the `IndexMut` beside it.
    Subscript(Describe, Option<Describe>),
}

impl From<Intrinsic> for Twin {
    fn from(intrinsic: Intrinsic) -> Self {
        Self::Intrinsic(intrinsic)
    }
}

/// One method of a `#[device]` impl of a trait of std.
#[derive(Clone, Debug)]
pub struct Overload {
    pub method: &'static str,
    /// The `type_name` of `Self`.
    pub owner: &'static str,
    /// The `type_name` of the other operand.
    pub operand: &'static str,
    pub describe: Describe,
}

#[derive(Clone, Debug, Hash)]
pub enum Operator {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// `+=` and its kin, whose first operand is a reference.
    Assign(BinaryOp),
    /// Named as the method of `PartialEq`, `PartialOrd` or `Ord`.
    Compare(&'static str),
    /// `From`, to this type.
    Convert(Type),
    /// `TryFrom`, with this result.
    TryConvert(Type),
    /// A method of another trait of std, as `Trait::method`.
    Method(&'static str),
}

/// The six indexing helpers.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Index {
    GlobalId,
    GlobalSize,
    NumGroups,
    LocalId,
    LocalSize,
    GroupId,
}

/// A question that the library asks about the target. The answer is a constant.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Query {
    HasFunction(MathFn, Scalar),
    Fuses,
    FmaFlushes(Scalar),
    ReducesAngles,
    IsStrict,
}

/// A method of `Iterator` that gives another.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Adapter {
    IntoIter,
    /// `iter` and `iter_mut` of a slice.
    Iter,
    Rev,
    StepBy,
    Enumerate,
    Zip,
    Skip,
    Take,
    Copied,
    Map,
    Filter,
    /// Makes an iterator of a closure, which is told whether items are wanted from the back, and calls
    /// [`Intrinsic::Emit`] for each. It is resumable if it can be left in such a call, and started again.
    Generate {
        is_resumable: bool,
    },
    /// `Rev` if its second argument holds, which is a constant.
    FromEnd,
    /// Changes no item, and keeps a value for [`Intrinsic::Remainder`].
    WithRemainder,
    /// Changes no item, and tells how the loop over them is written in std.
    Consume(Consumer),
}

/// The method of std that a consumer is built on. It decides which closures run once the items are used up.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Consumer {
    Fold,
    /// As `find` and `any` are.
    TryFold,
    /// `next`, and then `fold`.
    Reduce,
}

/// The address spaces, as `{:p}` shows them.
pub const ADDRESS_SPACES: [&str; 4] = ["local", "global", "shared", "constant"];

/// What the library is built from.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Intrinsic {
    /// The operation as the IR defines it: without the checks of Rust's operator.
    Unary(UnaryOp),
    Binary(BinaryOp),
    Fma,
    Math(MathFn),
    /// From a scalar, or from a struct of one.
    Bitcast(Scalar),
    Index(Index),
    Builtin(Builtin),
    Atomic(AtomicOp),
    Warp(WarpOp),
    Barrier(Scope),
    AllAttend(Scope),
    Uniform(Scope),
    Fence,
    Query(Query),
    /// From here on, the function's operators check for overflow if its caller's do.
    InheritOverflowChecks,
    /// What a reference points to.
    Read,
    /// An `Option<T>` as a `Result<(), T>`, which has the same tag.
    Branch,
    Length,
    /// A reference to an element, without a check.
    Element,
    /// A reference's place among [`ADDRESS_SPACES`] as a `u32`, and its offset as a `u64`.
    Address,
    /// Whether a range holds a value.
    Contains,
    /// A reference to one end of an inclusive range.
    Bound {
        is_end: bool,
    },
    Adapter(Adapter),
    /// Hands an item to the loop that runs the current generator.
    Emit,
    /// How many items an iterator has left.
    Count,
    /// What `chunks_exact` leaves over.
    Remainder,
    /// `&[[T; N]]` as `&[T]`.
    Flatten,
    /// A reference to [cells](Type::cells), as one to a `Global`.
    View,
}
