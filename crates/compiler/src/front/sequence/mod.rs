//! Iterators.
//!
//! Over a range, an array or a slice, each item can be had from its position, also through `map`, `zip`, `rev` and
//! their like. Such a chain becomes one counted loop, which the passes prove bounds from. Every other iterator has
//! [`state`], and its adapters are device code in the library.
//!
//! std also calls the closure of `map` for items that nobody gets: those that `skip` or `step_by` pass over,
//! or the one that `zip` takes before it finds the other side empty. If the closure has an effect, [`item`]
//! and [`ending`] make the same calls in the same order. Otherwise they leave them out.

mod count;
mod ending;
mod item;
mod specialisation;
mod state;

use std::cell::OnceCell;
use std::rc::Rc;

use self::ending::Ending;
use self::state::{Cursor, Generator};
use super::place::Bounds;
use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use crate::ir::{BinaryOp, Operand, Scalar};
use crate::syntax::{Adapter, Consumer, Describe, Expr, Implicit, Label, Pattern, PointerKind, Type};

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
    /// The item of an `Option`, if this holds.
    Optional(Operand, Place),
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
    WithRemainder(Inner, Value),
    Cursor(Cursor),
    Generator(Generator),
    /// A value of a type with a `#[device]` impl of `Iterator`.
    User(Memory),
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

/// What a loop does with each item.
pub(super) type Sink = Rc<dyn Fn(&mut Expander, Value) -> Flow<()>>;

/// How a loop takes its items.
#[derive(Clone, Copy)]
struct Drive {
    /// The `for` of the source, if the loop over the items is that very loop.
    label: Option<Label>,
    end: End,
    ending: Ending,
}

impl Sequence {
    /// Whether any item can be had from its position.
    fn is_indexed(&self) -> bool {
        !self.any(&|it| matches!(it, Self::Filter(..) | Self::Cursor(_) | Self::Generator(_) | Self::User(_)))
    }

    /// The iterators that it adapts.
    fn inputs(&self) -> impl Iterator<Item = &Self> {
        let inputs = match self {
            Self::Range { .. } | Self::Elements(_) | Self::Array(_) | Self::Optional(..) => [None, None],
            Self::Generator(_) | Self::User(_) => [None, None],
            Self::Cursor(cursor) => [cursor.items.as_ref(), None],
            Self::WithRemainder(inner, _) => [Some(inner), None],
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

    /// Whether it takes its items from a range with no end, and nothing cuts it short.
    fn is_unbounded(&self) -> bool {
        match self {
            Self::Range { end, .. } => end.is_none(),
            Self::Take(..) => false,
            Self::Zip(..) => self.inputs().all(|input| input.is_unbounded()),
            _ => self.inputs().any(|input| input.is_unbounded()),
        }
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
        let ty = self.type_of(&value);
        let reference = if let Type::Pointer(kind, _) = ty { Some(kind) } else { None };
        let place = self.deref_fully(Place::Value(value.clone()))?;
        Ok(Rc::new(match (ty.target(), value) {
            (_, Value::Sequence(sequence)) => return Ok(sequence),
            (ty, _) if ty.implicit(Implicit::Next).is_some() => match place {
                Place::Memory(memory) => Sequence::User(memory),
                Place::Value(value) => Sequence::User(self.spill("iterator", value)?),
            },
            // A reference that a pattern binds does not say whether it is mutable.
            (ty, value)
                if let Some(into_iter) = [reference, reference.map(|_| PointerKind::MutableReference)]
                    .into_iter()
                    .find_map(|kind| ty.implicit(Implicit::IntoIter(kind))) =>
            {
                return self.call(into_iter, vec![value]).and_then(|items| self.sequence(items));
            }
            (Type::Compound(it), _) if it.name == "Option" => {
                let (is_some, mut item) = (self.tag(&place)?, self.field(&place, 1));
                if let Some(kind) = reference {
                    item = Place::Value(self.reference(kind, item)?);
                }
                Sequence::Optional(is_some, item)
            }
            (Type::Compound(it), _) if it.name == ".." && it.fields.len() == 2 => {
                Sequence::Cursor(Cursor::over_range(self.in_memory(place)?))
            }
            (ty, _) if reference.is_some() && ty.element().is_some() => {
                let elements = self.in_memory(place)?;
                // An iterator over a `Shared` array or a `Global` comes from a plain reference to the whole.
                let Value::Pointer(_, elements) = self.borrow(PointerKind::Reference, elements) else {
                    unreachable!("a borrow")
                };
                Sequence::Elements(elements)
            }
            (Type::Array(..), Value::Stored(memory)) => Sequence::Array(memory),
            (Type::Array(..), value) => Sequence::Array(self.spill("array", value)?),
            (ty, _) if ty.name().starts_with("..") => {
                return self
                    .refuse("a kernel advances only `a..b` in place: add `.into_iter()` to this range");
            }
            (ty, _) => {
                return self.refuse(format!(
                    "a kernel cannot see the `Iterator` of `{}`: give the type all the bounds that the impl has",
                    ty.name()
                ));
            }
        }))
    }

    /// An adapter that needs its inputs' positions, or else its form in device code.
    pub fn adapt_either_way(
        &mut self,
        adapter: Adapter,
        in_device_code: Describe,
        mut arguments: Vec<Value>,
    ) -> Flow<Value> {
        let mut inputs = Vec::new();
        for argument in &mut arguments[..if matches!(adapter, Adapter::Zip) { 2 } else { 1 }] {
            inputs.push(self.sequence(argument.clone())?);
            *argument = Value::Sequence(inputs[inputs.len() - 1].clone());
        }
        if inputs.iter().all(|input| input.is_indexed()) {
            return self.adapt(adapter, arguments);
        }
        // std may take the items of such a `zip` by their index, and so never make one too many.
        if let [first, second] = &inputs[..]
            && first.is_cursor()
            && second.is_cursor()
        {
            self.find_all_effects(first)?;
            if first.has_effects() {
                return self.refuse_effects("`zip` on an iterator that is kept in a `mut` local");
            }
        }
        self.call(in_device_code, arguments)
    }

    pub fn adapt(&mut self, adapter: Adapter, mut arguments: Vec<Value>) -> Flow<Value> {
        if let Adapter::Generate { is_resumable } = adapter {
            return self.generator(arguments.remove(0), is_resumable);
        }
        let inner = self.sequence(arguments.remove(0))?;
        let mut argument = || arguments.remove(0);
        let sequence = match adapter {
            Adapter::IntoIter if let Sequence::User(memory) = &*inner => {
                return Ok(Value::Pointer(PointerKind::MutableReference, memory.clone()));
            }
            Adapter::IntoIter | Adapter::Iter => return Ok(Value::Sequence(inner)),
            Adapter::FromEnd if self.scalar(argument())? == false.into() => {
                return Ok(Value::Sequence(inner));
            }
            Adapter::Rev | Adapter::FromEnd => Sequence::Rev(inner),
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
            Adapter::WithRemainder => Sequence::WithRemainder(inner, argument()),
            Adapter::Generate { .. } => unreachable!("it adapts nothing"),
        };
        Ok(Value::Sequence(Rc::new(sequence)))
    }

    pub fn remainder(&mut self, chunks: Value) -> Flow<Value> {
        let chunks = self.sequence(chunks)?;
        let mut chunks = &*chunks;
        loop {
            match chunks {
                Sequence::WithRemainder(_, remainder) => return Ok(remainder.clone()),
                _ => chunks = chunks.inputs().next().expect("only `ChunksExact` has this method"),
            }
        }
    }

    pub fn for_each(
        &mut self,
        label: Label,
        items: Value,
        pattern: &'static Pattern,
        body: &'static Expr,
    ) -> Flow<Value> {
        let sequence = self.sequence(items)?;
        let trip = move |this: &mut Self, item| {
            this.bind(pattern, Place::Value(item)).and_then(|()| this.value(body))
        };
        let drive = Drive { label: Some(label), end: End::Front, ending: Ending::of_loop() };
        if sequence.any(&|it| matches!(it, Sequence::Generator(_))) {
            return self.for_each_generated(&sequence, drive, trip);
        }
        self.drive(&sequence, drive, Rc::new(move |this, item| trip(this, item).map(drop)))
            .map(|()| Value::unit())
    }

    fn drive(&mut self, sequence: &Inner, drive: Drive, sink: Sink) -> Flow<()> {
        let (range, step) = match &**sequence {
            Sequence::StepBy(inner, step) => (&**inner, Some(*step)),
            other => (other, None),
        };
        // The commonest loops count in their own type, and need no division for their length.
        if let (&Sequence::Range { start, end: Some(end), is_inclusive: false }, End::Front) =
            (range, drive.end)
        {
            let ty = self.ir.type_of(start).unsigned();
            let step = step.map(|step| {
                let step = if ty == Scalar::U64 {
                    step
                } else {
                    self.ir.binary(BinaryOp::Min, step, ty.mask().into())
                };
                self.ir.cast(step, ty)
            });
            return self.progression(drive.label, (start, end), step, &mut |this, i, _| sink(this, i.into()));
        }
        let whole = sequence.clone();
        match &**sequence {
            Sequence::Consumed(inner, consumer) => {
                let ending = self.ending_of(*consumer);
                let noting = move |this: &mut Self, item| {
                    this.note_item(ending);
                    sink(this, item)
                };
                self.drive(inner, Drive { ending, ..drive }, Rc::new(noting))
            }
            Sequence::Filter(inner, keeps) => {
                let keeps = keeps.clone();
                let filtering = move |this: &mut Self, item: Value| {
                    let reference = this.reference(PointerKind::Reference, Place::Value(item.clone()))?;
                    let is_kept =
                        this.call_closure(&keeps, vec![reference]).and_then(|kept| this.scalar(kept))?;
                    this.only_if(is_kept, |this| sink(this, item))
                };
                self.drive(inner, Drive { ending: drive.ending.behind_filter(), ..drive }, Rc::new(filtering))
            }
            Sequence::Map(inner, _) | Sequence::Copied(inner) => {
                let mapping =
                    move |this: &mut Self, item| this.transform(&whole, item).and_then(|it| sink(this, it));
                self.drive(inner, drive, Rc::new(mapping))
            }
            Sequence::Rev(inner) if !inner.is_indexed() => {
                self.drive(inner, Drive { end: drive.end.opposite(), ..drive }, sink)
            }
            Sequence::Cursor(cursor) => self.drive_cursor(cursor, drive, &sink),
            Sequence::Generator(generator) => self.drive_generator(generator, drive.end, sink),
            Sequence::User(iterator) => self.drive_user(iterator, drive, &sink),
            _ => {
                let sequence = if drive.end == End::Back { Rc::new(Sequence::Rev(whole)) } else { whole };
                let positions = (0_u64.into(), self.count(&sequence)?);
                self.find_effects(&sequence)?;
                let ending = self.last_calls(&sequence, drive.ending)?;
                self.progression_with_ending(
                    drive.label,
                    positions,
                    None,
                    ending,
                    &mut |this, position, exit| {
                        this.note_if_endless(exit, sequence.is_unbounded());
                        this.item(&sequence, position, End::Front).and_then(|item| sink(this, item))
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
