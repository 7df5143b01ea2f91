//! Compiles the pure expressions.
//!
//! An integer is kept as a uniform part plus a varying one for as long as it is only added to and scaled. In
//! `(group * size + thread) * 3 + 1` the varying part, `thread * 3`, is then fixed, and no block computes it.

use super::builder::Builder;
use crate::ir::{BinaryOp, CompareOp, Constant, Scalar, UnaryOp};
use crate::lanes::code::{Operation, Register, Width};

/// The wrapping sum of its parts, of which it has at least one.
#[derive(Clone, Copy)]
pub struct Value {
    pub uniform: Option<Register>,
    pub varying: Option<Register>,
}

impl From<Register> for Value {
    fn from(it: Register) -> Self {
        Self { uniform: it.is_uniform().then_some(it), varying: (!it.is_uniform()).then_some(it) }
    }
}

impl Value {
    fn map(self, mut part: impl FnMut(Register) -> Register) -> Self {
        Self { uniform: self.uniform.map(&mut part), varying: self.varying.map(part) }
    }
}

fn is_narrow(ty: Scalar) -> bool {
    ty.is_integer() && ty.size() < 4
}

/// The type that its register holds.
fn held(ty: Scalar) -> Scalar {
    match ty {
        _ if !is_narrow(ty) => ty,
        _ if ty.is_signed() => Scalar::I32,
        _ => Scalar::U32,
    }
}

impl Builder {
    /// The value in one register.
    pub fn whole(&mut self, value: Value) -> Register {
        self.sum(value.uniform, value.varying).expect("a value has a part")
    }

    fn sum(&mut self, a: Option<Register>, b: Option<Register>) -> Option<Register> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.apply(BinaryOp::Add, a.width.unsigned(), a, b)),
            _ => a.or(b),
        }
    }

    fn apply(&mut self, op: BinaryOp, ty: Scalar, a: Register, b: Register) -> Register {
        self.compute(Operation::Binary(op, ty), a.width, &[a, b])
    }

    fn apply_constant(&mut self, op: BinaryOp, ty: Scalar, a: Register, bits: u64) -> Register {
        let b = self.constant(Constant::new(a.width.unsigned(), bits));
        self.apply(op, ty, a, b)
    }

    /// Extends the low bits of a word, if the type is narrower.
    pub fn extend(&mut self, value: Value, ty: Scalar) -> Value {
        if !is_narrow(ty) {
            return value;
        }
        let (word, spare) = (self.whole(value), u64::from(32 - ty.bits()));
        if !ty.is_signed() {
            return self.apply_constant(BinaryOp::And, Scalar::U32, word, ty.mask()).into();
        }
        let at_the_top = self.apply_constant(BinaryOp::Shl, Scalar::U32, word, spare);
        self.apply_constant(BinaryOp::Shr, Scalar::I32, at_the_top, spare).into()
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        Value { uniform: self.sum(a.uniform, b.uniform), varying: self.sum(a.varying, b.varying) }
    }

    fn subtract(&mut self, a: Value, b: Value) -> Value {
        let mut difference = |a: Option<Register>, b: Option<Register>| {
            let Some(b) = b else { return a };
            let a = a.unwrap_or_else(|| self.constant(Constant::new(b.width.unsigned(), 0)));
            Some(self.apply(BinaryOp::Sub, b.width.unsigned(), a, b))
        };
        Value { uniform: difference(a.uniform, b.uniform), varying: difference(a.varying, b.varying) }
    }

    /// `Mul` or `Shl`, which both distribute over the parts of `a`.
    pub fn scale(&mut self, op: BinaryOp, a: Value, by: Register) -> Value {
        let parts = if by.is_fixed && by.is_uniform() && a.varying.is_none_or(|it| it.is_fixed) {
            a
        } else {
            self.whole(a).into()
        };
        match parts {
            _ if by.is_uniform() => parts.map(|part| self.apply(op, part.width.unsigned(), part, by)),
            _ => {
                let a = self.whole(parts);
                self.apply(op, a.width.unsigned(), a, by).into()
            }
        }
    }

    pub fn unary(&mut self, op: UnaryOp, ty: Scalar, a: Value) -> Value {
        let (a, sign) = (self.whole(a), 1 << (ty.bits() - 1));
        let bits = a.width.unsigned();
        match op {
            UnaryOp::Neg if ty.is_float() => self.apply_constant(BinaryOp::Xor, bits, a, sign).into(),
            UnaryOp::Abs => self.apply_constant(BinaryOp::And, bits, a, !sign).into(),
            UnaryOp::Neg => {
                let zero = self.constant(Constant::new(bits, 0));
                self.binary(BinaryOp::Sub, ty, zero.into(), a.into(), None)
            }
            UnaryOp::Not => {
                let ones = self.constant(Constant::new(ty, u64::MAX));
                self.apply(BinaryOp::Xor, bits, a, ones).into()
            }
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                self.compute(Operation::Unary(op, ty), Width::Word, &[a]).into()
            }
            _ => self.compute(Operation::Unary(op, ty), a.width, &[a]).into(),
        }
    }

    /// `known` is `b`, if that is a constant.
    pub fn binary(
        &mut self,
        op: BinaryOp,
        ty: Scalar,
        a: Value,
        mut b: Value,
        known: Option<Constant>,
    ) -> Value {
        use BinaryOp::{Add, And, Div, Mul, Rem, Shl, Shr, Sub};
        if !ty.is_integer() {
            let (a, b) = (self.whole(a), self.whole(b));
            return self.apply(op, ty, a, b).into();
        }
        if let (Div | Rem, Some(divisor)) =
            (op, known.filter(|it| !ty.is_signed() && it.bits.is_power_of_two()))
        {
            let a = self.whole(a);
            let (op, b) = if op == Div {
                (Shr, divisor.bits.ilog2().into())
            } else {
                (And, Constant::new(ty, divisor.bits - 1))
            };
            let b = self.constant(b);
            return self.apply(op, held(ty), a, b).into();
        }
        if is_narrow(ty) && matches!(op, Shl | Shr) {
            let count = self.whole(b);
            b = self.apply_constant(And, Scalar::U32, count, u64::from(ty.bits() - 1)).into();
        }
        let result = match op {
            Add => self.add(a, b),
            Sub => self.subtract(a, b),
            Mul | Shl => {
                let (a, b) = if op == Mul && b.varying.is_some() { (b, a) } else { (a, b) };
                let b = self.whole(b);
                self.scale(op, a, b)
            }
            _ => {
                let (a, b) = (self.whole(a), self.whole(b));
                self.apply(op, held(ty), a, b).into()
            }
        };
        if matches!(op, Add | Sub | Mul | Shl | Div) { self.extend(result, ty) } else { result }
    }

    pub fn compare(&mut self, op: CompareOp, ty: Scalar, a: Value, b: Value) -> Value {
        let as_number = if ty == Scalar::Bool { Scalar::U32 } else { ty };
        let operands = [a, b].map(|it| {
            let number = self.cast(it, ty, as_number);
            self.whole(number)
        });
        self.compute(Operation::Compare(op, held(as_number)), Width::Bit, &operands).into()
    }

    pub fn select(&mut self, operands: [Value; 3]) -> Value {
        let operands = operands.map(|it| self.whole(it));
        self.compute(Operation::Select, operands[1].width, &operands).into()
    }

    pub fn cast(&mut self, a: Value, from: Scalar, to: Scalar) -> Value {
        let mut convert = |a: Value, from, to| {
            let a = self.whole(a);
            self.compute(Operation::Cast { from, to }, Width::of(to), &[a])
        };
        let converted = match (Width::of(from), Width::of(to)) {
            _ if from == to => return a,
            (Width::Bit, _) => {
                let [one, zero] =
                    [1_u32, 0].map(|it| self.constant(crate::ir::eval::cast(it.into(), to)).into());
                return self.select([a, one, zero]);
            }
            (_, Width::Bit) => {
                let zero = self.constant(Constant::new(from, 0));
                return self.compare(CompareOp::Ne, from, a, zero.into());
            }
            _ if from.is_float() || to.is_float() => return convert(a, held(from), to).into(),
            (Width::Word, Width::Long) => convert(a, held(from), Scalar::U64).into(),
            (Width::Long, Width::Word) => a.map(|part| convert(part.into(), Scalar::U64, Scalar::U32)),
            _ => a,
        };
        let keeps_range = to.range().0 <= from.range().0 && from.range().1 <= to.range().1;
        if keeps_range { converted } else { self.extend(converted, to) }
    }

    pub fn bitcast(&mut self, a: Value, from: Scalar, to: Scalar) -> Value {
        if from.is_float() || to.is_float() { self.whole(a).into() } else { self.cast(a, from, to) }
    }
}
