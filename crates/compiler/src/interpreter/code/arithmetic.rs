//! Pure operations over many lanes at once.
//!
//! [`eval`] defines them all. The most frequent are reimplemented here in a form that vectorises, and a test
//! checks that the two agree.

use super::for_lanes;
use crate::ir::{BinaryOp, CompareOp, Constant, Expr, Kernel, Operand, Scalar, UnaryOp, eval};

/// Takes a result row, three operand rows and a mask, and computes the result in the lanes of the mask.
pub type Function = Box<dyn Fn(&mut [u64], [&[u64]; 3], u64) + Send + Sync>;

fn each(operation: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Function {
    Box::new(move |result, [a, b, c], mask| {
        if mask & mask.wrapping_add(1) != 0 {
            for_lanes!(lane in mask => result[lane] = operation(a[lane], b[lane], c[lane]));
            return;
        }
        let count = mask.trailing_ones() as usize;
        assert!(count <= result.len() && count <= a.len() && count <= b.len() && count <= c.len());
        // Not `for`: users run this in debug builds, where an iterator costs more than the operation.
        let mut lane = 0;
        while lane < count {
            result[lane] = operation(a[lane], b[lane], c[lane]);
            lane += 1;
        }
    })
}

/// A function of two floats of type `$ty`. `$bits` turns its result into an integer.
macro_rules! floats {
    ($ty:expr, |$a:ident, $b:ident| $bits:expr) => {
        if $ty == Scalar::F32 {
            each(|a, b, _| {
                let ($a, $b) = (f32::from_bits(a as u32), f32::from_bits(b as u32));
                $bits as u64
            })
        } else {
            each(|a, b, _| {
                let ($a, $b) = (f64::from_bits(a), f64::from_bits(b));
                $bits as u64
            })
        }
    };
}

pub fn copy() -> Function {
    each(|a, _, _| a)
}

/// `a * stride + b`, on addresses.
pub fn scale_and_add(stride: u64) -> Function {
    each(move |a, b, _| a.wrapping_mul(stride).wrapping_add(b))
}

/// The function and the operands of an expression of type `ty`, if it is arithmetic.
pub fn of(expr: &Expr, ty: Scalar, kernel: &Kernel) -> Option<(Function, Vec<Operand>)> {
    let new = move |bits| Constant::new(ty, bits);
    Some(match *expr {
        Expr::Unary(op, a) => (unary(op, kernel.type_of(a)), vec![a]),
        Expr::Binary(op, a, b) => (binary(op, ty, kernel.type_of(b)), vec![a, b]),
        Expr::Compare(op, a, b) => (compare(op, kernel.type_of(a)), vec![a, b]),
        Expr::Select(condition, a, b) => (each(|c, a, b| if c != 0 { a } else { b }), vec![condition, a, b]),
        Expr::Cast(a) => (cast(kernel.type_of(a), ty), vec![a]),
        Expr::Bitcast(a) => (each(move |a, _, _| new(a).bits), vec![a]),
        Expr::Fma(a, b, c) => (each(move |a, b, c| eval::fma(new(a), new(b), new(c)).bits), vec![a, b, c]),
        Expr::Math(function, ref operands) => {
            (each(move |a, b, _| eval::math(function, new(a), new(b)).bits), operands.clone())
        }
        _ => return None,
    })
}

#[allow(clippy::unnecessary_cast, reason = "`floats!` widens the bits of both types")]
fn unary(op: UnaryOp, ty: Scalar) -> Function {
    let mask = ty.mask();
    match op {
        UnaryOp::Not => each(move |a, _, _| !a & mask),
        UnaryOp::Sqrt => floats!(ty, |a, _b| a.sqrt().to_bits()),
        _ => each(move |a, _, _| eval::unary(op, Constant::new(ty, a)).bits),
    }
}

#[allow(clippy::unnecessary_cast, reason = "`floats!` widens the bits of both types")]
fn binary(op: BinaryOp, ty: Scalar, right: Scalar) -> Function {
    let (mask, count_mask) = (ty.mask(), u64::from(ty.bits() - 1));
    let is_unsigned = !ty.is_signed() && !ty.is_float();
    match op {
        BinaryOp::Add if ty.is_float() => floats!(ty, |a, b| (a + b).to_bits()),
        BinaryOp::Sub if ty.is_float() => floats!(ty, |a, b| (a - b).to_bits()),
        BinaryOp::Mul if ty.is_float() => floats!(ty, |a, b| (a * b).to_bits()),
        BinaryOp::Div if ty.is_float() => floats!(ty, |a, b| (a / b).to_bits()),
        BinaryOp::Add => each(move |a, b, _| a.wrapping_add(b) & mask),
        BinaryOp::Sub => each(move |a, b, _| a.wrapping_sub(b) & mask),
        BinaryOp::Mul => each(move |a, b, _| a.wrapping_mul(b) & mask),
        BinaryOp::And => each(|a, b, _| a & b),
        BinaryOp::Or => each(|a, b, _| a | b),
        BinaryOp::Xor => each(|a, b, _| a ^ b),
        BinaryOp::Shl => each(move |a, b, _| (a << (b & count_mask)) & mask),
        BinaryOp::Shr if is_unsigned => each(move |a, b, _| a >> (b & count_mask)),
        BinaryOp::Min if is_unsigned => each(|a, b, _| if a < b { a } else { b }),
        _ => each(move |a, b, _| eval::binary(op, Constant::new(ty, a), Constant::new(right, b)).bits),
    }
}

/// The bit that, when flipped, makes the values of an integer type compare as unsigned.
fn sign_bit(ty: Scalar) -> u64 {
    u64::from(ty.is_signed()) << (ty.bits() - 1)
}

fn compare(op: CompareOp, ty: Scalar) -> Function {
    let sign = sign_bit(ty);
    match (op, ty.is_float()) {
        (CompareOp::Eq, true) => floats!(ty, |a, b| a == b),
        (CompareOp::Ne, true) => floats!(ty, |a, b| a != b),
        (CompareOp::Lt, true) => floats!(ty, |a, b| a < b),
        (CompareOp::Le, true) => floats!(ty, |a, b| a <= b),
        (CompareOp::Eq, false) => each(|a, b, _| (a == b) as u64),
        (CompareOp::Ne, false) => each(|a, b, _| (a != b) as u64),
        (CompareOp::Lt, false) => each(move |a, b, _| (a ^ sign < b ^ sign) as u64),
        (CompareOp::Le, false) => each(move |a, b, _| (a ^ sign <= b ^ sign) as u64),
    }
}

fn cast(from: Scalar, to: Scalar) -> Function {
    if from.is_float() || to.is_float() {
        return each(move |a, _, _| eval::cast(Constant::new(from, a), to).bits);
    }
    let (sign, mask) = (sign_bit(from), to.mask());
    each(move |a, _, _| (a ^ sign).wrapping_sub(sign) & mask)
}
