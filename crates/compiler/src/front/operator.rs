//! Rust's operators.

use super::state::{Expander, Flow};
use super::value::{Place, Value};
use super::wide::is_wide;
use crate::ir::{BinaryOp, CompareOp, Constant, Event, Operand, Scalar, UnaryOp};
use crate::syntax::{Expr, FactId, Operation, Operator, Overload, PointerKind, Type, Typing};

/// The operator whose trait has this method, or the same with `_assign`.
fn builtin(method: &'static str) -> Operator {
    Operator::Binary(match method.trim_end_matches("_assign") {
        "neg" => return Operator::Unary(UnaryOp::Neg),
        "not" => return Operator::Unary(UnaryOp::Not),
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        "bitand" => BinaryOp::And,
        "bitor" => BinaryOp::Or,
        "bitxor" => BinaryOp::Xor,
        "shl" => BinaryOp::Shl,
        "shr" => BinaryOp::Shr,
        _ => return Operator::Compare(method),
    })
}

fn is_shift(operation: Operation) -> bool {
    matches!(operation, Operation::Builtin(method) if method.starts_with("sh"))
}

impl Expander {
    pub fn operator_site(
        &mut self,
        operation: Operation,
        operands: &'static [Expr],
        line: u32,
    ) -> Flow<Value> {
        let operands = match *operands {
            [Expr::Literal(literal, typing @ Typing::OfContext), ref other] => {
                let other = self.value(other)?;
                vec![self.typed_literal(literal, typing, &self.type_of(&other))?, other]
            }
            [ref other, Expr::Literal(literal, typing @ Typing::OfContext)] if !is_shift(operation) => {
                let other = self.value(other)?;
                let ty = self.type_of(&other);
                vec![other, self.typed_literal(literal, typing, &ty)?]
            }
            _ => self.values(operands)?,
        };
        self.at(line);
        self.apply(operation, operands)
    }

    fn apply(&mut self, operation: Operation, operands: Vec<Value>) -> Flow<Value> {
        match operation {
            Operation::Builtin(method) => self.operator(&builtin(method), &[], operands),
            Operation::Resolved(fact) => {
                let operator = self.callee_fact(fact);
                self.call(operator, operands)
            }
        }
    }

    pub fn operator(
        &mut self,
        operator: &Operator,
        overloads: &[Overload],
        mut operands: Vec<Value>,
    ) -> Flow<Value> {
        match (operator, overloads.first()) {
            (Operator::Compare(method), _) => {
                let (b, a) = (operands.remove(1), operands.remove(0));
                self.comparison(method, overloads, Place::Value(a), Place::Value(b))
            }
            (Operator::TryConvert(result), _) => {
                self.try_convert(operands.remove(0), result, overloads.first())
            }
            (Operator::Assign(op), _) => self.assigning_operator(*op, overloads, operands),
            (_, Some(overload)) => self.call(overload.describe, operands),
            (Operator::Convert(ty), None) => self.convert(operands.remove(0), ty),
            (Operator::Method(method), None) => self.method_of_std(method, operands),
            (Operator::Unary(_) | Operator::Binary(_), None) => self.arithmetic(operator, operands),
        }
    }

    /// On numbers, on references to them, and on std's wrappers around them.
    fn arithmetic(&mut self, operator: &Operator, operands: Vec<Value>) -> Flow<Value> {
        let (mut numbers, mut wrapping) = (Vec::new(), None);
        for operand in operands {
            let place = self.deref_fully(Place::Value(operand))?;
            numbers.push(match self.read(place)? {
                Value::Parts(ty, mut inner) if matches!(ty.name(), "Wrapping" | "NonZero") => {
                    wrapping = wrapping.or(Some(ty).filter(|ty| ty.name() == "Wrapping"));
                    inner.remove(0)
                }
                number => number,
            });
        }
        if let Some(other) =
            numbers.iter().find(|it| !matches!(it, Value::Scalar(_)) && !is_wide(&self.type_of(it)))
        {
            return self.refuse_host_impl("this operator", &self.type_of(other));
        }
        let Some(wrapping) = wrapping else { return self.number_operator(operator, numbers) };
        let checks_overflow = std::mem::replace(&mut self.frame().checks_overflow, false);
        let result = match (operator, &numbers[..]) {
            (
                &Operator::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)),
                &[Value::Scalar(a), Value::Scalar(b)],
            ) => self.check_divisor(b).map(|()| self.ir.binary(op, a, b).into()),
            _ => self.number_operator(operator, numbers),
        };
        self.frame().checks_overflow = checks_overflow;
        Ok(Value::Parts(wrapping, vec![result?]))
    }

    fn number_operator(&mut self, operator: &Operator, mut numbers: Vec<Value>) -> Flow<Value> {
        let Value::Scalar(a) = numbers[0] else { return self.wide_operator(operator, numbers) };
        match *operator {
            Operator::Unary(op) => self.unary(op, a).map(Value::Scalar),
            Operator::Binary(op) => {
                let b = self.shift_count_or_scalar(numbers.remove(1))?;
                let watched = self.watched_floats(&[a, b]);
                self.watching_for_nan(&watched, |this| this.binary(op, a, b).map(Value::Scalar))
            }
            _ => unreachable!("it is arithmetic"),
        }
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

    /// `place += value`
    pub fn update(
        &mut self,
        place: &'static Expr,
        value: &'static Expr,
        operation: Operation,
        are_primitive: Option<FactId>,
        line: u32,
    ) -> Flow<Value> {
        let (place, value) = match *value {
            Expr::Literal(literal, typing @ Typing::OfContext) if !is_shift(operation) => {
                let place = self.place(place, true)?;
                let value = self.typed_literal(literal, typing, &self.type_at(&place))?;
                (place, value)
            }
            _ => self.sides(place, value, are_primitive)?,
        };
        self.at(line);
        let memory = self.in_memory(place)?;
        let target = Value::Pointer(PointerKind::MutableReference, memory.clone());
        if let Operation::Resolved(fact) = operation {
            let operator = self.callee_fact(fact);
            return self.call(operator, vec![target, value]);
        }
        let old = self.load(&memory)?;
        let new = self.apply(operation, vec![old, value])?;
        self.store(&memory, new).map(|()| Value::unit())
    }

    /// `*target += value`. Only a `#[device]` impl of `AddAssign` and its kin works in place.
    fn assigning_operator(
        &mut self,
        op: BinaryOp,
        overloads: &[Overload],
        mut operands: Vec<Value>,
    ) -> Flow<Value> {
        if let Some(overload) = overloads.iter().find(|overload| overload.method.ends_with("_assign")) {
            return self.call(overload.describe, operands);
        }
        let memory = self.deref(Place::Value(operands.remove(0))).and_then(|place| self.in_memory(place))?;
        operands.insert(0, self.load(&memory)?);
        let new = self.operator(&Operator::Binary(op), overloads, operands)?;
        self.store(&memory, new).map(|()| Value::unit())
    }

    pub fn checks_overflow(&mut self, ty: Scalar) -> bool {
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

    pub fn check_divisor(&mut self, divisor: Operand) -> Flow<()> {
        let zero = Constant::new(self.ir.type_of(divisor), 0);
        let is_nonzero = self.ir.compare(CompareOp::Ne, divisor, zero.into());
        self.check(is_nonzero, Event::DivisionByZero, Vec::new())
    }

    /// Rust panics on these two even without overflow checks.
    fn check_division(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Flow<()> {
        let ty = self.ir.type_of(a);
        self.check_divisor(b)?;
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
