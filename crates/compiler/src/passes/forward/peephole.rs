//! Peephole rules: algebraic identities on an operation and the definitions of its operands. Float arithmetic
//! has none, and is only folded when every operand is a constant.
//!
//! ```text
//! Sub(Add(%a, %n), %a)   ─▶   %n
//! Not(Lt(%a, %b))        ─▶   Le(%b, %a)
//! ```

use std::mem;

use super::Forwarder;
use crate::ir::{BinaryOp, CompareOp, Constant, Expr, Operand, Scalar, UnaryOp, eval, walk};

impl Forwarder<'_> {
    /// Brings a pure expression to its simplest form, and gives the operand that it equals, if any.
    pub(super) fn reduce(&mut self, expr: &mut Expr, ty: Scalar) -> Option<Operand> {
        loop {
            if let Some(operand) = eval::fold(expr, ty) {
                return Some(operand);
            }
            put_in_order(expr, ty);
            *expr = self.rewrite(expr, ty)?;
        }
    }

    fn rewrite(&mut self, expr: &Expr, ty: Scalar) -> Option<Expr> {
        match *expr {
            Expr::Unary(UnaryOp::Not, a) => self.not(a),
            Expr::Binary(op, a, b) if !ty.is_float() => self.binary(op, a, b, ty),
            Expr::Compare(op, a, b) if !self.kernel.type_of(a).is_float() => self.compare(op, a, b),
            Expr::Select(condition, a, b) => self.select(condition, a, b, ty),
            Expr::Cast(a) | Expr::Bitcast(a) if self.kernel.type_of(a) == ty => Some(walk::copy_of(a)),
            Expr::Cast(a) => self.cast(a, ty),
            Expr::Bitcast(a) => match *self.knowledge.definition(a)? {
                Expr::Bitcast(source) if self.kernel.type_of(a) != Scalar::Bool => {
                    Some(Expr::Bitcast(source))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn not(&self, a: Operand) -> Option<Expr> {
        match *self.knowledge.definition(a)? {
            Expr::Unary(UnaryOp::Not, source) => Some(walk::copy_of(source)),
            Expr::Compare(op, a, b) if !self.kernel.type_of(a).is_float() => Some(match op {
                CompareOp::Eq => Expr::Compare(CompareOp::Ne, a, b),
                CompareOp::Ne => Expr::Compare(CompareOp::Eq, a, b),
                CompareOp::Lt => Expr::Compare(CompareOp::Le, b, a),
                CompareOp::Le => Expr::Compare(CompareOp::Lt, b, a),
            }),
            _ => None,
        }
    }

    fn binary(&self, op: BinaryOp, a: Operand, b: Operand, ty: Scalar) -> Option<Expr> {
        use BinaryOp::{Add, And, Max, Min, Mul, Or, Sub, Xor};
        match op {
            Sub | Xor if a == b => return Some(walk::copy_of(Constant::new(ty, 0).into())),
            And | Or | Min | Max if a == b => return Some(walk::copy_of(a)),
            _ => {}
        }
        if op == Mul
            && let Some(sum) = self.next_row(a, b, ty).or_else(|| self.next_row(b, a, ty))
        {
            return Some(sum);
        }
        let &Expr::Binary(inner, x, y) = self.knowledge.definition(a)? else { return None };
        match (inner, op, y, b) {
            (Add, Sub, ..) if x == b => Some(walk::copy_of(y)),
            (Add, Sub, ..) | (Sub, Add, ..) if y == b => Some(walk::copy_of(x)),
            (_, Add | Mul | And | Or | Xor, Operand::Constant(first), Operand::Constant(second))
                if inner == op =>
            {
                Some(Expr::Binary(op, x, eval::binary(op, first, second).into()))
            }
            _ => None,
        }
    }

    /// Rewrites `(row + 1) * width` to `row * width + width` if that product is already computed. The length
    /// of `a[row * width..(row + 1) * width]` then folds to `width`.
    fn next_row(&self, next: Operand, width: Operand, ty: Scalar) -> Option<Expr> {
        let &Expr::Binary(BinaryOp::Add, row, Operand::Constant(Constant { bits: 1, .. })) =
            self.knowledge.definition(next)?
        else {
            return None;
        };
        let mut start = Expr::Binary(BinaryOp::Mul, row, width);
        put_in_order(&mut start, ty);
        Some(Expr::Binary(BinaryOp::Add, self.knowledge.find(start, ty)?, width))
    }

    fn compare(&self, op: CompareOp, a: Operand, b: Operand) -> Option<Expr> {
        let of_equals = (a == b).then_some(matches!(op, CompareOp::Eq | CompareOp::Le));
        if let Some(truth) = of_equals.or_else(|| self.knowledge.compare(op, a, b)) {
            return Some(walk::copy_of(truth.into()));
        }
        // An operand with two possible values: a `Bool`, or a choice between constants.
        let constant = b.constant()?;
        let (condition, values) = match self.knowledge.definition(a) {
            _ if constant.ty == Scalar::Bool => (a, [true, false].map(Constant::from)),
            Some(&Expr::Select(condition, Operand::Constant(x), Operand::Constant(y))) => (condition, [x, y]),
            _ => return None,
        };
        let [x, y] = values.map(|value| eval::compare(op, value, constant).into());
        Some(Expr::Select(condition, x, y))
    }

    fn select(&mut self, condition: Operand, a: Operand, b: Operand, ty: Scalar) -> Option<Expr> {
        if let Some(truth) = self.knowledge.decide(condition) {
            return Some(walk::copy_of(if truth { a } else { b }));
        }
        if let Some(&Expr::Unary(UnaryOp::Not, opposite)) = self.knowledge.definition(condition) {
            return Some(Expr::Select(opposite, b, a));
        }
        if let Some(&Expr::Compare(CompareOp::Lt | CompareOp::Le, x, y)) =
            self.knowledge.definition(condition)
            && ty.is_integer()
            && ((x, y) == (a, b) || (x, y) == (b, a))
        {
            return Some(Expr::Binary(if x == a { BinaryOp::Min } else { BinaryOp::Max }, a, b));
        }
        if ty != Scalar::Bool {
            return None;
        }
        if a == condition || b == condition {
            let side = |side, truth: bool| if side == condition { truth.into() } else { side };
            return Some(Expr::Select(condition, side(a, true), side(b, false)));
        }
        let mut opposite = || self.compute(ty, Expr::Unary(UnaryOp::Not, condition));
        match [a, b].map(|side| side.constant().map(|constant| constant.bits != 0)) {
            [_, Some(false)] => Some(Expr::Binary(BinaryOp::And, condition, a)),
            [Some(true), _] => Some(Expr::Binary(BinaryOp::Or, condition, b)),
            [Some(false), _] => Some(Expr::Binary(BinaryOp::And, opposite(), b)),
            [_, Some(true)] => Some(Expr::Binary(BinaryOp::Or, opposite(), a)),
            [None, None] => None,
        }
    }

    fn cast(&self, a: Operand, ty: Scalar) -> Option<Expr> {
        let &Expr::Cast(source) = self.knowledge.definition(a)? else { return None };
        let (first, middle) = (self.kernel.type_of(source), self.kernel.type_of(a));
        if first.is_float() || !middle.is_integer() || !ty.is_integer() {
            return None;
        }
        let keeps_value = middle.range().0 <= first.range().0 && first.range().1 <= middle.range().1;
        (keeps_value || ty.size() <= middle.size()).then_some(Expr::Cast(source))
    }
}

/// Puts commutative operands in canonical order, a constant last, so that value numbering matches them.
fn put_in_order(expr: &mut Expr, ty: Scalar) {
    use BinaryOp::{Add, And, Max, Min, Mul, MulHigh, Or, Xor};
    if let Expr::Binary(Add | Mul | MulHigh | And | Or | Xor | Min | Max, a, b)
    | Expr::Compare(CompareOp::Eq | CompareOp::Ne, a, b) = expr
        && !ty.is_float()
        && match (*a, *b) {
            (Operand::Value(a), Operand::Value(b)) => a.0 > b.0,
            (_, b) => b.constant().is_none(),
        }
    {
        mem::swap(a, b);
    }
}
