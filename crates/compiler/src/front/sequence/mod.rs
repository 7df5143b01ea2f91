//! Iterators. A chain of adapters becomes one loop, whose counter gives each item.
//!
//! std also calls the closure of `map` for items that nobody gets: those that `skip` or `step_by` pass over,
//! or the one that `zip` takes before it finds the other side empty. If the closure has an effect, [`item`]
//! and [`ending`] make the same calls in the same order. Otherwise they leave them out.

mod count;
mod ending;
mod item;
mod specialisation;

use std::cell::OnceCell;
use std::rc::Rc;

use self::ending::Ending;
use super::control::ExitId;
use super::place::Bounds;
use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use crate::ir::{BinaryOp, Operand, Scalar, Statement};
use crate::syntax::{Adapter, Consumer, Expr, Label, Pattern, PointerKind, Type};

type Inner = Rc<Sequence>;

pub(super) enum Sequence {
    Range {
        start: Operand,
        end: Option<Operand>,
        is_inclusive: bool,
    },
    /// References to the elements.
    Elements(Memory),
    /// The elements themselves.
    Array(Memory),
    Rev(Inner),
    StepBy(Inner, Operand),
    Enumerate(Inner),
    Zip(Inner, Inner),
    Skip(Inner, Operand),
    Take(Inner, Operand),
    Copied(Inner),
    Map(Inner, Mapping),
    Filter(Inner, Value),
    Consumed(Inner, Consumer),
}

/// The closure of a `map`.
pub(super) struct Mapping {
    closure: Value,
    /// Only found out in a chain that may pass over items.
    has_effects: OnceCell<bool>,
}

/// The end of an iterator from which its items are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Front,
    Back,
}

impl End {
    fn opposite(self) -> Self {
        if self == Self::Front { Self::Back } else { Self::Front }
    }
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

    /// The iterators that it adapts.
    fn inputs(&self) -> impl Iterator<Item = &Self> {
        let inputs = match self {
            Self::Range { .. } | Self::Elements(_) | Self::Array(_) => [None, None],
            Self::Zip(a, b) => [Some(a), Some(b)],
            Self::Rev(inner) | Self::Enumerate(inner) | Self::Copied(inner) => [Some(inner), None],
            Self::StepBy(inner, _) | Self::Skip(inner, _) | Self::Take(inner, _) => [Some(inner), None],
            Self::Map(inner, _) | Self::Filter(inner, _) | Self::Consumed(inner, _) => [Some(inner), None],
        };
        inputs.into_iter().flatten().map(|input| &**input)
    }

    /// Whether `test` holds for it, or for an earlier part of the chain.
    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.inputs().any(|input| input.any(test))
    }

    /// Whether making an item has an effect, as far as `find_effects` has looked.
    fn has_effects(&self) -> bool {
        self.any(&|it| matches!(it, Self::Map(_, mapping) if mapping.has_effects.get() == Some(&true)))
    }

    /// Whether its last adapter may leave out items of its input.
    fn passes_over_items(&self) -> bool {
        matches!(self, Self::StepBy(..) | Self::Skip(..) | Self::Take(..) | Self::Zip(..))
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
                Ok(Rc::new(Sequence::Elements(self.iterated(memory))))
            }
            (Type::Array(..), value) => {
                let memory =
                    if let Value::Stored(memory) = value { memory } else { self.spill("array", value)? };
                Ok(Rc::new(Sequence::Array(memory)))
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
            Adapter::Map => {
                Sequence::Map(inner, Mapping { closure: argument(), has_effects: OnceCell::new() })
            }
            Adapter::Consume(consumer) => Sequence::Consumed(inner, consumer),
            Adapter::Filter => Sequence::Filter(inner, argument()),
        };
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
        self.drive(label, &sequence, Ending::of_loop(), &mut iteration).map(|()| Value::unit())
    }

    fn drive(&mut self, label: Label, sequence: &Sequence, ending: Ending, body: Body<'_>) -> Flow<()> {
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
            Sequence::Consumed(inner, consumer) => {
                let ending = self.ending_of(*consumer);
                self.drive(label, inner, ending, &mut |this, item, exit| {
                    this.note_item(ending);
                    body(this, item, exit)
                })
            }
            Sequence::Filter(inner, keeps) => {
                self.drive(label, inner, ending.behind_filter(), &mut |this, item, exit| {
                    let reference = this.reference(PointerKind::Reference, Place::Value(item.clone()))?;
                    let is_kept =
                        this.call_closure(keeps, vec![reference]).and_then(|kept| this.scalar(kept))?;
                    this.branch(is_kept, |_| Ok(Value::unit()), |this| this.next_iteration(exit))?;
                    body(this, item, exit)
                })
            }
            Sequence::Map(inner, _) | Sequence::Copied(inner) => {
                self.drive(label, inner, ending, &mut |this, item, exit| {
                    let item = this.transform(sequence, item)?;
                    body(this, item, exit)
                })
            }
            Sequence::Enumerate(inner) if !inner.is_indexed() => {
                let counter = self.ir.kernel.add_variable(Scalar::U64);
                self.ir.push(Statement::Set(counter, 0_u64.into()));
                self.drive(label, inner, ending, &mut |this, item, exit| {
                    let position = this.ir.get(counter);
                    let next = this.ir.binary(BinaryOp::Add, position, 1_u64.into());
                    this.ir.push(Statement::Set(counter, next));
                    body(this, this.tuple(vec![position.into(), item]), exit)
                })
            }
            _ => {
                let positions = (0_u64.into(), self.count(sequence)?);
                self.find_effects(sequence)?;
                let ending = self.last_calls(sequence, ending)?;
                self.progression_with_ending(
                    Some(label),
                    positions,
                    None,
                    ending,
                    &mut |this, position, exit| {
                        let item = this.item(sequence, position, End::Front)?;
                        body(this, item, exit)
                    },
                )
            }
        }
    }

    fn transform(&mut self, sequence: &Sequence, item: Value) -> Flow<Value> {
        match sequence {
            Sequence::Map(_, mapping) => self.call_closure(&mapping.closure, vec![item]),
            _ => self.deref(Place::Value(item)).and_then(|place| self.read(place)),
        }
    }
}
