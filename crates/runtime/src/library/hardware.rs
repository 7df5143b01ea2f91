//! The operations of the IR, as device functions. None of them checks its operands.

use isokern_compiler::front::Hardware;
use isokern_compiler::ir::{BinaryOp, Constant, MathFn, Scalar, UnaryOp, eval};
use isokern_compiler::syntax::{Intrinsic, Operator, Query, Twin, Type};

use crate::device;
use crate::reflect::Reflect;
use crate::reflect::bits::from_bits;
use crate::thread::context::Context;

const fn scalar<T: Reflect>() -> Scalar {
    T::__NUMBER.expect("the hardware works on numbers")
}

#[inline(always)]
fn constant<T: Reflect>(value: T) -> Constant {
    Constant::new(const { scalar::<T>() }, T::__bits(&value))
}

macro_rules! operations {
    ($($name:ident($($operand:ident: $ty:ty),*) -> $output:ty = $arity:ident($op:expr) by $eval:ident;)*) => {$(
        #[device(__builtin)]
        #[twin(Intrinsic::$arity($op))]
        pub fn $name<T: Reflect>($($operand: $ty),*) -> $output {
            from_bits(eval::$eval($op, $(constant($operand)),*).bits)
        }
    )*};
}

operations! {
    count_ones(a: T) -> u32 = Unary(UnaryOp::CountOnes) by unary;
    leading_zeros(a: T) -> u32 = Unary(UnaryOp::LeadingZeros) by unary;
    trailing_zeros(a: T) -> u32 = Unary(UnaryOp::TrailingZeros) by unary;
    reverse_bits(a: T) -> T = Unary(UnaryOp::ReverseBits) by unary;
    abs(a: T) -> T = Unary(UnaryOp::Abs) by unary;
    sqrt(a: T) -> T = Unary(UnaryOp::Sqrt) by unary;
    divide(a: T, b: T) -> T = Binary(BinaryOp::Div) by binary;
    remainder(a: T, b: T) -> T = Binary(BinaryOp::Rem) by binary;
    mul_high(a: T, b: T) -> T = Binary(BinaryOp::MulHigh) by binary;
    min(a: T, b: T) -> T = Binary(BinaryOp::Min) by binary;
    max(a: T, b: T) -> T = Binary(BinaryOp::Max) by binary;
}

/// Whether the caller is a loop that is compiled for the instructions that round and fuse. Only optimisation
/// inlines std's methods into it.
#[inline(always)]
fn has_instructions<C: Context>(_: C) -> bool {
    C::IS_PROVEN && !cfg!(debug_assertions)
}

macro_rules! roundings {
    ($($name:ident: $op:ident,)*) => {$(
        #[device(__builtin)]
        #[twin(Intrinsic::Unary(UnaryOp::$op), context)]
        pub fn $name<T: Reflect>(a: T) -> T {
            let (op, a) = (UnaryOp::$op, constant(a));
            from_bits(if has_instructions(context) { eval::unary_by_std(op, a) } else { eval::unary(op, a) }.bits)
        }
    )*};
}

roundings! {
    floor: Floor,
    ceil: Ceil,
    trunc: Trunc,
    round_ties_even: RoundTiesEven,
}

#[device(__builtin)]
#[twin(Intrinsic::Fma, context)]
pub fn fma<T: Reflect>(a: T, b: T, c: T) -> T {
    let (a, b, c) = (constant(a), constant(b), constant(c));
    from_bits(if has_instructions(context) { eval::fma_by_std(a, b, c) } else { eval::fma(a, b, c) }.bits)
}

/// `a as B`, between integers.
#[device(__builtin)]
#[twin(Twin::Operator(Operator::Convert(Type::Scalar(scalar::<B>())), Vec::new()))]
pub fn cast<A: Reflect, B: Reflect>(a: A) -> B {
    from_bits(A::__bits(&a))
}

/// A function that the target's own library may have.
pub trait Function {
    const WHICH: MathFn;
}

/// Whether the target's own `F` is good enough for the math mode.
#[device(__builtin)]
#[twin(Intrinsic::Query(Query::HasFunction(F::WHICH, scalar::<T>())), context)]
pub fn has<F: Function, T: Reflect>() -> bool {
    Query::HasFunction(F::WHICH, const { scalar::<T>() }).answer(context.math(), Hardware::HOST)
}

/// The target's own `F`. One that takes a single argument ignores `b`.
#[device(__builtin)]
#[twin(Intrinsic::Math(F::WHICH))]
pub fn call<F: Function, T: Reflect>(a: T, b: T) -> T {
    from_bits(eval::math(F::WHICH, constant(a), constant(b)).bits)
}

/// Whether [`fma`] is good enough for the math mode.
#[device(__builtin)]
#[twin(Intrinsic::Query(Query::Fuses))]
pub fn fuses() -> bool {
    true
}

/// Whether [`fma`] flushes subnormals of this type.
#[device(__builtin)]
#[twin(Intrinsic::Query(Query::FmaFlushes(scalar::<T>())), context)]
pub fn fma_flushes<T: Reflect>() -> bool {
    Query::FmaFlushes(const { scalar::<T>() }).answer(context.math(), Hardware::HOST)
}

/// Whether the target's own `sin`, `cos` and `tan` are good enough for huge angles too.
#[device(__builtin)]
#[twin(Intrinsic::Query(Query::ReducesAngles), context)]
pub fn reduces_angles() -> bool {
    Query::ReducesAngles.answer(context.math(), Hardware::HOST)
}

/// Whether results must have the same bits on every device.
#[device(__builtin)]
#[twin(Intrinsic::Query(Query::IsStrict), context)]
pub fn is_strict() -> bool {
    Query::IsStrict.answer(context.math(), Hardware::HOST)
}

/// Has `check` report an overflow in the rest of a function if it would in the caller, as std's methods panic.
#[device(__builtin, inline = always)]
#[twin(Intrinsic::InheritOverflowChecks)]
pub fn inherit_overflow_checks() {}
