//! Keeps a Vulkan driver from rewriting float arithmetic, which it may otherwise fuse, reorder, and fold as
//! if there were no NaN, infinity or -0. One with `exact_floats` has been told not to, and obeys. It needs
//! care only where it would flush a subnormal that is compared or merely passed on.
//!
//! To hide a value is to OR its bits with a zero from the argument block, which the driver cannot see
//! through, in both words of an `f64`. XOR would not do: two of them cancel wherever the driver removes the operation between them.
//!
//! ```text
//! a * b + c    ⇒    hide(hide(a * b) + c)      where hide(x) = from_bits(to_bits(x) | OPAQUE_ZERO)
//! ```

use std::collections::HashSet;

use super::Context;
use super::rewrite::{Shorthand, constant, reopen, rewrite};
use crate::ir::{
    BinaryOp, Builder, CompareOp, Constant, Expr, Kernel, MathMode, Operand, Scalar, Signature, Statement,
    UnaryOp,
};

/// Hides each float result, and compares floats by their bits, as far as the driver needs that.
pub fn hide_results(kernel: Kernel, context: &Context) -> Kernel {
    let (mut b, body) = reopen(kernel);
    let mut pass = Pass::new(&mut b, context);
    rewrite(b, body, |b, statement| match statement {
        Statement::Let(_, Expr::Compare(op, x, y)) if b.type_of(x).is_float() => {
            Some(pass.compare(b, op, x, y))
        }
        Statement::Let(value, expr) if b.kernel[value].is_float() => {
            Some(pass.compute(b, b.kernel[value], expr))
        }
        Statement::Let(value, Expr::Binary(BinaryOp::Xor, x, y))
            if x.constant().or(y.constant()).is_some_and(|mask| mask.bits == sign_bit(mask.ty)) =>
        {
            pass.flipped.insert(Operand::Value(value));
            b.keep(statement)
        }
        other => b.keep(other),
    })
}

/// Hides each constant that is zero, subnormal, infinite or NaN. Constant folding in any pass may create one,
/// so this runs after them.
pub fn hide_constants(kernel: Kernel, context: &Context) -> Kernel {
    let (mut b, body) = reopen(kernel);
    let pass = Pass::new(&mut b, context);
    // A zero that is stored is hidden too, since the driver forwards stores to loads.
    let hides_zero = pass.mode != MathMode::Fast && !pass.is_exact;
    let is_special = |c: Constant| c.ty.is_float() && !is_normal(c) && (c.bits != 0 || hides_zero);
    rewrite(b, body, |b, mut statement| {
        statement.operands_mut(&mut |operand| {
            if operand.constant().is_some_and(is_special) {
                *operand = pass.hide_constant(b, *operand);
            }
        });
        b.keep(statement)
    })
}

/// Hides the integer on either side of a bitcast, so that the driver cannot test it by comparing the float.
pub fn hide_bits(kernel: Kernel, context: &Context) -> Kernel {
    let (mut b, body) = reopen(kernel);
    let zero = context.argument(&mut b, Signature::OPAQUE_ZERO);
    let hide = |b: &mut Builder, a: Operand| if b.type_of(a).is_float() { a } else { hide(b, a, zero) };
    rewrite(b, body, |b, statement| match statement {
        Statement::Let(value, Expr::Bitcast(a)) if b.type_of(a).is_float() != b.kernel[value].is_float() => {
            let a = hide(b, a);
            let result = b.bitcast(a, b.kernel[value]);
            Some(hide(b, result))
        }
        other => b.keep(other),
    })
}

fn is_normal(constant: Constant) -> bool {
    if constant.ty == Scalar::F32 {
        (constant.float() as f32).is_normal()
    } else {
        constant.float().is_normal()
    }
}

fn sign_bit(ty: Scalar) -> u64 {
    1 << (ty.bits() - 1)
}

struct Pass {
    mode: MathMode,
    is_exact: bool,
    keeps_subnormals: bool,
    zero: Operand,
    /// The results of additions that are not hidden yet. Only `fast` has any.
    sums: HashSet<Operand>,
    /// The integers that come from an XOR with the sign bit. A bitcast of one to a float is a negation.
    flipped: HashSet<Operand>,
}

impl Pass {
    fn new(b: &mut Builder, context: &Context) -> Self {
        let zero = context.argument(b, Signature::OPAQUE_ZERO);
        let (mode, has) = (b.kernel.math, context.target.features);
        let is_exact = has.exact_floats && mode != MathMode::Fast;
        Self {
            mode,
            is_exact,
            keeps_subnormals: has.subnormals,
            zero,
            sums: HashSet::new(),
            flipped: HashSet::new(),
        }
    }

    fn hide(&self, b: &mut Builder, a: Operand) -> Operand {
        if self.is_exact { a } else { hide(b, a, self.zero) }
    }

    fn needs_disguise(&self, op: BinaryOp, x: Operand, y: Operand) -> bool {
        let is_strict = self.mode == MathMode::Strict;
        match op {
            BinaryOp::Add => is_strict,
            BinaryOp::Sub => is_strict || x == y,
            BinaryOp::Div => true,
            _ => false,
        }
    }

    /// A copy that the driver cannot prove equal to `a`, or to `hide(a)`. It needs a second opaque zero: for
    /// a low word that is known to be 0, `0 ^ zero` and `0 | zero` would fold to the same value.
    fn disguise(&self, b: &mut Builder, a: Operand) -> Operand {
        let other_zero = b.shr(self.zero, 1_u32);
        flip(b, a, other_zero)
    }

    /// Uses XOR, since an OR with a word of all ones would fold back to the constant.
    fn hide_constant(&self, b: &mut Builder, a: Operand) -> Operand {
        if a.constant().is_some() { flip(b, a, self.zero) } else { a }
    }

    fn compute(&mut self, b: &mut Builder, ty: Scalar, expr: Expr) -> Operand {
        let expr = match expr {
            // naga refuses a constant expression whose value is not finite.
            Expr::Math(function, operands) => {
                let operands = operands.into_iter().map(|a| self.hide_constant(b, a)).collect();
                return b.compute(ty, Expr::Math(function, operands));
            }
            _ if self.mode == MathMode::Fast => return self.compute_fast(b, ty, expr),
            _ if self.is_exact && self.keeps_subnormals => return b.compute(ty, expr),
            // A driver recognises a flipped sign bit as a negation, and folds `x + -x`.
            Expr::Unary(UnaryOp::Neg, a) => {
                let negated = flip(b, a, constant(ty.unsigned(), sign_bit(ty)));
                return self.hide(b, negated);
            }
            Expr::Bitcast(bits) if self.flipped.contains(&bits) => expr,
            Expr::Unary(UnaryOp::Abs, a) => {
                return on_bits(b, BinaryOp::And, a, constant(ty.unsigned(), !sign_bit(ty)));
            }
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), x, y) => return extreme(b, op, x, y),
            _ if self.is_exact => expr,
            // A driver folds `x - x`, `x / x` and `x * -1 + x`, multiplies by a constant's reciprocal,
            // and rounds a product of constants.
            Expr::Binary(op, x, y) if self.needs_disguise(op, x, y) => {
                Expr::Binary(op, x, self.disguise(b, y))
            }
            Expr::Fma(x, y, z) => Expr::Fma(self.hide_constant(b, x), self.hide_constant(b, y), z),
            Expr::Unary(..) | Expr::Binary(..) | Expr::Cast(_) => expr,
            moves_bits => return b.compute(ty, moves_bits),
        };
        let result = b.compute(ty, expr);
        self.hide(b, result)
    }

    /// In `fast`, hides a sum only where the driver could cancel it against a later term. `(x + c) - c` must
    /// round `x`: the math routines and compensated sums depend on that.
    fn compute_fast(&mut self, b: &mut Builder, ty: Scalar, expr: Expr) -> Operand {
        let expr = match expr {
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), x, y)
                if op == BinaryOp::Sub || x.constant().or(y.constant()).is_some() =>
            {
                let [x, y] = [x, y].map(|a| if self.sums.contains(&a) { self.hide(b, a) } else { a });
                Expr::Binary(op, x, y)
            }
            other => other,
        };
        let is_sum = matches!(expr, Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..) | Expr::Fma(..));
        let result = b.compute(ty, expr);
        self.sums.extend(is_sum.then_some(result));
        result
    }

    fn compare(&self, b: &mut Builder, op: CompareOp, x: Operand, y: Operand) -> Operand {
        // naga writes `!=` as an ordered comparison, which is false for a NaN.
        if op == CompareOp::Ne {
            let is_equal = self.compare(b, CompareOp::Eq, x, y);
            return b.not(is_equal);
        }
        // NVIDIA's driver turns `if x < y { x } else { y }` into a minimum, which loses a NaN.
        let ignores_subnormals = x.constant().or(y.constant()).is_some_and(is_normal);
        if self.mode == MathMode::Fast && x != y
            || self.is_exact && (self.keeps_subnormals || ignores_subnormals)
        {
            return b.compare(op, x, y);
        }
        if let Some(holds) = compare_with_positive(b, op, x, y) {
            return holds;
        }
        let [x, y] = [x, y].map(|a| Parts::of(b, a));
        let [x_key, y_key] = [&x, &y].map(|parts| {
            let negated = b.sub(constant(b.type_of(parts.bits), 0), parts.magnitude);
            b.select(parts.is_negative, negated, parts.magnitude)
        });
        let (holds, is_ordered) = (b.compare(op, x_key, y_key), b.and(x.is_number, y.is_number));
        b.and(holds, is_ordered)
    }
}

fn hide(b: &mut Builder, a: Operand, zero: Operand) -> Operand {
    let zero = if b.type_of(a).size() == 8 { b.join([zero; 2]) } else { zero };
    on_bits(b, BinaryOp::Or, a, zero)
}

fn flip(b: &mut Builder, a: Operand, mask: Operand) -> Operand {
    let bits = b.cast(mask, b.type_of(a).unsigned());
    on_bits(b, BinaryOp::Xor, a, bits)
}

fn on_bits(b: &mut Builder, op: BinaryOp, a: Operand, operand: Operand) -> Operand {
    let bits = b.bitcast(a, b.type_of(operand));
    let bits = b.binary(op, bits, operand);
    b.bitcast(bits, b.type_of(a))
}

/// A float, taken apart as a signed integer.
struct Parts {
    bits: Operand,
    magnitude: Operand,
    is_negative: Operand,
    is_number: Operand,
}

impl Parts {
    fn of(b: &mut Builder, a: Operand) -> Self {
        let (ty, infinity) = match b.type_of(a) {
            Scalar::F32 => (Scalar::I32, Constant::from(f32::INFINITY)),
            _ => (Scalar::I64, Constant::from(f64::INFINITY)),
        };
        let bits = b.bitcast(a, ty);
        let magnitude = b.and(bits, constant(ty, !sign_bit(ty)));
        let is_number = b.at_most(magnitude, constant(ty, infinity.bits));
        Self { bits, magnitude, is_negative: b.less(bits, constant(ty, 0)), is_number }
    }
}

/// A cheaper comparison for a non-negative constant: its bits, as a signed integer, compare correctly with
/// those of any number.
fn compare_with_positive(b: &mut Builder, op: CompareOp, x: Operand, y: Operand) -> Option<Operand> {
    let constant = x.constant().or(y.constant())?;
    // As an integer, -0 is less than +0. That gives the right answer only in `0 < y` and `x <= 0`.
    let zero_is_fine = if x.constant().is_some() { op == CompareOp::Lt } else { op == CompareOp::Le };
    (constant.float() > 0.0 || constant.bits == 0 && zero_is_fine).then(|| {
        let [x, y] = [x, y].map(|a| Parts::of(b, a));
        let (holds, is_ordered) = (b.compare(op, x.bits, y.bits), b.and(x.is_number, y.is_number));
        b.and(holds, is_ordered)
    })
}

/// `Min` or `Max`, in which a NaN loses and -0 is less than +0.
fn extreme(b: &mut Builder, op: BinaryOp, x: Operand, y: Operand) -> Operand {
    let ty = b.type_of(x);
    let [x, y] = [x, y].map(|a| Parts::of(b, a));
    // As integers, floats are in order, except that two negative ones are the other way round.
    let x_wins = if op == BinaryOp::Min { b.less(x.bits, y.bits) } else { b.less(y.bits, x.bits) };
    let is_reversed = b.and(x.is_negative, y.is_negative);
    let x_wins = b.unequal(x_wins, is_reversed);
    let (x_wins, y_is_nan) = (b.and(x_wins, x.is_number), b.not(y.is_number));
    let x_wins = b.or(x_wins, y_is_nan);
    let bits = b.select(x_wins, x.bits, y.bits);
    b.bitcast(bits, ty)
}
