//! Rust's arithmetic operators and conversions.

use super::state::{Expander, Flow};
use super::value::{Place, Value};
use crate::ir::{BinaryOp, CompareOp, Constant, Event, Operand, Scalar, UnaryOp};
use crate::syntax::{FactId, Operator, Overload, PointerKind, Twin, Type};

impl Expander {
    pub fn operator(
        &mut self,
        operator: &Operator,
        overloads: &[Overload],
        mut operands: Vec<Value>,
    ) -> Flow<Value> {
        if let Operator::Compare(method) = operator {
            let (b, a) = (operands.remove(1), operands.remove(0));
            return self.comparison(method, overloads, Place::Value(a), Place::Value(b));
        }
        if let Some(overload) = overloads.first() {
            return self.call(overload.describe, operands);
        }
        if let Operator::Convert(ty) = operator {
            return self.convert(operands.remove(0), ty);
        }
        let mut scalars = Vec::new();
        for operand in operands {
            let place = self.deref_fully(Place::Value(operand))?;
            match self.read(place)? {
                Value::Scalar(scalar) => scalars.push(scalar),
                other => return self.refuse_host_impl("this operator", &self.type_of(&other)),
            }
        }
        match *operator {
            Operator::Unary(op) => self.unary(op, scalars[0]),
            Operator::Binary(op) => {
                let watched = self.watched_floats(&scalars);
                return self.watching_for_nan(&watched, |this| {
                    this.binary(op, scalars[0], scalars[1]).map(Value::Scalar)
                });
            }
            Operator::Compare(_) | Operator::Convert(_) => unreachable!("handled above"),
        }
        .map(Value::Scalar)
    }

    pub fn in_operator<T>(&mut self, expand: impl FnOnce(&mut Self) -> T) -> T {
        self.operators.0 += 1;
        let result = expand(self);
        self.operators.0 -= 1;
        result
    }

    pub fn refuse_host_impl<T>(&self, what: &str, ty: &Type) -> Flow<T> {
        self.refuse(format!(
            "{what} on `{}` runs on the host only: put `#[device]` on its impl, or above the derive that makes it",
            ty.name()
        ))
    }

    /// The conversions of std that reach no `#[device]` impl.
    fn convert(&mut self, value: Value, to: &Type) -> Flow<Value> {
        let from = self.type_of(&value);
        let is_from = |ty: &Type| format!("{from:?}") == format!("{ty:?}");
        let is_sequence =
            |ty: &Type| matches!((ty, ty.name()), (Type::Array(..), _) | (Type::Compound(_), "tuple"));
        match (value, to) {
            (Value::Scalar(value), Type::Scalar(to)) => Ok(self.ir.cast(value, *to).into()),
            (value, _) if is_from(to) => Ok(value),
            (value, Type::Compound(it)) if it.name == "Option" && is_from(&it.fields[1].ty) => {
                Ok(Value::Parts(to.clone(), vec![Value::Scalar(true.into()), value]))
            }
            (Value::Parts(_, parts), _) if is_sequence(&from) && is_sequence(to) => {
                Ok(Value::Parts(to.clone(), parts))
            }
            _ => self.refuse_host_impl(&format!("the conversion to `{}`", to.name()), &from),
        }
    }

    /// `place += value`
    pub fn update(&mut self, place: Place, value: Value, operator: FactId) -> Flow<Value> {
        let memory = self.in_memory(place)?;
        let operator = self.callee_fact(operator);
        let is_in_place = match &*self.twin(operator) {
            Twin::Operator(_, overloads) => {
                overloads.iter().any(|overload| overload.method.ends_with("_assign"))
            }
            _ => false,
        };
        if is_in_place {
            return self.call(operator, vec![Value::Pointer(PointerKind::MutableReference, memory), value]);
        }
        let old = self.load(&memory)?;
        let new = self.call(operator, vec![old, value])?;
        self.store(&memory, new).map(|()| Value::unit())
    }

    fn checks_overflow(&mut self, ty: Scalar) -> bool {
        self.options.check_overflow && ty.is_integer() && self.frame().checks_overflow
    }

    fn unary(&mut self, op: UnaryOp, a: Operand) -> Flow<Operand> {
        let ty = self.ir.type_of(a);
        if op == UnaryOp::Neg && self.checks_overflow(ty) {
            let fits = self.ir.compare(CompareOp::Ne, a, least(ty));
            self.check(fits, Event::Overflow("negate"), Vec::new())?;
        }
        Ok(self.ir.unary(op, a))
    }

    fn binary(&mut self, op: BinaryOp, a: Operand, mut b: Operand) -> Flow<Operand> {
        let ty = self.ir.type_of(a);
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && ty.is_integer() {
            self.check_division(op, a, b)?;
        }
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            if self.checks_overflow(ty) {
                let count = self.ir.cast(b, Scalar::U64);
                let fits = self.ir.compare(CompareOp::Lt, count, u64::from(ty.bits()).into());
                self.check(fits, Event::Overflow("shift"), Vec::new())?;
            }
            b = self.ir.cast(b, Scalar::U32);
        }
        let result = self.ir.binary(op, a, b);
        if self.checks_overflow(ty) {
            self.check_wrapping(op, a, b, result)?;
        }
        Ok(result)
    }

    /// Rust panics on these two even without overflow checks.
    fn check_division(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Flow<()> {
        let ty = self.ir.type_of(a);
        let is_nonzero = self.ir.compare(CompareOp::Ne, b, Constant::new(ty, 0).into());
        self.check(is_nonzero, Event::DivisionByZero, Vec::new())?;
        if !ty.is_signed() {
            return Ok(());
        }
        let fits = self.quotient_fits(a, b);
        self.check(
            fits,
            Event::Overflow(if op == BinaryOp::Div { "divide" } else { "calculate the remainder" }),
            Vec::new(),
        )
    }

    /// Whether a signed `a / b` is not `MIN / -1`.
    fn quotient_fits(&mut self, a: Operand, b: Operand) -> Operand {
        let ty = self.ir.type_of(a);
        let dividend = self.ir.compare(CompareOp::Ne, a, least(ty));
        let divisor = self.ir.compare(CompareOp::Ne, b, Constant::new(ty, u64::MAX).into());
        self.ir.binary(BinaryOp::Or, dividend, divisor)
    }

    fn check_wrapping(&mut self, op: BinaryOp, a: Operand, b: Operand, result: Operand) -> Flow<()> {
        let ty = self.ir.type_of(a);
        let zero = Constant::new(ty, 0).into();
        let (fits, verb) = match op {
            BinaryOp::Add | BinaryOp::Sub => {
                let (low, high, verb) =
                    if op == BinaryOp::Add { (result, a, "add") } else { (a, result, "subtract") };
                let went_back = self.ir.compare(CompareOp::Lt, low, high);
                let is_negative = self.ir.compare(CompareOp::Lt, b, zero);
                (self.ir.compare(CompareOp::Eq, went_back, is_negative), verb)
            }
            BinaryOp::Mul => {
                let quotient = self.ir.binary(BinaryOp::Div, result, b);
                let mut undoes = self.ir.compare(CompareOp::Eq, quotient, a);
                if ty.is_signed() {
                    let fits = self.quotient_fits(a, b);
                    undoes = self.ir.binary(BinaryOp::And, undoes, fits);
                }
                let is_zero = self.ir.compare(CompareOp::Eq, b, zero);
                (self.ir.binary(BinaryOp::Or, is_zero, undoes), "multiply")
            }
            _ => return Ok(()),
        };
        self.check(fits, Event::Overflow(verb), Vec::new())
    }
}

fn least(ty: Scalar) -> Operand {
    Constant::new(ty, ty.range().0 as u64).into()
}
