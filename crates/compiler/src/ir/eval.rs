//! What each pure operation means. Constant folding and the interpreter both call this.

use std::cmp::Ordering;

use super::exact::Exact;
use super::{AtomicOp, BinaryOp, CompareOp, Constant, Expr, MathFn, Operand, Scalar, UnaryOp};

/// Applies a float expression at the precision of its first operand.
macro_rules! in_float {
    (|$a:ident $(, $rest:ident)*| $body:expr) => {
        if $a.ty == Scalar::F32 {
            let $a = f32::from_bits($a.bits as u32);
            $(let $rest = f32::from_bits($rest.bits as u32);)*
            Constant::from($body)
        } else {
            let $a = f64::from_bits($a.bits);
            $(let $rest = f64::from_bits($rest.bits);)*
            Constant::from($body)
        }
    };
}

/// The value of `op a`.
#[inline(always)]
pub fn unary(op: UnaryOp, a: Constant) -> Constant {
    let bits = a.ty.bits();
    let sign = 1 << (bits - 1);
    match op {
        UnaryOp::Neg if a.ty.is_float() => Constant::new(a.ty, a.bits ^ sign),
        UnaryOp::Neg => Constant::new(a.ty, a.bits.wrapping_neg()),
        UnaryOp::Not => Constant::new(a.ty, !a.bits),
        UnaryOp::CountOnes => a.bits.count_ones().into(),
        UnaryOp::LeadingZeros => (a.bits.leading_zeros() - (64 - bits)).into(),
        UnaryOp::TrailingZeros => a.bits.trailing_zeros().min(bits).into(),
        UnaryOp::ReverseBits => Constant::new(a.ty, a.bits.reverse_bits() >> (64 - bits)),
        UnaryOp::Abs => Constant::new(a.ty, a.bits & !sign),
        UnaryOp::Floor => in_float!(|a| a.exact_floor()),
        UnaryOp::Ceil => in_float!(|a| a.exact_ceil()),
        UnaryOp::Trunc => in_float!(|a| a.exact_trunc()),
        UnaryOp::RoundTiesEven => in_float!(|a| a.exact_round_ties_even()),
        UnaryOp::Sqrt => in_float!(|a| a.sqrt()),
    }
}

/// The value of `a op b`.
#[inline(always)]
pub fn binary(op: BinaryOp, a: Constant, b: Constant) -> Constant {
    if a.ty.is_float() {
        return float_binary(op, a, b);
    }
    let count = b.bits as u32 & (a.ty.bits() - 1);
    let bits = match op {
        BinaryOp::Add => a.bits.wrapping_add(b.bits),
        BinaryOp::Sub => a.bits.wrapping_sub(b.bits),
        BinaryOp::Mul => a.bits.wrapping_mul(b.bits),
        BinaryOp::Div | BinaryOp::Rem if b.bits == 0 => 0,
        BinaryOp::Div if a.ty.is_signed() => (a.integer() as i64).wrapping_div(b.integer() as i64) as u64,
        BinaryOp::Rem if a.ty.is_signed() => (a.integer() as i64).wrapping_rem(b.integer() as i64) as u64,
        BinaryOp::Div => a.bits / b.bits,
        BinaryOp::Rem => a.bits % b.bits,
        BinaryOp::MulHigh => ((u128::from(a.bits) * u128::from(b.bits)) >> a.ty.bits()) as u64,
        BinaryOp::And => a.bits & b.bits,
        BinaryOp::Or => a.bits | b.bits,
        BinaryOp::Xor => a.bits ^ b.bits,
        BinaryOp::Shl => a.bits << count,
        BinaryOp::Shr => (a.integer() >> count) as u64,
        BinaryOp::Min => a.integer().min(b.integer()) as u64,
        BinaryOp::Max => a.integer().max(b.integer()) as u64,
    };
    Constant::new(a.ty, bits)
}

#[inline(always)]
fn float_binary(op: BinaryOp, a: Constant, b: Constant) -> Constant {
    let choose = |wanted| {
        let (x, y) = (a.float(), b.float());
        if y.is_nan() || (!x.is_nan() && x.total_cmp(&y) == wanted) { a } else { b }
    };
    match op {
        BinaryOp::Add => in_float!(|a, b| a + b),
        BinaryOp::Sub => in_float!(|a, b| a - b),
        BinaryOp::Mul => in_float!(|a, b| a * b),
        BinaryOp::Div => in_float!(|a, b| a / b),
        BinaryOp::Min => choose(Ordering::Less),
        BinaryOp::Max => choose(Ordering::Greater),
        _ => unreachable!("{op:?} takes integers"),
    }
}

/// Whether `a op b` holds.
#[inline(always)]
pub fn compare(op: CompareOp, a: Constant, b: Constant) -> bool {
    let order =
        if a.ty.is_float() { a.float().partial_cmp(&b.float()) } else { Some(a.integer().cmp(&b.integer())) };
    match op {
        CompareOp::Eq => order == Some(Ordering::Equal),
        CompareOp::Ne => order != Some(Ordering::Equal),
        CompareOp::Lt => order == Some(Ordering::Less),
        CompareOp::Le => order.is_some_and(Ordering::is_le),
    }
}

/// The value of `a as ty`.
#[inline(always)]
pub fn cast(a: Constant, ty: Scalar) -> Constant {
    match (a.ty.is_float(), ty) {
        _ if a.ty == ty => a,
        (true, Scalar::F32) => (a.float() as f32).into(),
        (true, Scalar::F64) => a.float().into(),
        (true, _) => {
            let (least, greatest) = ty.range();
            Constant::new(ty, (a.float() as i128).clamp(least, greatest) as u64)
        }
        (false, Scalar::F32) => (a.integer() as f32).into(),
        (false, Scalar::F64) => (a.integer() as f64).into(),
        (false, _) => Constant::new(ty, a.integer() as u64),
    }
}

/// `a * b + c`, rounded once.
#[inline(always)]
pub fn fma(a: Constant, b: Constant, c: Constant) -> Constant {
    in_float!(|a, b, c| a.exact_mul_add(b, c))
}

/// The value that an atomic writes over `old`, or `None` if it does not write.
#[inline(always)]
pub fn atomic(op: AtomicOp, old: Constant, [first, second]: [u64; 2]) -> Option<u64> {
    match (op, op.arithmetic()) {
        (_, Some(op)) => Some(binary(op, old, Constant::new(old.ty, first)).bits),
        (AtomicOp::Load, _) => None,
        (AtomicOp::CompareExchange, _) => (old.bits == first).then_some(second),
        _ => Some(first),
    }
}

/// Like [`unary`], with std's roundings. See [`fma_by_std`].
#[inline(always)]
pub fn unary_by_std(op: UnaryOp, a: Constant) -> Constant {
    match op {
        UnaryOp::Floor => in_float!(|a| a.floor()),
        UnaryOp::Ceil => in_float!(|a| a.ceil()),
        UnaryOp::Trunc => in_float!(|a| a.trunc()),
        UnaryOp::RoundTiesEven => in_float!(|a| a.round_ties_even()),
        _ => unary(op, a),
    }
}

/// Like [`fma`], and a vectorisable instruction where it is inlined into code that is compiled for one. Elsewhere
/// it calls the C library, so use it only if [`std_agrees`](super::exact::std_agrees).
#[inline(always)]
pub fn fma_by_std(a: Constant, b: Constant, c: Constant) -> Constant {
    in_float!(|a, b, c| a.mul_add(b, c))
}

/// Whether [`unary_by_std`] or [`fma_by_std`] would leave this to std.
pub fn is_left_to_std(expr: &Expr) -> bool {
    use UnaryOp::{Ceil, Floor, RoundTiesEven, Trunc};
    matches!(expr, Expr::Fma(..) | Expr::Unary(Floor | Ceil | Trunc | RoundTiesEven, _))
}

/// The host's value of a function. One that takes a single argument ignores `b`.
#[inline(always)]
pub fn math(function: MathFn, a: Constant, b: Constant) -> Constant {
    in_float!(|a, b| match function {
        MathFn::Sin => a.sin(),
        MathFn::Cos => a.cos(),
        MathFn::Tan => a.tan(),
        MathFn::Asin => a.asin(),
        MathFn::Acos => a.acos(),
        MathFn::Atan => a.atan(),
        MathFn::Sinh => a.sinh(),
        MathFn::Cosh => a.cosh(),
        MathFn::Tanh => a.tanh(),
        MathFn::Asinh => a.asinh(),
        MathFn::Acosh => a.acosh(),
        MathFn::Atanh => a.atanh(),
        MathFn::Exp => a.exp(),
        MathFn::Exp2 => a.exp2(),
        MathFn::ExpM1 => a.exp_m1(),
        MathFn::Ln => a.ln(),
        MathFn::Log2 => a.log2(),
        MathFn::Log10 => a.log10(),
        MathFn::Ln1p => a.ln_1p(),
        MathFn::Cbrt => a.cbrt(),
        MathFn::InverseSqrt => a.sqrt().recip(),
        MathFn::Atan2 => a.atan2(b),
        MathFn::Powf => a.powf(b),
        MathFn::Hypot => a.hypot(b),
        MathFn::Fmod => a.exact_rem(b),
    })
}

/// Like [`fold_all`], but leaves arithmetic that gives a NaN. Rust leaves that NaN's sign open, so a proof
/// about `cpu`'s code must not rest on ours.
pub fn fold(expr: &Expr, ty: Scalar) -> Option<Operand> {
    let computes =
        !matches!(expr, Expr::Select(..) | Expr::Bitcast(_) | Expr::Unary(UnaryOp::Neg | UnaryOp::Abs, _));
    let is_nan = |it: Constant| ty.is_float() && !compare(CompareOp::Eq, it, it);
    fold_all(expr, ty).filter(|result| !(computes && result.constant().is_some_and(is_nan)))
}

/// The operand that an expression of type `ty` reduces to, if its constant operands decide it.
pub fn fold_all(expr: &Expr, ty: Scalar) -> Option<Operand> {
    let constant = match *expr {
        Expr::Unary(op, a) => unary(op, a.constant()?),
        Expr::Binary(op, Operand::Constant(a), Operand::Constant(b)) => binary(op, a, b),
        Expr::Binary(op, a, b) if !ty.is_float() => return identity(op, a, b, ty),
        Expr::Compare(op, a, b) => compare(op, a.constant()?, b.constant()?).into(),
        Expr::Select(_, a, b) if a == b => return Some(a),
        Expr::Select(condition, a, b) => return Some(if condition.constant()?.bits != 0 { a } else { b }),
        Expr::Cast(a) => cast(a.constant()?, ty),
        Expr::Bitcast(a) => Constant::new(ty, a.constant()?.bits),
        Expr::Fma(a, b, c) => fma(a.constant()?, b.constant()?, c.constant()?),
        _ => return None,
    };
    Some(constant.into())
}

/// Integer and boolean operations that one constant operand decides.
fn identity(op: BinaryOp, a: Operand, b: Operand, ty: Scalar) -> Option<Operand> {
    use BinaryOp::{Add, And, Div, Mul, Or, Shl, Shr, Sub, Xor};
    let commutes = matches!(op, Add | Mul | And | Or | Xor);
    let (value, constant) = if commutes && a.constant().is_some() { (b, a) } else { (a, b) };
    match (op, constant.constant()?.bits) {
        (Add | Sub | Or | Xor | Shl | Shr, 0) | (Mul | Div, 1) => Some(value),
        (Mul | And, 0) => Some(constant),
        (And, bits) if bits == ty.mask() => Some(value),
        (Or, bits) if bits == ty.mask() => Some(constant),
        _ => None,
    }
}
