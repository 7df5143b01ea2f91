//! Rust's operators, as kernels have them: integers wrap, and a bad division is a fault.
//!
//! These need no bound beyond the operator's own, so generic kernels need none either.

use std::ops;
use std::panic::Location;

use isokern_compiler::ir::{BinaryOp, Constant, Event, MathFn, Scalar, UnaryOp, eval};
use isokern_compiler::syntax::{Operator, Twin};

use crate::reflect::Reflect;
use crate::reflect::bits::{from_bits, read, write};
use crate::reflect::overload::{Sought, find_binary, find_comparisons, find_unary, find_update, is_sought};
use crate::reflect::slot::{Call, Describes};
use crate::thread::context;
use crate::thread::report::fault;

/// Who has called an operator.
pub enum Caller {
    Host,
    Kernel,
    Compiler,
}

/// An operator that is called from this file runs its native form. The location is a constant once the
/// operator is inlined, so a kernel pays nothing for this.
#[track_caller]
#[inline(always)]
pub fn caller(kind: Sought) -> Caller {
    if Location::caller().file() == file!() || context::is_in_launch() {
        Caller::Kernel
    } else if is_sought(kind) {
        Caller::Compiler
    } else {
        Caller::Host
    }
}

/// The type of `a`, if both operands are integers.
const fn integers<A: Reflect, B: Reflect>() -> Option<Scalar> {
    match (A::__NUMBER, B::__NUMBER) {
        (Some(a), Some(b)) if a.is_integer() && b.is_integer() => Some(a),
        _ => None,
    }
}

/// The type of `a`, if [`wrapped`] may have the result of `a op b`.
const fn own_arithmetic<A: Reflect, B: Reflect>(op: BinaryOp) -> Option<Scalar> {
    match (op, A::__NUMBER, B::__NUMBER) {
        (BinaryOp::Rem, Some(a), Some(_)) if a.is_float() => Some(a),
        _ => integers::<A, B>(),
    }
}

/// The result, where std's own operator might panic on overflow, or would ask the host's C library.
#[inline(always)]
#[track_caller]
fn wrapped(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    let count = b as u32 & (ty.bits() - 1);
    match op {
        BinaryOp::Rem if ty.is_float() => {
            Some(eval::math(MathFn::Fmod, Constant::new(ty, a), Constant::new(ty, b)).bits)
        }
        BinaryOp::Add => Some(a.wrapping_add(b)),
        BinaryOp::Sub => Some(a.wrapping_sub(b)),
        BinaryOp::Mul => Some(a.wrapping_mul(b)),
        BinaryOp::Shl => Some(a << count),
        BinaryOp::Shr if ty.is_signed() => Some((a as i64 >> count) as u64),
        BinaryOp::Shr => Some(a >> count),
        BinaryOp::Div | BinaryOp::Rem if b == 0 => fault(Event::DivisionByZero, &[]),
        BinaryOp::Div | BinaryOp::Rem if ty.is_signed() && b == u64::MAX && a == ty.range().0 as u64 => {
            fault(
                Event::Overflow(if matches!(op, BinaryOp::Div) {
                    "divide"
                } else {
                    "calculate the remainder"
                }),
                &[],
            )
        }
        _ => None,
    }
}

/// Calls an operator from this file. A function with `#[track_caller]` would pass its caller on.
#[inline(always)]
fn from_here<R>(operator: impl FnOnce() -> R) -> R {
    operator()
}

macro_rules! binary {
    ($($op:ident: $trait:ident $method:ident, $assign_trait:ident $assign:ident;)*) => {$(
        #[inline(always)]
        #[track_caller]
        pub fn $method<A: ops::$trait<B> + Reflect, B: Reflect>(a: A, b: B) -> Call<impl Describes, A::Output> {
            let twin = || {
                let overloads = find_binary::<A, B, _>(stringify!($method), ops::$trait::$method);
                Twin::Operator(Operator::Binary(BinaryOp::$op), overloads)
            };
            if let Some(ty) = const { own_arithmetic::<A, B>(BinaryOp::$op) }
                && let Some(bits) = wrapped(BinaryOp::$op, ty, A::__bits(&a), B::__bits(&b))
            {
                return Call::new(twin, from_bits(bits));
            }
            Call::new(twin, from_here(#[inline(always)] || ops::$trait::$method(a, b)))
        }

        #[inline(always)]
        #[track_caller]
        pub fn $assign<A: ops::$assign_trait<B> + Reflect, B: Reflect>(place: &mut A, b: B, is_racy: bool) -> Call<impl Describes, ()> {
            let twin = || {
                let overloads = find_update::<A, B>(stringify!($assign), ops::$assign_trait::$assign);
                Twin::Operator(Operator::Binary(BinaryOp::$op), overloads)
            };
            let mut copy = is_racy.then(|| read(place, true));
            let a = copy.as_mut().unwrap_or(&mut *place);
            if let Some(ty) = const { own_arithmetic::<A, B>(BinaryOp::$op) }
                && let Some(bits) = wrapped(BinaryOp::$op, ty, A::__bits(a), B::__bits(&b))
            {
                *a = from_bits(bits);
            } else {
                from_here(#[inline(always)] || ops::$assign_trait::$assign(a, b));
            }
            if let Some(result) = copy {
                write(place, result, true);
            }
            Call::new(twin, ())
        }
    )*};
}

binary! {
    Add: Add add, AddAssign add_assign;
    Sub: Sub sub, SubAssign sub_assign;
    Mul: Mul mul, MulAssign mul_assign;
    Div: Div div, DivAssign div_assign;
    Rem: Rem rem, RemAssign rem_assign;
    And: BitAnd bitand, BitAndAssign bitand_assign;
    Or: BitOr bitor, BitOrAssign bitor_assign;
    Xor: BitXor bitxor, BitXorAssign bitxor_assign;
    Shl: Shl shl, ShlAssign shl_assign;
    Shr: Shr shr, ShrAssign shr_assign;
}

#[inline(always)]
pub fn neg<A: ops::Neg + Reflect>(a: A) -> Call<impl Describes, A::Output> {
    let twin = || Twin::Operator(Operator::Unary(UnaryOp::Neg), find_unary::<A, A, _>("neg", ops::Neg::neg));
    let is_integer = const { integers::<A, A>().is_some() };
    Call::new(twin, if is_integer { from_bits(A::__bits(&a).wrapping_neg()) } else { -a })
}

#[inline(always)]
pub fn not<A: ops::Not + Reflect>(a: A) -> Call<impl Describes, A::Output> {
    Call::new(
        || Twin::Operator(Operator::Unary(UnaryOp::Not), find_unary::<A, A, _>("not", ops::Not::not)),
        !a,
    )
}

macro_rules! comparisons {
    ($($trait:ident $method:ident -> $output:ty;)*) => {$(
        #[inline(always)]
        pub fn $method<A: $trait<B> + Reflect, B: Reflect>(a: &A, b: &B) -> Call<impl Describes + use<A, B>, $output> {
            let twin = || {
                let overloads = find_comparisons::<A, B, _>($trait::$method);
                Twin::Operator(Operator::Compare(stringify!($method)), overloads)
            };
            Call::new(twin, $trait::$method(a, b))
        }
    )*};
}

comparisons! {
    PartialEq eq -> bool;
    PartialEq ne -> bool;
    PartialOrd lt -> bool;
    PartialOrd le -> bool;
    PartialOrd gt -> bool;
    PartialOrd ge -> bool;
}

#[inline(always)]
pub(crate) fn from<A, B: From<A>>(a: A) -> B {
    B::from(a)
}
