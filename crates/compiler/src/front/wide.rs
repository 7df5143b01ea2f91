//! `u128` and `i128`, as two halves of 64 bits.

use super::state::{Expander, Flow};
use super::value::Value;
use crate::ir::{BinaryOp, Builder, CompareOp, Event, Operand, Scalar, Statement, UnaryOp};
use crate::syntax::{Operator, Type};

pub(super) fn is_wide(ty: &Type) -> bool {
    matches!(ty, Type::Compound(it) if matches!(it.name, "u128" | "i128"))
}

/// Both halves are `U64`.
#[derive(Clone, Copy)]
struct Wide {
    high: Operand,
    low: Operand,
}

impl Wide {
    fn of(value: u128) -> Self {
        Self { high: ((value >> 64) as u64).into(), low: (value as u64).into() }
    }

    fn bitwise(self, op: BinaryOp, other: Self, ir: &mut Builder) -> Self {
        Self { high: ir.binary(op, self.high, other.high), low: ir.binary(op, self.low, other.low) }
    }

    fn select(condition: Operand, a: Self, b: Self, ir: &mut Builder) -> Self {
        Self { high: ir.select(condition, a.high, b.high), low: ir.select(condition, a.low, b.low) }
    }

    fn add_or_sub(self, op: BinaryOp, other: Self, ir: &mut Builder) -> Self {
        let Self { high, low } = self.bitwise(op, other, ir);
        let (lesser, greater) = if op == BinaryOp::Add { (low, self.low) } else { (self.low, low) };
        let carries = ir.compare(CompareOp::Lt, lesser, greater);
        let carry = ir.cast(carries, Scalar::U64);
        Self { high: ir.binary(op, high, carry), low }
    }

    fn negated_if(self, condition: Operand, ir: &mut Builder) -> Self {
        Self::select(condition, Self::of(0).add_or_sub(BinaryOp::Sub, self, ir), self, ir)
    }

    fn mul(self, other: Self, ir: &mut Builder) -> Self {
        let mut high = ir.binary(BinaryOp::MulHigh, self.low, other.low);
        for (a, b) in [(self.high, other.low), (self.low, other.high)] {
            let product = ir.binary(BinaryOp::Mul, a, b);
            high = ir.binary(BinaryOp::Add, high, product);
        }
        Self { high, low: ir.binary(BinaryOp::Mul, self.low, other.low) }
    }

    /// `count` is a `U32`, and is taken modulo 128.
    fn shift(self, op: BinaryOp, count: Operand, is_signed: bool, ir: &mut Builder) -> Self {
        let is_left = op == BinaryOp::Shl;
        let (leading, trailing) = if is_left { (self.low, self.high) } else { (self.high, self.low) };
        let shift_leading = |ir: &mut Builder, count| {
            let half = ir.cast(leading, if is_signed && !is_left { Scalar::I64 } else { Scalar::U64 });
            let half = ir.binary(op, half, count);
            ir.cast(half, Scalar::U64)
        };
        let moved = shift_leading(ir, count);
        let filler = if is_signed && !is_left { shift_leading(ir, 63_u32.into()) } else { 0_u64.into() };
        // In two steps, since a shift by 64 would be one by 0.
        let (back, rest) =
            (if is_left { BinaryOp::Shr } else { BinaryOp::Shl }, ir.unary(UnaryOp::Not, count));
        let crossing =
            [1_u32.into(), rest].into_iter().fold(leading, |bits, count| ir.binary(back, bits, count));
        let stayed = ir.binary(op, trailing, count);
        let joined = ir.binary(BinaryOp::Or, stayed, crossing);
        let whole_half = ir.binary(BinaryOp::And, count, 64_u32.into());
        let is_far = ir.compare(CompareOp::Ne, whole_half, 0_u32.into());
        let (leading, trailing) = (ir.select(is_far, filler, moved), ir.select(is_far, moved, joined));
        if is_left { Self { high: trailing, low: leading } } else { Self { high: leading, low: trailing } }
    }

    fn is_negative(self, ir: &mut Builder) -> Operand {
        ir.compare(CompareOp::Le, (1_u64 << 63).into(), self.high)
    }

    fn differs_from(self, other: Self, ir: &mut Builder) -> Operand {
        let Self { high, low } = self.bitwise(BinaryOp::Xor, other, ir);
        let any = ir.binary(BinaryOp::Or, high, low);
        ir.compare(CompareOp::Ne, any, 0_u64.into())
    }

    /// As unsigned numbers.
    fn is_below(self, other: Self, ir: &mut Builder) -> Operand {
        let is_tied = ir.compare(CompareOp::Eq, self.high, other.high);
        let [high, low] =
            [(self.high, other.high), (self.low, other.low)].map(|(a, b)| ir.compare(CompareOp::Lt, a, b));
        ir.select(is_tied, low, high)
    }

    /// Whether the unsigned product has more than 128 bits.
    fn product_overflows(self, other: Self, ir: &mut Builder) -> Operand {
        let [has_high, other_has_high] =
            [self, other].map(|it| ir.compare(CompareOp::Ne, it.high, 0_u64.into()));
        let both = ir.binary(BinaryOp::And, has_high, other_has_high);
        let (high, low) =
            (ir.binary(BinaryOp::Or, self.high, other.high), ir.select(has_high, other.low, self.low));
        let (lost, cross) = (ir.binary(BinaryOp::MulHigh, high, low), ir.binary(BinaryOp::Mul, high, low));
        let loses = ir.compare(CompareOp::Ne, lost, 0_u64.into());
        let sum = self.mul(other, ir).high;
        let carries = ir.compare(CompareOp::Lt, sum, cross);
        [loses, carries].into_iter().fold(both, |any, cause| ir.binary(BinaryOp::Or, any, cause))
    }
}

impl Expander {
    /// Any integer, extended by its own signedness, and whether it has a sign.
    fn widened(&mut self, value: Value) -> Flow<(Wide, bool)> {
        if let Value::Parts(ty, halves) = &value
            && let (true, &[Value::Scalar(high), Value::Scalar(low)]) = (is_wide(ty), &halves[..])
        {
            return Ok((Wide { high: self.ir.cast(high, Scalar::U64), low }, ty.name() == "i128"));
        }
        let number = self.scalar(value)?;
        let ty = self.ir.type_of(number);
        if ty.is_float() {
            return self.refuse_float();
        }
        let low = self.ir.cast(number, if ty.is_signed() { Scalar::I64 } else { Scalar::U64 });
        let high =
            if ty.is_signed() { self.ir.binary(BinaryOp::Shr, low, 63_u32.into()) } else { 0_u64.into() };
        Ok((
            Wide { high: self.ir.cast(high, Scalar::U64), low: self.ir.cast(low, Scalar::U64) },
            ty.is_signed(),
        ))
    }

    fn refuse_float<T>(&self) -> Flow<T> {
        self.refuse("a kernel cannot cast between floats and 128-bit integers: cast through `u64` or `i64`")
    }

    fn wide_value(&mut self, Wide { high, low }: Wide, is_signed: bool) -> Value {
        let high = self.ir.cast(high, if is_signed { Scalar::I64 } else { Scalar::U64 });
        Value::Parts(Type::wide(is_signed), vec![high.into(), low.into()])
    }

    pub fn wide_cast(&mut self, value: Value, to: &Type) -> Flow<Value> {
        let (wide, _) = self.widened(value)?;
        match *to {
            Type::Scalar(ty) if ty.is_float() => self.refuse_float(),
            Type::Scalar(ty) => Ok(self.ir.cast(wide.low, ty).into()),
            _ => Ok(self.wide_value(wide, to.name() == "i128")),
        }
    }

    /// Whether two integers of any types are different numbers.
    pub fn integers_differ(&mut self, a: Value, b: Value) -> Flow<Operand> {
        let ((a, is_a_signed), (b, is_b_signed)) = (self.widened(a)?, self.widened(b)?);
        let differs = a.differs_from(b, &mut self.ir);
        let is_misread = if is_a_signed == is_b_signed { false.into() } else { a.is_negative(&mut self.ir) };
        Ok(self.ir.binary(BinaryOp::Or, differs, is_misread))
    }

    /// The right operand of a narrower left one. Only a shift count can be wide, and it stays too large if it is.
    pub fn shift_count_or_scalar(&mut self, value: Value) -> Flow<Operand> {
        if let Value::Scalar(scalar) = value {
            return Ok(scalar);
        }
        let (Wide { high, low }, _) = self.widened(value)?;
        let is_huge = self.ir.compare(CompareOp::Ne, high, 0_u64.into());
        let mark = self.ir.select(is_huge, 128_u64.into(), 0_u64.into());
        Ok(self.ir.binary(BinaryOp::Or, low, mark))
    }

    pub fn wide_operator(&mut self, operator: &Operator, mut operands: Vec<Value>) -> Flow<Value> {
        let (a, is_signed) = self.widened(operands.remove(0))?;
        let result = match *operator {
            Operator::Unary(UnaryOp::Neg) => self.wide_binary(BinaryOp::Sub, Wide::of(0), a, is_signed)?,
            Operator::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr)) => {
                let count = self.shift_count_or_scalar(operands.remove(0))?;
                let count = self.ir.cast(count, Scalar::U64);
                if self.checks_overflow(Scalar::U64) {
                    let fits = self.ir.compare(CompareOp::Lt, count, 128_u64.into());
                    self.check(fits, Event::Overflow("shift"), Vec::new())?;
                }
                a.shift(op, self.ir.cast(count, Scalar::U32), is_signed, &mut self.ir)
            }
            Operator::Binary(op) => {
                let (b, _) = self.widened(operands.remove(0))?;
                self.wide_binary(op, a, b, is_signed)?
            }
            _ => a.bitwise(BinaryOp::Xor, Wide::of(u128::MAX), &mut self.ir),
        };
        Ok(self.wide_value(result, is_signed))
    }

    fn wide_binary(&mut self, op: BinaryOp, a: Wide, b: Wide, is_signed: bool) -> Flow<Wide> {
        let (result, verb) = match op {
            BinaryOp::Div | BinaryOp::Rem => return self.wide_division(op, a, b, is_signed),
            BinaryOp::Add => (a.add_or_sub(op, b, &mut self.ir), "add"),
            BinaryOp::Sub => (a.add_or_sub(op, b, &mut self.ir), "subtract"),
            BinaryOp::Mul => (a.mul(b, &mut self.ir), "multiply"),
            _ => return Ok(a.bitwise(op, b, &mut self.ir)),
        };
        if self.checks_overflow(Scalar::U64) {
            let overflows = wraps(op, a, b, result, is_signed, &mut self.ir);
            let fits = self.not(overflows);
            self.check(fits, Event::Overflow(verb), Vec::new())?;
        }
        Ok(result)
    }

    /// One bit at a time, on the magnitudes.
    fn wide_division(&mut self, op: BinaryOp, a: Wide, b: Wide, is_signed: bool) -> Flow<Wide> {
        let any_bit = self.ir.binary(BinaryOp::Or, b.high, b.low);
        self.check_divisor(any_bit)?;
        let signs = [a, b].map(|it| if is_signed { it.is_negative(&mut self.ir) } else { false.into() });
        if is_signed {
            let [dividend, divisor] = [(a, 1 << 127), (b, u128::MAX)]
                .map(|(it, limit)| it.differs_from(Wide::of(limit), &mut self.ir));
            let fits = self.ir.binary(BinaryOp::Or, dividend, divisor);
            let verb = if op == BinaryOp::Div { "divide" } else { "calculate the remainder" };
            self.check(fits, Event::Overflow(verb), Vec::new())?;
        }
        let (dividend, divisor) =
            (a.negated_if(signs[0], &mut self.ir), b.negated_if(signs[1], &mut self.ir));
        let variables = [(); 4].map(|()| self.ir.kernel.add_variable(Scalar::U64));
        let set = |ir: &mut Builder, rest: Wide, bits: Wide| {
            let halves = [rest.high, rest.low, bits.high, bits.low];
            variables
                .into_iter()
                .zip(halves)
                .for_each(|(variable, half)| ir.push(Statement::Set(variable, half)));
        };
        let get = |ir: &mut Builder| {
            let [a, b, c, d] = variables.map(|variable| ir.get(variable));
            (Wide { high: a, low: b }, Wide { high: c, low: d })
        };
        // The dividend moves out of `bits` into `rest`, and the quotient moves in behind it.
        set(&mut self.ir, Wide::of(0), dividend);
        self.count_up(128_u64.into(), &mut |this, _| {
            let ir = &mut this.ir;
            let (rest, bits) = get(ir);
            let pushed = |ir: &mut Builder, it: Wide, bit: Operand| {
                let bit = Wide { high: 0_u64.into(), low: ir.cast(bit, Scalar::U64) };
                it.shift(BinaryOp::Shl, 1_u32.into(), false, ir).bitwise(BinaryOp::Or, bit, ir)
            };
            let (spills, next) = (rest.is_negative(ir), bits.is_negative(ir));
            let rest = pushed(ir, rest, next);
            let is_short = rest.is_below(divisor, ir);
            let is_enough = ir.unary(UnaryOp::Not, is_short);
            let goes = ir.binary(BinaryOp::Or, spills, is_enough);
            let rest = Wide::select(goes, rest.add_or_sub(BinaryOp::Sub, divisor, ir), rest, ir);
            let bits = pushed(ir, bits, goes);
            set(ir, rest, bits);
            Ok(())
        })?;
        let (remainder, quotient) = get(&mut self.ir);
        let signs_differ = self.ir.compare(CompareOp::Ne, signs[0], signs[1]);
        let (magnitude, sign) =
            if op == BinaryOp::Div { (quotient, signs_differ) } else { (remainder, signs[0]) };
        Ok(magnitude.negated_if(sign, &mut self.ir))
    }
}

/// Whether `a op b` has wrapped round to `result`.
fn wraps(op: BinaryOp, a: Wide, b: Wide, result: Wide, is_signed: bool, ir: &mut Builder) -> Operand {
    let [a_is_negative, b_is_negative] =
        [a, b].map(|it| if is_signed { it.is_negative(ir) } else { false.into() });
    if op == BinaryOp::Mul {
        let (a, b) = (a.negated_if(a_is_negative, ir), b.negated_if(b_is_negative, ir));
        let is_negative = ir.compare(CompareOp::Ne, a_is_negative, b_is_negative);
        let most = if is_signed { i128::MAX as u128 } else { u128::MAX };
        let most = Wide::select(is_negative, Wide::of(1 << 127), Wide::of(most), ir);
        let (overflows, is_beyond) = (a.product_overflows(b, ir), most.is_below(a.mul(b, ir), ir));
        return ir.binary(BinaryOp::Or, overflows, is_beyond);
    }
    let bias = Wide::of(u128::from(is_signed) << 127);
    let [a, result] = [a, result].map(|it| it.bitwise(BinaryOp::Xor, bias, ir));
    let went_back = if op == BinaryOp::Add { result.is_below(a, ir) } else { a.is_below(result, ir) };
    ir.compare(CompareOp::Ne, went_back, b_is_negative)
}
