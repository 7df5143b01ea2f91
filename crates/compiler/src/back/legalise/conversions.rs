//! Lowers casts to those whose result the target defines: a float to an integer that it fits, and on WGSL
//! only 32-bit integers to floats.
//!
//! ```text
//! x as u32    ⇒    if x >= 2³² { MAX } else if x > 0 { x as u32 } else { 0 }
//! ```

use super::Context;
use super::rewrite::{Shorthand, constant, rewrite_exprs};
use crate::back::Dialect;
use crate::ir::{Builder, Constant, Expr, Kernel, Operand, Scalar, Statement, UnaryOp, eval};

const WORD: f64 = (1_u64 << 32) as f64;

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    rewrite_exprs(kernel, |b, to, expr| {
        let (&Expr::Cast(a) | &Expr::Bitcast(a)) = expr else { return None };
        let from = b.type_of(a);
        let is_cast = matches!(expr, Expr::Cast(_));
        match (from, to) {
            _ if from == to => Some(a),
            (Scalar::Bool, _) => {
                let [one, zero] = [1_u32, 0].map(|number| eval::cast(number.into(), to).into());
                Some(b.select(a, one, zero))
            }
            (_, Scalar::Bool) => Some(b.unequal(a, constant(from, 0))),
            _ if !is_cast => (from.is_integer() && to.is_integer()).then(|| b.cast(a, to)),
            // CUDA's conversion already saturates and gives 0 for NaN, as Rust's does.
            (Scalar::F32, Scalar::U32 | Scalar::I32) if context.target.dialect == Dialect::Cuda => None,
            // So does that to 64 bits, but for NaN.
            (Scalar::F32 | Scalar::F64, Scalar::U64) if context.target.dialect == Dialect::Cuda => {
                let (is_positive, converted) = (b.less(float(from, 0.0), a), b.cast(a, to));
                Some(b.select(is_positive, converted, 0_u64.into()))
            }
            (Scalar::F32, Scalar::U32) if context.is_wgsl() => Some(saturate_by_bits(b, a)),
            _ if from.is_float() && to.is_wide() && context.is_wgsl() => {
                Some(mostly_a_word(b, context, a, to))
            }
            _ if from.is_float() && to.is_integer() => Some(saturate(b, context, a, to)),
            (Scalar::U64, _) if to.is_float() && context.is_wgsl() => Some(to_float(b, context, a, to)),
            (Scalar::U32, Scalar::F32) => Some(word_to_f32(b, context, a)),
            (Scalar::I64, _) if to.is_float() && context.is_wgsl() => {
                let (is_negative, magnitude) = b.sign_and_magnitude(a);
                let magnitude = to_float(b, context, magnitude, to);
                Some(b.negate_if(is_negative, magnitude))
            }
            _ => None,
        }
    })
}

fn float(ty: Scalar, value: f64) -> Operand {
    eval::cast(Constant::from(value), ty).into()
}

fn saturate(b: &mut Builder, context: &Context, a: Operand, to: Scalar) -> Operand {
    let from = b.type_of(a);
    let (least, greatest) = to.range();
    // Both are 0 or a power of two, so they are exact.
    let (floor, ceiling) = (float(from, least as f64), float(from, (greatest + 1) as f64));
    let (above, below) = (b.less(floor, a), b.less(a, ceiling));
    let fits = b.and(above, below);
    let safe = b.select(fits, a, float(from, 0.0));
    let exact = match to.size() {
        4 => b.cast(safe, to),
        8 if context.is_wgsl() => to_double_word(b, safe, to),
        8 => b.cast(safe, to),
        _ => b.cast(safe, Scalar::I32),
    };
    let mut result = b.cast(exact, to);
    if to.is_signed() {
        let is_low = b.at_most(a, floor);
        result = b.select(is_low, constant(to, least as u64), result);
    }
    let is_high = b.at_most(ceiling, a);
    b.select(is_high, constant(to, greatest as u64), result)
}

/// A saturating cast to 64 bits, which takes one conversion for the usual index, and three otherwise.
fn mostly_a_word(b: &mut Builder, context: &Context, a: Operand, to: Scalar) -> Operand {
    let (from, result) = (b.type_of(a), b.kernel.add_variable(to));
    let (above, below) = (b.less(float(from, -1.0), a), b.less(a, float(from, WORD)));
    let short = b.nested(|b| {
        let word = b.cast(a, Scalar::U32);
        let wide = b.cast(word, to);
        b.set(result, wide);
    });
    let long = b.nested(|b| {
        let wide = saturate(b, context, a, to);
        b.set(result, wide);
    });
    let fits = b.and(above, below);
    b.push(Statement::If(fits, short, long));
    b.get(result)
}

/// A saturating cast of `F32` to `U32`. Ordered by their bits, the floats that fit come first, then those
/// that are too large, and last the NaNs and negatives, which give 0.
fn saturate_by_bits(b: &mut Builder, a: Operand) -> Operand {
    let bits = b.bitcast(a, Scalar::U32);
    let (fits, is_positive) =
        (b.less(bits, (WORD as f32).to_bits()), b.at_most(bits, f32::INFINITY.to_bits()));
    let (exact, nearest) = (b.cast(a, Scalar::U32), b.select(is_positive, u32::MAX.into(), 0_u32.into()));
    b.select(fits, exact, nearest)
}

/// Converts a float that fits a 64-bit integer, a word at a time. Every step is exact.
fn to_double_word(b: &mut Builder, a: Operand, to: Scalar) -> Operand {
    let from = b.type_of(a);
    let magnitude = b.unary(UnaryOp::Abs, a);
    let high = b.mul(magnitude, float(from, WORD.recip()));
    let high = b.unary(UnaryOp::Trunc, high);
    let covered = b.mul(high, float(from, WORD));
    let words = [b.sub(magnitude, covered), high].map(|part| b.cast(part, Scalar::U32));
    let bits = b.join(words);
    if !to.is_signed() {
        return bits;
    }
    let is_negative = b.less(a, float(from, 0.0));
    b.negate_if(is_negative, bits)
}

/// Converts a `U32` with one rounding. Each half is exact, so only their sum rounds.
fn word_to_f32(b: &mut Builder, context: &Context, a: Operand) -> Operand {
    if !context.target.quirks.misrounds_u32 {
        return b.cast(a, Scalar::F32);
    }
    let [high, low] = [b.shr(a, 16_u32), b.and(a, 0xffff_u32)].map(|half| b.cast(half, Scalar::F32));
    let high = b.mul(high, 65536_f32);
    b.add(high, low)
}

/// Converts a `U64` with one rounding.
fn to_float(b: &mut Builder, context: &Context, a: Operand, to: Scalar) -> Operand {
    let [low, high] = b.split(a);
    if to == Scalar::F64 {
        let [low, high] = [low, high].map(|word| b.cast(word, to));
        let high = b.mul(high, WORD);
        return b.add(high, low);
    }
    // Keep the top 32 significant bits, and OR the rest into a sticky bit, so that the cast rounds correctly.
    let spare = b.unary(UnaryOp::LeadingZeros, high);
    let shift = b.sub(32_u32, spare);
    let top = b.shr(a, shift);
    let restored = b.shl(top, shift);
    let is_inexact = b.unequal(restored, a);
    let (top, sticky) = (b.cast(top, Scalar::U32), b.select(is_inexact, 1_u32.into(), 0_u32.into()));
    let top = b.or(top, sticky);
    let exponent = b.add(shift, 127_u32);
    let scale = b.shl(exponent, 23_u32);
    let (top, scale) = (word_to_f32(b, context, top), b.bitcast(scale, to));
    b.mul(top, scale)
}
