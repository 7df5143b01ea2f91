//! Iterators that remember how far they have got, so that `next` or a second loop goes on from there.
//!
//! Each can only push its items into a loop. `next` is a loop that returns its first item, so every state is brought
//! up to date before an item is handed on.

use std::cell::Cell;
use std::rc::Rc;

use super::{Drive, End, Inner, Mapping, Sequence, Sink};
use crate::front::refusals::namesakes::trait_of;
use crate::front::state::{Expander, Flow, Local};
use crate::front::value::{Memory, Place, Value};
use crate::ir::{BinaryOp, CompareOp, Constant, Operand};
use crate::syntax::{Describe, Implicit, PointerKind, Twin, Type};

/// The positions that are left of an iterator whose items have positions.
pub(in crate::front) struct Cursor {
    /// A `Range`.
    left: Memory,
    /// `None` for a range that is advanced in place, whose positions are its items.
    pub items: Option<Inner>,
    /// A `bool`: whether the closures that std calls after the last item have run.
    has_ended: Option<Memory>,
}

impl Cursor {
    pub fn over_range(range: Memory) -> Self {
        Self { left: range, items: None, has_ended: None }
    }

    /// Where its start and its end are.
    fn ends(&self) -> [Memory; 2] {
        let Type::Compound(range) = &self.left.ty else { unreachable!("it is a range") };
        [0, 1].map(|i| self.left.part(range.fields[i].offset, range.fields[i].ty.clone()))
    }
}

/// A closure of the library, which emits items. Its state is what it has captured.
pub(in crate::front) struct Generator {
    closure: Value,
    /// For one that cannot be resumed: the loops around its making, until it has been driven.
    once: Option<Cell<Option<usize>>>,
}

impl Sequence {
    pub(super) fn is_cursor(&self) -> bool {
        !self.any(&|it| matches!(it, Self::Filter(..) | Self::Generator(_) | Self::User(_)))
    }
}

impl Expander {
    /// Gives an iterator its state, here. Any other value stays as it is.
    pub fn made_resumable(&mut self, value: Value) -> Flow<Value> {
        match value {
            Value::Sequence(sequence) => self.with_cursor(&sequence).map(Value::Sequence),
            other => Ok(other),
        }
    }

    fn with_cursor(&mut self, sequence: &Inner) -> Flow<Inner> {
        Ok(Rc::new(match &**sequence {
            _ if sequence.is_indexed() => {
                let ends = vec![Value::Scalar(0_u64.into()), self.count(sequence)?.into()];
                let position = Some(self.type_of(&ends[0]));
                let left = self
                    .spill("iterator", Value::Parts(Type::range(position.clone(), position, false), ends))?;
                self.find_effects(sequence)?;
                let has_ended =
                    sequence.has_effects().then(|| self.spill("iterator", Value::Scalar(false.into())));
                Sequence::Cursor(Cursor {
                    left,
                    items: Some(sequence.clone()),
                    has_ended: has_ended.transpose()?,
                })
            }
            Sequence::Rev(inner) => Sequence::Rev(self.with_cursor(inner)?),
            Sequence::Copied(inner) => Sequence::Copied(self.with_cursor(inner)?),
            Sequence::Filter(inner, keeps) => Sequence::Filter(self.with_cursor(inner)?, keeps.clone()),
            Sequence::Map(inner, Mapping { closure, has_effects }) => {
                let mapping = Mapping { closure: closure.clone(), has_effects: has_effects.clone() };
                Sequence::Map(self.with_cursor(inner)?, mapping)
            }
            _ => return Ok(sequence.clone()),
        }))
    }

    pub(super) fn positions_left(&mut self, cursor: &Cursor) -> Flow<Sequence> {
        let [start, end] = cursor.ends().map(|end| self.load(&end).and_then(|end| self.scalar(end)));
        Ok(Sequence::Range { start: start?, end: Some(end?), is_inclusive: false })
    }

    /// `ExactSizeIterator::len`
    pub fn items_left(&mut self, iterator: Value) -> Flow<Operand> {
        let iterator = self.deref_fully(Place::Value(iterator)).and_then(|place| self.read(place))?;
        self.sequence(iterator).and_then(|sequence| self.count(&sequence))
    }

    pub(super) fn drive_cursor(&mut self, cursor: &Cursor, drive: Drive, sink: &Sink) -> Flow<()> {
        if let (Some(items), Some(_)) = (&cursor.items, &cursor.has_ended) {
            // What is passed over depends on all items being taken from one end.
            if drive.end == End::Back {
                return self.refuse_effects("items taken from the back of an iterator in a `mut` local");
            }
            self.needs_ir |= items.any(&|it| matches!(it, Sequence::Zip(..)));
        }
        let ends = cursor.ends();
        let trip = |this: &mut Self, exit| {
            this.note_if_endless(exit, cursor.items.as_ref().is_some_and(|items| items.is_unbounded()));
            let [start, stop] =
                [&ends[0], &ends[1]].map(|end| this.load(end).and_then(|end| this.scalar(end)));
            let (start, stop) = (start?, stop?);
            let has_item = this.ir.compare(CompareOp::Lt, start, stop);
            let finish = |this: &mut Self| {
                this.end_cursor(cursor, drive).and_then(|()| this.leave(exit, Value::unit()))
            };
            this.branch(has_item, |_| Ok(Value::unit()), finish)?;
            let one = Constant::new(this.ir.type_of(start), 1).into();
            let position = if drive.end == End::Front {
                let next = this.ir.binary(BinaryOp::Add, start, one);
                this.store(&ends[0], next.into()).map(|()| start)?
            } else {
                let last = this.ir.binary(BinaryOp::Sub, stop, one);
                this.store(&ends[1], last.into()).map(|()| last)?
            };
            let item = cursor
                .items
                .as_ref()
                .map_or(Ok(position.into()), |items| this.item(items, position, drive.end))?;
            sink(this, item)
        };
        self.repeatedly(drive.label, trip).map(drop)
    }

    fn end_cursor(&mut self, cursor: &Cursor, drive: Drive) -> Flow<()> {
        let (Some(items), Some(flag)) = (&cursor.items, &cursor.has_ended) else { return Ok(()) };
        let has_ended = self.load(flag).and_then(|it| self.scalar(it))?;
        let is_first = self.not(has_ended);
        self.only_if(is_first, |this| {
            this.store(flag, Value::Scalar(true.into()))?;
            this.last_calls(items, drive.ending).map(|calls| this.append(calls))
        })
    }

    pub(super) fn generator(&mut self, closure: Value, is_resumable: bool) -> Flow<Value> {
        let Value::Closure(it) = &closure else { unreachable!("the library gives a closure") };
        let has_zip = |input: &Sequence| input.any(&|it| matches!(it, Sequence::Zip(..)) && it.has_effects());
        // Whether `zip` makes one item too many depends on the method that std's adapter drives it with.
        if it
            .frame
            .locals
            .iter()
            .any(|it| matches!(it, Local::Bound(Place::Value(Value::Sequence(it))) if has_zip(it)))
        {
            return self.refuse_effects("this adapter after `zip`");
        }
        let once = (!is_resumable).then(|| Cell::new(Some(self.open_loops())));
        Ok(Value::Sequence(Rc::new(Sequence::Generator(Generator { closure, once }))))
    }

    /// The generator's loops lie in the library, so the `for` itself is a block around them.
    pub(super) fn for_each_generated(
        &mut self,
        sequence: &Inner,
        drive: Drive,
        trip: impl Fn(&mut Self, Value) -> Flow<Value> + 'static,
    ) -> Flow<Value> {
        let depth = self.frames.len();
        self.labelled(drive.label, |this, whole| {
            let in_own_frame = move |this: &mut Self, item| {
                let (inner_frames, origin) = (this.frames.split_off(depth), this.origin);
                let result = this.labelled(None, |this, one_trip| {
                    this.exits[whole].trip = Some(one_trip);
                    trip(this, item)
                });
                this.frames.extend(inner_frames);
                this.origin = origin;
                result.map(drop)
            };
            this.drive(sequence, Drive { label: None, ..drive }, Rc::new(in_own_frame))
                .map(|()| Value::unit())
        })
    }

    pub(super) fn drive_generator(&mut self, generator: &Generator, end: End, sink: Sink) -> Flow<()> {
        if generator.once.as_ref().is_some_and(|loops| loops.take() != Some(self.open_loops())) {
            return self.refuse(
                "in a kernel, `flatten` and `flat_map` give their items to one loop, and cannot be resumed as `next`, \
                 `chain` and the argument of `zip` do: write nested loops",
            );
        }
        let outer = self.sinks.len();
        self.sinks.push(sink);
        let result = self.call_closure(&generator.closure, vec![Value::Scalar((end == End::Back).into())]);
        self.sinks.truncate(outer);
        result.map(drop)
    }

    pub fn emit(&mut self, item: Value) -> Flow<Value> {
        // The sink may itself lie in a generator, and emit to that one's sink.
        let sink = self.sinks.pop().expect("only a generator emits");
        let result = sink(self, item);
        self.sinks.push(sink);
        result.map(|()| Value::unit())
    }

    pub(super) fn drive_user(&mut self, iterator: &Memory, drive: Drive, sink: &Sink) -> Flow<()> {
        let method = if drive.end == End::Front { Implicit::Next } else { Implicit::NextBack };
        let Some(next) = iterator.ty.implicit(method) else {
            return self.refuse_host_impl("`DoubleEndedIterator`", &iterator.ty);
        };
        self.require_provided_methods(next, &iterator.ty)?;
        let trip = |this: &mut Self, exit| {
            this.note_if_endless(exit, true);
            let reference = this.borrow(PointerKind::MutableReference, iterator.clone());
            let option = Place::Value(this.call(next, vec![reference])?);
            let is_some = this.tag(&option)?;
            this.leave_unless(is_some, exit)?;
            this.read(this.field(&option, 1)).and_then(|item| sink(this, item))
        };
        self.repeatedly(drive.label, trip).map(drop)
    }

    /// The library builds every method on `next`, where std would call one that the impl overrides.
    fn require_provided_methods(&mut self, next: Describe, ty: &Type) -> Flow<()> {
        let Twin::Operator(_, overloads) = &*self.twin(next) else {
            unreachable!("it is a method of std's trait")
        };
        let Some(twin) = overloads.first().map(|it| self.twin(it.describe)) else { return Ok(()) };
        let reaches = |own: &str| {
            self.frames.iter().filter_map(|frame| frame.library_call).any(|called| match own {
                "fold" | "rfold" => !matches!(called, "next" | "next_back" | "nth" | "nth_back"),
                "nth" | "nth_back" => matches!(called, "nth" | "nth_back" | "skip" | "step_by"),
                _ => called == own,
            })
        };
        match trait_of(&twin).and_then(|(_, overridden)| overridden.iter().find(|it| reaches(it.name))) {
            Some(own) => self.refuse(format!(
                "`{}` has a `{}` of its own, and a kernel calls only its `next`: write a loop",
                ty.name(),
                own.name
            )),
            None => Ok(()),
        }
    }
}
