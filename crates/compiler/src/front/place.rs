//! Place expressions, and the references that Rust adds and removes unasked.

use super::state::{Expander, Flow, Local};
use super::value::{Memory, Place, Sharing, Value};
use crate::ir::{BinaryOp, CompareOp, Event, Operand};
use crate::syntax::{Expr, Fact, Implicit, PointerKind, Twin, Type};

/// The ends of one of std's ranges.
pub(super) struct Bounds {
    pub start: Option<Value>,
    pub end: Option<Value>,
    pub is_inclusive: bool,
}

impl Bounds {
    pub fn of(value: &Value) -> Option<Self> {
        let Value::Parts(Type::Compound(range), ends) = value else { return None };
        let end = |name| range.fields.iter().position(|field| field.name == name).map(|i| ends[i].clone());
        let bounds = Self { start: end("start"), end: end("end"), is_inclusive: range.name == "..=" };
        range.name.starts_with("..").then_some(bounds)
    }
}

impl Expander {
    /// `is_mutable` chooses between a user's `Index` and `IndexMut`.
    pub fn place(&mut self, expr: &'static Expr, is_mutable: bool) -> Flow<Place> {
        self.place_within(expr, is_mutable, false)
    }

    /// `is_indexed`: an index into the place, or into a part of it, follows.
    fn place_within(&mut self, expr: &'static Expr, is_mutable: bool, is_indexed: bool) -> Flow<Place> {
        match expr {
            Expr::Local(local) => match self.frame().locals[*local].clone() {
                Local::Bound(place) => Ok(place),
                Local::Deferred(_) => Err(super::state::Stop::Diverged),
            },
            Expr::Constant(fact) => {
                let Fact::Constant(data) = self.fact(*fact) else {
                    // The native form is given the function as it is on the host.
                    self.needs_ir = true;
                    return Ok(Place::Value(Value::Function(self.callee_fact(*fact))));
                };
                self.require_no_atomic(&data.ty)?;
                let place = self.constant(&data)?;
                if is_mutable { self.read(place).map(Place::Value) } else { Ok(place) }
            }
            Expr::Field(base, name) => {
                let base = self.place_within(base, is_mutable, is_indexed)?;
                let position = |ty: &Type| {
                    let Type::Compound(compound) = ty else { return None };
                    compound.fields.iter().position(|field| field.name == *name)
                };
                let base = self.deref_until(base, is_mutable, None, |ty| position(ty).is_some())?;
                let ty = self.type_at(&base);
                position(&ty).map_or_else(|| self.refuse_deref(&ty), |field| Ok(self.field(&base, field)))
            }
            Expr::Deref(pointer) => match self.place_within(pointer, is_mutable, is_indexed)? {
                wrapper if matches!(self.type_at(&wrapper), Type::Compound(_)) => {
                    self.user_deref(wrapper, is_mutable)
                }
                pointer => self.deref(pointer),
            },
            Expr::Index { base, index, subscript, name, line } => {
                let base = self.place_within(base, is_mutable, true)?;
                let index = self.value(index)?;
                self.at(*line);
                let twin = subscript.map(|fact| self.callee_fact(fact)).map(|it| self.twin(it));
                let Some(&Twin::Subscript(shared, mutable)) = twin.as_deref() else {
                    let is_wrapped = self.type_at(&base).target().implicit(Implicit::Deref).is_some();
                    let base =
                        if is_wrapped { self.deref_until(base, is_mutable, None, |_| false)? } else { base };
                    return self.index(base, index, name);
                };
                let method = mutable.filter(|_| is_mutable).unwrap_or(shared);
                if is_indexed {
                    self.repeated_user_index(method, shared, base, index)
                } else {
                    self.user_index(method, base, index)
                }
            }
            _ => self.value(expr).map(Place::Value),
        }
    }

    pub fn field(&self, base: &Place, index: usize) -> Place {
        match base {
            Place::Value(Value::Parts(_, fields)) => Place::Value(fields[index].clone()),
            Place::Value(_) => Place::Value(Value::Absent),
            Place::Memory(memory) => {
                let Type::Compound(compound) = &memory.ty else { unreachable!("only compounds have fields") };
                let field = &compound.fields[index];
                Place::Memory(memory.part(field.offset, field.ty.clone()))
            }
        }
    }

    pub fn deref(&mut self, pointer: Place) -> Flow<Place> {
        match self.read(pointer)? {
            Value::Pointer(_, target) => Ok(Place::Memory(target)),
            Value::Closure(closure) => Ok(Place::Value(closure.referred(-1))),
            opaque if opaque.is_opaque() => Ok(Place::Value(opaque)),
            other => self.refuse_deref(&self.type_of(&other)),
        }
    }

    pub fn deref_fully(&mut self, mut place: Place) -> Flow<Place> {
        while place.depth() > 0 {
            place = self.deref(place)?;
        }
        Ok(place)
    }

    /// The scalar that a value is, or points to.
    pub fn scalar(&mut self, value: Value) -> Flow<Operand> {
        let place = self.deref_fully(Place::Value(value))?;
        match self.read(place)? {
            Value::Scalar(operand) => Ok(operand),
            // A fieldless enum, or a float of 16 bits.
            Value::Parts(_, mut parts) if parts.len() == 1 => self.scalar(parts.remove(0)),
            other => self.refuse(format!("`{}` is not a number", self.type_of(&other).name())),
        }
    }

    /// `&place`. A closure or an iterator stands for a reference to itself.
    pub fn reference(&mut self, kind: PointerKind, place: Place) -> Flow<Value> {
        match place {
            Place::Value(iterator @ Value::Sequence(_)) if kind == PointerKind::MutableReference => {
                self.made_resumable(iterator)
            }
            Place::Value(Value::Closure(closure)) => Ok(closure.referred(1)),
            Place::Value(value) if value.is_opaque() => Ok(value),
            place => {
                let memory = self.in_memory(place)?;
                Ok(self.borrow(kind, memory))
            }
        }
    }

    /// Adds or removes references until a place has the type that rustc found to be expected of it.
    pub fn adjust(&mut self, mut place: Place, expected: &Type) -> Flow<Value> {
        place = self.deref_coercion(place, expected, None)?;
        let wanted = expected.depth();
        while !matches!(expected, Type::Opaque) && place.depth() > wanted {
            place = self.deref(place)?;
        }
        // A method such as `try_into`, whose `Self` is a type parameter, can only have been given a reference to a slice.
        if let (Type::Opaque, Type::Slice(_) | Type::View(_)) = (expected, self.type_at(&place)) {
            return self.reference(PointerKind::Reference, place);
        }
        let Type::Pointer(kind, _) = expected else { return self.read(place) };
        if place.depth() < wanted {
            return self.reference(*kind, place);
        }
        match self.read(place)? {
            Value::Pointer(PointerKind::Shared, target) if *kind != PointerKind::Shared => {
                Ok(self.borrow(*kind, target))
            }
            pointer => Ok(pointer),
        }
    }

    /// Adjusts a reference, or those that a tuple or an array holds.
    pub fn coerce(&mut self, value: Value, expected: &Type) -> Flow<Value> {
        match value {
            Value::Pointer(..) => self.adjust(Place::Value(value), expected),
            Value::Parts(_, parts) if expected.depth() == 0 && expected.holds(&|ty| ty.depth() > 0) => {
                let parts = parts.into_iter().enumerate().map(|(i, part)| match expected {
                    Type::Compound(compound) => self.coerce(part, &compound.fields[i].ty),
                    _ => self.coerce(part, expected.element().expect("it holds something")),
                });
                Ok(Value::Parts(expected.clone(), parts.collect::<Flow<_>>()?))
            }
            _ => Ok(value),
        }
    }

    fn index(&mut self, mut base: Place, index: Value, name: &'static str) -> Flow<Place> {
        let mut is_shared_array = false;
        while base.depth() > 0 {
            is_shared_array = matches!(self.type_at(&base), Type::Pointer(PointerKind::Shared, _));
            base = self.deref(base)?;
        }
        if let (Place::Value(Value::Parts(_, elements)), Value::Scalar(Operand::Constant(i))) =
            (&base, &index)
            && let Some(element) = elements.get(i.bits as usize)
        {
            return Ok(Place::Value(element.clone()));
        }
        let mut base = self.in_memory(base)?;
        let length = base.length();
        let Some(bounds) = Bounds::of(&index) else {
            let index = self.scalar(index)?;
            let holds = self.ir.compare(CompareOp::Lt, index, length);
            self.check(holds, Event::IndexOutOfBounds { name }, vec![index, length])?;
            return Ok(Place::Memory(base.element(index)));
        };
        if is_shared_array {
            base = Memory { ty: Type::View(base.element_type()), sharing: Sharing::ByHandle, ..base };
        }
        self.subrange(&base, bounds, length, name).map(Place::Memory)
    }

    fn subrange(
        &mut self,
        base: &Memory,
        bounds: Bounds,
        length: Operand,
        name: &'static str,
    ) -> Flow<Memory> {
        let start = bounds.start.map_or(Ok(0_u64.into()), |start| self.scalar(start))?;
        let last = bounds.end.map_or(Ok(length), |end| self.scalar(end))?;
        let end = self.ir.binary(BinaryOp::Add, last, u64::from(bounds.is_inclusive).into());
        let fits =
            self.ir.compare(if bounds.is_inclusive { CompareOp::Lt } else { CompareOp::Le }, last, length);
        let is_ordered = self.ir.compare(CompareOp::Le, start, end);
        let holds = self.ir.binary(BinaryOp::And, fits, is_ordered);
        self.check(holds, Event::RangeOutOfBounds { name }, vec![start, end, length])?;
        let count = self.ir.binary(BinaryOp::Sub, end, start);
        Ok(base.elements(start, count))
    }
}
