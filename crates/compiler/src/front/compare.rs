//! `PartialEq`, `PartialOrd` and `Ord`: field by field, down to scalars and `#[device]` impls.

use super::control::ExitId;
use super::place::Bounds;
use super::state::{Expander, Flow};
use super::value::{Place, Value};
use crate::ir::{BinaryOp, CompareOp, Operand};
use crate::syntax::{Derives, Overload, PointerKind, Type};

/// An order is an `I32`: the discriminant of an `Ordering`, or this.
const UNORDERED: i32 = 2;

/// How two values are compared. Each way gives an order, which is 0 for equal values.
#[derive(Clone, Copy)]
enum Way<'a> {
    /// As a constant pattern does, whatever impls there are.
    Identity,
    /// By `eq`, `partial_cmp` or `cmp`.
    Method(&'static str, &'a [Overload]),
}

impl Way<'_> {
    /// Whether the impl that this way calls is known to go field by field.
    fn is_derived(self, derives: Derives) -> bool {
        match self {
            Self::Identity => true,
            Self::Method("eq", _) => derives.equality,
            Self::Method("cmp", _) => derives.total_order,
            Self::Method(..) => derives.order,
        }
    }

    fn is_equality(self) -> bool {
        matches!(self, Self::Identity | Self::Method("eq", _))
    }
}

impl Expander {
    pub fn comparison(
        &mut self,
        method: &'static str,
        overloads: &[Overload],
        a: Place,
        b: Place,
    ) -> Flow<Value> {
        let (a, b) = (self.deref_fully(a)?, self.deref_fully(b)?);
        if let Some(result) = self.overloaded(method, overloads, &a, &b)? {
            return Ok(result);
        }
        // Which of these std calls on a part depends on where the part lies.
        if let Some(it) = overloads.iter().find(|it| matches!(it.method, "ne" | "lt" | "le" | "gt" | "ge")) {
            return self.refuse(format!(
                "`{}` has a `{}` of its own, which a kernel calls only on that very type: compare the parts one by one",
                it.owner, it.method
            ));
        }
        let (op, is_swapped) = match method {
            "eq" => (CompareOp::Eq, false),
            "ne" => (CompareOp::Ne, false),
            "lt" | "gt" => (CompareOp::Lt, method == "gt"),
            "le" | "ge" => (CompareOp::Le, method == "ge"),
            _ => {
                return self
                    .order(Way::Method(method, overloads), a, b)
                    .map(|order| self.ordering(method, order));
            }
        };
        let is_equality = matches!(method, "eq" | "ne");
        let (left, right, is_ordered) = match (self.leaf(&a, is_equality)?, self.leaf(&b, is_equality)?) {
            (Some(a), Some(b)) => (a, b, true.into()),
            _ if is_equality => (self.order(Way::Method("eq", overloads), a, b)?, 0.into(), true.into()),
            _ => {
                let order = self.order(Way::Method("partial_cmp", overloads), a, b)?;
                (order, 0.into(), self.ir.compare(CompareOp::Ne, order, UNORDERED.into()))
            }
        };
        let holds =
            if is_swapped { self.ir.compare(op, right, left) } else { self.ir.compare(op, left, right) };
        Ok(self.ir.binary(BinaryOp::And, holds, is_ordered).into())
    }

    pub fn is_identical(&mut self, a: Place, b: Place) -> Flow<Operand> {
        let (a, b) = match (self.type_at(&a), self.type_at(&b)) {
            (Type::Scalar(_), Type::Scalar(_)) => (self.scalar_at(a)?, self.scalar_at(b)?),
            (Type::Compound(ty), _) if ty.fields.len() == 1 && !ty.variants.is_empty() => {
                (self.tag(&a)?, self.tag(&b)?)
            }
            _ => (self.order(Way::Identity, a, b)?, 0.into()),
        };
        Ok(self.ir.compare(CompareOp::Eq, a, b))
    }

    /// Whether a range of numbers holds a value.
    pub fn contains(&mut self, bounds: Bounds, value: Value) -> Flow<Operand> {
        let value = self.number(value)?;
        let mut holds = true.into();
        if let Some(start) = bounds.start {
            let start = self.number(start)?;
            holds = self.ir.compare(CompareOp::Le, start, value);
        }
        if let Some(end) = bounds.end {
            let end = self.number(end)?;
            let below =
                self.ir.compare(if bounds.is_inclusive { CompareOp::Le } else { CompareOp::Lt }, value, end);
            holds = self.ir.binary(BinaryOp::And, holds, below);
        }
        Ok(holds)
    }

    fn number(&mut self, value: Value) -> Flow<Operand> {
        let place = self.deref_fully(Place::Value(value))?;
        match self.type_at(&place) {
            Type::Scalar(_) => self.scalar_at(place),
            other => self.refuse(format!("a range of `{}` cannot be tested in a kernel", other.name())),
        }
    }

    fn scalar_at(&mut self, place: Place) -> Flow<Operand> {
        self.read(place).and_then(|value| self.scalar(value))
    }

    /// A scalar, or the tag of a fieldless enum that compares as its tag does.
    fn leaf(&mut self, place: &Place, is_equality: bool) -> Flow<Option<Operand>> {
        let is_leaf = match self.type_at(place) {
            Type::Compound(ty) => {
                let is_derived = if is_equality { ty.derives.equality } else { ty.derives.order };
                is_derived && ty.fields.len() == 1 && !ty.variants.is_empty()
            }
            other => matches!(other, Type::Scalar(_)),
        };
        is_leaf.then(|| self.scalar_at(place.clone())).transpose()
    }

    fn overloaded(
        &mut self,
        method: &str,
        overloads: &[Overload],
        a: &Place,
        b: &Place,
    ) -> Flow<Option<Value>> {
        let [left, right] = [a, b].map(|place| self.type_at(place));
        let involves_compound = [&left, &right].iter().any(|ty| matches!(ty, Type::Compound(_)));
        // An impl without the attribute may forward to one for another operand. std's types have short names here.
        let takes_right = |it: &Overload| !right.name().contains("::") || it.operand == right.name();
        let found =
            overloads.iter().find(|it| it.method == method && it.owner == left.name() && takes_right(it));
        let Some(overload) = found.filter(|_| involves_compound) else { return Ok(None) };
        let a = self.reference(PointerKind::Reference, a.clone())?;
        let b = self.reference(PointerKind::Reference, b.clone())?;
        self.call(overload.describe, vec![a, b]).map(Some)
    }

    /// An order as the `Ordering` of `cmp`, or the `Option<Ordering>` of `partial_cmp`.
    fn ordering(&mut self, method: &str, order: Operand) -> Value {
        let ordering = Value::Parts(Type::ordering(), vec![order.into()]);
        if method == "cmp" {
            return ordering;
        }
        let is_ordered = self.ir.compare(CompareOp::Ne, order, UNORDERED.into());
        Value::Parts(Type::option(Type::ordering()), vec![is_ordered.into(), ordering])
    }

    fn order(&mut self, way: Way<'_>, a: Place, b: Place) -> Flow<Operand> {
        let order = self.labelled(None, |this, exit| {
            this.leave_if_unequal(way, a, b, exit).map(|()| Value::Scalar(0.into()))
        })?;
        self.scalar(order)
    }

    fn leave_if_ordered(&mut self, order: Operand, exit: ExitId) -> Flow<()> {
        let is_equal = self.ir.compare(CompareOp::Eq, order, 0.into());
        self.branch(is_equal, |_| Ok(Value::unit()), |this| this.leave(exit, order.into())).map(drop)
    }

    fn leave_if_scalars_differ(&mut self, way: Way<'_>, a: Operand, b: Operand, exit: ExitId) -> Flow<()> {
        let is_equal = self.ir.compare(CompareOp::Eq, a, b);
        let differ = |this: &mut Self| {
            let mut order = UNORDERED.into();
            if !way.is_equality() {
                for (low, high, sign) in [(a, b, -1), (b, a, 1)] {
                    let holds = this.ir.compare(CompareOp::Lt, low, high);
                    order = this.ir.select(holds, sign.into(), order);
                }
            }
            this.leave(exit, order.into())
        };
        self.branch(is_equal, |_| Ok(Value::unit()), differ).map(drop)
    }

    /// Leaves `exit` with the order of the first parts that are not equal.
    fn leave_if_unequal(&mut self, way: Way<'_>, a: Place, b: Place, exit: ExitId) -> Flow<()> {
        let (a, b) = (self.deref_fully(a)?, self.deref_fully(b)?);
        if let Way::Method(method, overloads) = way
            && let Some(result) = self.overloaded(method, overloads, &a, &b)?
        {
            let order = match (method, result) {
                ("eq", is_equal) => self
                    .scalar(is_equal)
                    .map(|is_equal| self.ir.select(is_equal, 0.into(), UNORDERED.into()))?,
                ("partial_cmp", Value::Parts(_, option)) if !matches!(option[1], Value::Absent) => {
                    let (is_some, order) = (self.scalar(option[0].clone())?, self.scalar(option[1].clone())?);
                    self.ir.select(is_some, order, UNORDERED.into())
                }
                ("partial_cmp", _) => UNORDERED.into(),
                (_, ordering) => self.scalar(ordering)?,
            };
            return self.leave_if_ordered(order, exit);
        }
        match (self.type_at(&a), self.type_at(&b)) {
            (Type::Scalar(_), Type::Scalar(_)) => {
                let (a, b) = (self.scalar_at(a)?, self.scalar_at(b)?);
                self.leave_if_scalars_differ(way, a, b, exit)
            }
            (Type::Compound(ty), Type::Compound(other)) if ty.name == other.name => {
                if !way.is_derived(ty.derives) {
                    return self.refuse_host_impl("this comparison", &Type::Compound(ty));
                }
                let (a, b) = if ty.name == "Reverse" && !way.is_equality() { (b, a) } else { (a, b) };
                let fields = |this: &mut Self, mut fields: std::ops::Range<usize>| {
                    fields.try_for_each(|i| {
                        this.leave_if_unequal(way, this.field(&a, i), this.field(&b, i), exit)
                    })
                };
                if ty.variants.is_empty() {
                    return fields(self, 0..ty.fields.len());
                }
                let (tag, other) = (self.tag(&a)?, self.tag(&b)?);
                self.leave_if_scalars_differ(way, tag, other, exit)?;
                let tag = if other.constant().is_some() { other } else { tag };
                for variant in ty.variants.iter().filter(|variant| !variant.fields.is_empty()) {
                    let is_current = self.has_tag(tag, variant.tag.into());
                    let compare =
                        |this: &mut Self| fields(this, variant.fields.clone()).map(|()| Value::unit());
                    self.branch(is_current, compare, |_| Ok(Value::unit()))?;
                }
                Ok(())
            }
            (left, right) if left.element().is_some() && right.element().is_some() => {
                let (a, b) = (self.in_memory(a)?, self.in_memory(b)?);
                if way.is_equality() {
                    self.leave_if_scalars_differ(way, a.length(), b.length(), exit)?;
                }
                let common = self.ir.binary(BinaryOp::Min, a.length(), b.length());
                self.count_up(common, &mut |this, i| {
                    this.leave_if_unequal(way, Place::Memory(a.element(i)), Place::Memory(b.element(i)), exit)
                })?;
                self.leave_if_scalars_differ(way, a.length(), b.length(), exit)
            }
            (ty, _) => self.refuse_host_impl("this comparison", &ty),
        }
    }
}
