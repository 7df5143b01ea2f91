//! Iterators. A chain of adapters becomes one loop, whose counter gives each item.

use std::rc::Rc;

use super::control::ExitId;
use super::place::Bounds;
use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use crate::ir::{BinaryOp, CompareOp, Constant, Operand, Scalar, Statement};
use crate::syntax::{Adapter, Expr, Label, Pattern, PointerKind, Type};

type Inner = Rc<Sequence>;

pub(super) enum Sequence {
    Range {
        start: Operand,
        end: Option<Operand>,
        is_inclusive: bool,
    },
    /// References to the elements.
    Elements(Memory),
    Rev(Inner),
    StepBy(Inner, Operand),
    Enumerate(Inner),
    Zip(Inner, Inner),
    Skip(Inner, Operand),
    Take(Inner, Operand),
    Copied(Inner),
    Map(Inner, Value),
    Filter(Inner, Value),
}

type Body<'a> = &'a mut dyn FnMut(&mut Expander, Value, ExitId) -> Flow<()>;

impl Sequence {
    /// Whether any item can be had from its position.
    fn is_indexed(&self) -> bool {
        match self {
            Self::Filter(..) => false,
            Self::Enumerate(inner) | Self::Take(inner, _) | Self::Copied(inner) | Self::Map(inner, _) => {
                inner.is_indexed()
            }
            _ => true,
        }
    }

    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Range { .. } | Self::Elements(_) => false,
                Self::Zip(a, b) => a.any(test) || b.any(test),
                Self::Rev(inner) | Self::Enumerate(inner) | Self::Copied(inner) => inner.any(test),
                Self::StepBy(inner, _) | Self::Skip(inner, _) | Self::Take(inner, _) => inner.any(test),
                Self::Map(inner, _) | Self::Filter(inner, _) => inner.any(test),
            }
    }

    /// Whether std's form of its last adapter may call a user's closure for an item that is not used.
    fn may_map_unused_items(&self) -> bool {
        let is_users_map = |it: &Self| matches!(it, Self::Map(_, Value::Closure(closure)) if !closure.frame.function.is_builtin);
        match self {
            Self::StepBy(..) | Self::Skip(..) | Self::Zip(..) => self.any(&is_users_map),
            Self::Rev(_) => self.any(&|it| matches!(it, Self::Take(..)) && it.any(&is_users_map)),
            _ => false,
        }
    }
}

impl Expander {
    /// `IntoIterator::into_iter`
    fn sequence(&mut self, value: Value) -> Flow<Inner> {
        if let Some(Bounds { start: Some(start), end, is_inclusive }) = Bounds::of(&value) {
            let (start, end) = (self.scalar(start)?, end.map(|end| self.scalar(end)).transpose()?);
            return Ok(Rc::new(Sequence::Range { start, end, is_inclusive }));
        }
        match (self.type_of(&value), value) {
            (_, Value::Sequence(sequence)) => Ok(sequence),
            (_, Value::Pointer(_, memory)) if memory.ty.element().is_some() => {
                Ok(Rc::new(Sequence::Elements(memory)))
            }
            (Type::Array(..), value) => {
                let memory =
                    if let Value::Stored(memory) = value { memory } else { self.spill("array", value)? };
                Ok(Rc::new(Sequence::Copied(Rc::new(Sequence::Elements(memory)))))
            }
            (ty, _) => self.refuse(format!(
                "a kernel iterates over ranges, arrays and slices, not over this `{}`",
                ty.name()
            )),
        }
    }

    pub fn adapt(&mut self, adapter: Adapter, mut arguments: Vec<Value>) -> Flow<Value> {
        let inner = self.sequence(arguments.remove(0))?;
        let mut argument = || arguments.remove(0);
        let sequence = match adapter {
            Adapter::IntoIter | Adapter::Iter => return Ok(Value::Sequence(inner)),
            Adapter::Rev => Sequence::Rev(inner),
            Adapter::StepBy => Sequence::StepBy(inner, self.scalar(argument())?),
            Adapter::Enumerate => Sequence::Enumerate(inner),
            Adapter::Zip => Sequence::Zip(inner, self.sequence(argument())?),
            Adapter::Skip => Sequence::Skip(inner, self.scalar(argument())?),
            Adapter::Take => Sequence::Take(inner, self.scalar(argument())?),
            Adapter::Copied => Sequence::Copied(inner),
            Adapter::Map => Sequence::Map(inner, argument()),
            Adapter::Filter => Sequence::Filter(inner, argument()),
        };
        self.may_stray |= sequence.may_map_unused_items();
        Ok(Value::Sequence(Rc::new(sequence)))
    }

    pub fn for_each(
        &mut self,
        label: Label,
        items: Value,
        pattern: &'static Pattern,
        body: &'static Expr,
    ) -> Flow<Value> {
        let sequence = self.sequence(items)?;
        let mut iteration = |this: &mut Self, item, _| {
            this.bind(pattern, Place::Value(item))?;
            this.value(body).map(drop)
        };
        self.drive(label, &sequence, &mut iteration).map(|()| Value::unit())
    }

    fn drive(&mut self, label: Label, sequence: &Sequence, body: Body<'_>) -> Flow<()> {
        let (range, step) = match sequence {
            Sequence::StepBy(inner, step) => (&**inner, Some(*step)),
            other => (other, None),
        };
        // The commonest loops count in their own type, and need no division for their length.
        if let Sequence::Range { start, end: Some(end), is_inclusive: false } = *range {
            let ty = self.ir.type_of(start).unsigned();
            let step = step.map(|step| {
                let step = if ty == Scalar::U64 {
                    step
                } else {
                    self.ir.binary(BinaryOp::Min, step, ty.mask().into())
                };
                self.ir.cast(step, ty)
            });
            return self.progression(Some(label), (start, end), step, &mut |this, i, exit| {
                body(this, i.into(), exit)
            });
        }
        match sequence {
            Sequence::Filter(inner, keeps) => self.drive(label, inner, &mut |this, item, exit| {
                let reference = this.reference(PointerKind::Reference, Place::Value(item.clone()))?;
                let is_kept = this.call_closure(keeps, vec![reference]).and_then(|kept| this.scalar(kept))?;
                this.branch(is_kept, |_| Ok(Value::unit()), |this| this.next_iteration(exit))?;
                body(this, item, exit)
            }),
            Sequence::Map(inner, _) | Sequence::Copied(inner) => {
                self.drive(label, inner, &mut |this, item, exit| {
                    let item = this.transform(sequence, item)?;
                    body(this, item, exit)
                })
            }
            Sequence::Enumerate(inner) if !inner.is_indexed() => {
                let counter = self.ir.kernel.add_variable(Scalar::U64);
                self.ir.push(Statement::Set(counter, 0_u64.into()));
                self.drive(label, inner, &mut |this, item, exit| {
                    let position = this.ir.get(counter);
                    let next = this.ir.binary(BinaryOp::Add, position, 1_u64.into());
                    this.ir.push(Statement::Set(counter, next));
                    body(this, this.tuple(vec![position.into(), item]), exit)
                })
            }
            _ => {
                let count = self.count(sequence)?;
                self.progression(Some(label), (0_u64.into(), count), None, &mut |this, position, exit| {
                    let item = this.item(sequence, position)?;
                    body(this, item, exit)
                })
            }
        }
    }

    fn transform(&mut self, sequence: &Sequence, item: Value) -> Flow<Value> {
        match sequence {
            Sequence::Map(_, function) => self.call_closure(function, vec![item]),
            _ => self.deref(Place::Value(item)).and_then(|place| self.read(place)),
        }
    }

    /// The number of items, as a `U64` that saturates.
    fn count(&mut self, sequence: &Sequence) -> Flow<Operand> {
        let (zero, one) = (0_u64.into(), 1_u64.into());
        Ok(match sequence {
            Sequence::Range { end: None, .. } => u64::MAX.into(),
            &Sequence::Range { start, end: Some(end), is_inclusive } => {
                let span = self.ir.binary(BinaryOp::Sub, end, start);
                let span = self.ir.cast(span, self.ir.type_of(span).unsigned());
                let mut count = self.ir.cast(span, Scalar::U64);
                if is_inclusive {
                    count = self.ir.binary(BinaryOp::Min, count, (u64::MAX - 1).into());
                    count = self.ir.binary(BinaryOp::Add, count, one);
                }
                let is_ordered = self.ir.compare(CompareOp::Le, start, end);
                self.ir.select(is_ordered, count, zero)
            }
            Sequence::Elements(memory) => memory.length(),
            Sequence::Rev(inner)
            | Sequence::Enumerate(inner)
            | Sequence::Copied(inner)
            | Sequence::Map(inner, _) => self.count(inner)?,
            Sequence::StepBy(inner, step) => {
                let count = self.count(inner)?;
                let mut last = self.ir.binary(BinaryOp::Sub, count, one);
                if let Some(is_saturated) = self.is_saturated(inner) {
                    last = self.ir.select(is_saturated, count, last);
                    last = self.ir.binary(BinaryOp::Div, last, *step);
                    last = self.ir.binary(BinaryOp::Min, last, (u64::MAX - 1).into());
                } else {
                    last = self.ir.binary(BinaryOp::Div, last, *step);
                }
                let steps = self.ir.binary(BinaryOp::Add, last, one);
                self.ir.binary(BinaryOp::Min, steps, count)
            }
            Sequence::Zip(a, b) => {
                let (a, b) = (self.count(a)?, self.count(b)?);
                self.ir.binary(BinaryOp::Min, a, b)
            }
            Sequence::Take(inner, limit) => {
                self.count(inner).map(|count| self.ir.binary(BinaryOp::Min, count, *limit))?
            }
            Sequence::Skip(inner, skipped) => {
                let count = self.count(inner)?;
                let mut skipped = self.ir.binary(BinaryOp::Min, count, *skipped);
                if let Some(is_saturated) = self.is_saturated(inner) {
                    let at_least_one = self.ir.binary(BinaryOp::Max, skipped, one);
                    let one_fewer = self.ir.binary(BinaryOp::Sub, at_least_one, one);
                    skipped = self.ir.select(is_saturated, one_fewer, skipped);
                }
                self.ir.binary(BinaryOp::Sub, count, skipped)
            }
            Sequence::Filter(..) => {
                return self.refuse(
                    "in a kernel, only `map`, `filter`, `copied` and `enumerate` can follow `filter`",
                );
            }
        })
    }

    /// Whether there are 2⁶⁴ items, one more than `count` can say. `None` if that cannot be.
    fn is_saturated(&mut self, sequence: &Sequence) -> Option<Operand> {
        let (inner, also) = match sequence {
            &Sequence::Range { start, end: Some(end), is_inclusive: true } => {
                let ty = Some(self.ir.type_of(start)).filter(|ty| ty.bits() == 64)?;
                let (least, most) = ty.range();
                let [from, to] = [(start, least), (end, most)].map(|(end, limit)| {
                    self.ir.compare(CompareOp::Eq, end, Constant::new(ty, limit as u64).into())
                });
                return Some(self.ir.binary(BinaryOp::And, from, to));
            }
            Sequence::Rev(inner) | Sequence::Enumerate(inner) | Sequence::Map(inner, _) => {
                return self.is_saturated(inner);
            }
            Sequence::Zip(a, b) => (self.is_saturated(a)?, self.is_saturated(b)?),
            Sequence::StepBy(inner, step) => {
                (self.is_saturated(inner)?, self.ir.compare(CompareOp::Eq, *step, 1_u64.into()))
            }
            Sequence::Skip(inner, skipped) => {
                (self.is_saturated(inner)?, self.ir.compare(CompareOp::Eq, *skipped, 0_u64.into()))
            }
            _ => return None,
        };
        Some(self.ir.binary(BinaryOp::And, inner, also))
    }

    fn item(&mut self, sequence: &Sequence, position: Operand) -> Flow<Value> {
        match sequence {
            &Sequence::Range { start, .. } => {
                let offset = self.ir.cast(position, self.ir.type_of(start));
                Ok(self.ir.binary(BinaryOp::Add, start, offset).into())
            }
            Sequence::Elements(memory) => Ok(self.borrow(PointerKind::Reference, memory.element(position))),
            // Counting down from the end is exact even where the count has saturated.
            Sequence::Rev(inner) if let Sequence::Range { end: Some(end), is_inclusive, .. } = **inner => {
                let ty = self.ir.type_of(end);
                let last =
                    self.ir.binary(BinaryOp::Sub, end, Constant::new(ty, u64::from(!is_inclusive)).into());
                let offset = self.ir.cast(position, ty);
                Ok(self.ir.binary(BinaryOp::Sub, last, offset).into())
            }
            Sequence::Rev(inner) => {
                let count = self.count(inner)?;
                let last = self.ir.binary(BinaryOp::Sub, count, 1_u64.into());
                let position = self.ir.binary(BinaryOp::Sub, last, position);
                self.item(inner, position)
            }
            Sequence::StepBy(inner, by) | Sequence::Skip(inner, by) => {
                let op = if matches!(sequence, Sequence::Skip(..)) { BinaryOp::Add } else { BinaryOp::Mul };
                let position = self.ir.binary(op, position, *by);
                self.item(inner, position)
            }
            Sequence::Enumerate(inner) => {
                self.item(inner, position).map(|item| self.tuple(vec![position.into(), item]))
            }
            Sequence::Zip(a, b) => {
                let pair = vec![self.item(a, position)?, self.item(b, position)?];
                Ok(self.tuple(pair))
            }
            Sequence::Take(inner, _) => self.item(inner, position),
            Sequence::Copied(inner) | Sequence::Map(inner, _) => {
                self.item(inner, position).and_then(|item| self.transform(sequence, item))
            }
            Sequence::Filter(..) => unreachable!("a filter has no count"),
        }
    }
}
