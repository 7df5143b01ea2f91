//! Rust's operators, as kernels have them: integers wrap, and a bad division is a fault.
//!
//! These need no bound beyond the operator's own, so generic kernels need none either. Without optimisation they stay
//! calls, since inlining them is most of what such a build would spend on a kernel.

use std::ops;
use std::panic::Location;

use isokern_compiler::ir::{BinaryOp, Constant, Event, MathFn, Scalar, UnaryOp, eval};
use isokern_compiler::syntax::{Operator, Twin};

use crate::reflect::Reflect;
use crate::reflect::bits::{from_bits, read, write};
use crate::reflect::overload::{Sought, find_binary, find_comparisons, find_unary, find_update, is_sought};
use crate::reflect::slot::{Lazy, Slot};
use crate::thread::context;
use crate::thread::report::fault;

/// Who has called an operator.
#[derive(Clone, Copy)]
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

const fn is_integer<T: Reflect>() -> bool {
    T::__WIDE.is_some() || matches!(T::__NUMBER, Some(ty) if ty.is_integer())
}

/// Whether [`own_result`] may have the result of `a op b`.
const fn is_own<A: Reflect, B: Reflect>(op: BinaryOp) -> bool {
    match (op, A::__NUMBER, B::__NUMBER) {
        (BinaryOp::Rem, Some(a), Some(_)) if a.is_float() => true,
        _ => is_integer::<A>() && is_integer::<B>(),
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
            fault(Event::Overflow(verb(op)), &[])
        }
        _ => None,
    }
}

/// `a op b` between integers, of which the left has 128 bits.
#[inline(always)]
#[track_caller]
fn wide<A: Reflect, B: Reflect>(op: BinaryOp, is_signed: bool, a: &A, b: &B) -> u128 {
    let whole = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
    let (a, b) = (whole(A::__high_bits(a), A::__bits(a)), whole(B::__high_bits(b), B::__bits(b)));
    match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a.wrapping_shl(b as u32),
        BinaryOp::Shr if is_signed => (a as i128).wrapping_shr(b as u32) as u128,
        BinaryOp::Shr => a.wrapping_shr(b as u32),
        _ if b == 0 => fault(Event::DivisionByZero, &[]),
        _ if is_signed && (a, b) == (1 << 127, u128::MAX) => fault(Event::Overflow(verb(op)), &[]),
        BinaryOp::Div if is_signed => (a as i128 / b as i128) as u128,
        BinaryOp::Div => a / b,
        _ if is_signed => (a as i128 % b as i128) as u128,
        _ => a % b,
    }
}

fn verb(division: BinaryOp) -> &'static str {
    if division == BinaryOp::Div { "divide" } else { "calculate the remainder" }
}

/// The result of `a op b` as an `R`, unless std's operator gives the same.
#[inline(always)]
#[track_caller]
fn own_result<A: Reflect, B: Reflect, R>(op: BinaryOp, a: &A, b: &B) -> Option<R> {
    if let Some(is_signed) = A::__WIDE {
        assert!(size_of::<R>() == size_of::<u128>());
        // SAFETY: Between integers, the result has the type of the left operand.
        return Some(unsafe { std::mem::transmute_copy(&wide(op, is_signed, a, b)) });
    }
    wrapped(op, A::__NUMBER?, A::__bits(a), B::__bits(b)).map(from_bits)
}

/// Calls an operator from this file. A function with `#[track_caller]` would pass its caller on.
#[inline(always)]
fn from_here<R>(operator: impl FnOnce() -> R) -> R {
    operator()
}

macro_rules! binary {
    ($($op:ident: $trait:ident $method:ident, $assign_trait:ident $assign:ident;)*) => {$(
        #[cfg_attr(debug_assertions, inline)]
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[track_caller]
        pub fn $method<A: ops::$trait<B> + Reflect, B: Reflect>(a: A, b: B) -> A::Output {
            if const { is_own::<A, B>(BinaryOp::$op) }
                && let Some(result) = own_result(BinaryOp::$op, &a, &b)
            {
                return result;
            }
            from_here(#[inline(always)] || ops::$trait::$method(a, b))
        }

        #[cfg_attr(debug_assertions, inline)]
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[track_caller]
        pub fn $assign<A: ops::$assign_trait<B> + Reflect, B: Reflect>(place: &mut A, b: B, is_racy: bool) {
            let mut copy = is_racy.then(|| read(place, true));
            let a = copy.as_mut().unwrap_or(&mut *place);
            if const { is_own::<A, B>(BinaryOp::$op) }
                && let Some(result) = own_result(BinaryOp::$op, a, &b)
            {
                *a = result;
            } else {
                from_here(#[inline(always)] || ops::$assign_trait::$assign(a, b));
            }
            if let Some(result) = copy {
                write(place, result, true);
            }
        }

        #[allow(clippy::should_implement_trait)]
        impl<A: Reflect, B: Reflect> Slot<(A, B)> {
            pub fn $method(self) -> Lazy where A: ops::$trait<B> {
                Lazy::Callee(|| {
                    let overloads = find_binary::<A, B, _>(stringify!($method), ops::$trait::$method);
                    Twin::Operator(Operator::Binary(BinaryOp::$op), overloads)
                })
            }

            pub fn $assign(self) -> Lazy where A: ops::$assign_trait<B> {
                Lazy::Callee(|| {
                    let overloads = find_update::<A, B>(stringify!($assign), ops::$assign_trait::$assign);
                    Twin::Operator(Operator::Assign(BinaryOp::$op), overloads)
                })
            }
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
pub fn neg<A: ops::Neg + Reflect>(a: A) -> A::Output {
    if const { A::__WIDE.is_some() } {
        return own_result(BinaryOp::Mul, &a, &-1_i128).expect("both are integers");
    }
    if const { is_integer::<A>() } { from_bits(A::__bits(&a).wrapping_neg()) } else { -a }
}

#[inline(always)]
pub fn not<A: ops::Not + Reflect>(a: A) -> A::Output {
    !a
}

#[allow(clippy::should_implement_trait)]
impl<A: Reflect> Slot<A> {
    pub fn neg(self) -> Lazy
    where
        A: ops::Neg,
    {
        Lazy::Callee(|| {
            Twin::Operator(Operator::Unary(UnaryOp::Neg), find_unary::<A, A, _>("neg", ops::Neg::neg))
        })
    }

    pub fn not(self) -> Lazy
    where
        A: ops::Not,
    {
        Lazy::Callee(|| {
            Twin::Operator(Operator::Unary(UnaryOp::Not), find_unary::<A, A, _>("not", ops::Not::not))
        })
    }
}

macro_rules! comparisons {
    ($($trait:ident $method:ident;)*) => {$(
        #[inline(always)]
        pub fn $method<A: $trait<B> + Reflect, B: Reflect>(a: &A, b: &B) -> bool {
            $trait::$method(a, b)
        }

        #[allow(clippy::should_implement_trait)]
        impl<A: $trait<B> + Reflect, B: Reflect> Slot<(A, B)> {
            pub fn $method(self) -> Lazy {
                Lazy::Callee(|| {
                    let overloads = find_comparisons::<A, B, _>($trait::$method);
                    Twin::Operator(Operator::Compare(stringify!($method)), overloads)
                })
            }
        }
    )*};
}

comparisons! {
    PartialEq eq;
    PartialEq ne;
    PartialOrd lt;
    PartialOrd le;
    PartialOrd gt;
    PartialOrd ge;
}

/// `a op b` for a sum or a product of numbers, in code that has no bound for the operator.
#[inline(always)]
pub(crate) fn of_numbers<A: Reflect, B: Reflect>(op: BinaryOp, a: A, b: B) -> A {
    match A::__NUMBER {
        Some(ty) if ty.is_float() => from_bits(
            eval::binary(op, Constant::new(ty, A::__bits(&a)), Constant::new(ty, B::__bits(&b))).bits,
        ),
        _ => own_result(op, &a, &b).expect("both are integers"),
    }
}

#[inline(always)]
pub(crate) fn from<A, B: From<A>>(a: A) -> B {
    B::from(a)
}
