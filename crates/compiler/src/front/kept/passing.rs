//! The calling convention: how Rust's values become the scalars and regions of a [`Call`](crate::ir::Call).
//!
//! Each step has a caller's side and a function's side, which go through the parts of a type in the same order.

use std::mem;

use crate::front::memory::is_long_array;
use crate::front::state::{Expander, Flow};
use crate::front::value::{Memory, Sharing, Value};
use crate::ir::{Address, Constant, Expr, FunctionId, Operand, Region, Scalar, Space, Statement};
use crate::syntax::{PointerKind, Type};

/// A value of more scalars goes through memory.
const MOST_SCALARS: u64 = 48;
/// SPIR-V allows 255 parameters, and a scalar may take two.
const MOST_PARAMETERS: usize = 120;

/// How one argument, or a part of it, gets into a function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Passing {
    Scalar,
    /// Field by field, or element by element.
    Parts(Vec<Passing>),
    /// A large value, which the function reads from the caller's memory.
    InMemory,
    /// A reference, as a region, an index and perhaps a length.
    Lent {
        is_handle: bool,
    },
    /// A reference whose target is copied in, and back out if it is mutable. That leaves a small local in
    /// registers, and shows the function any references in the target.
    Copied {
        target: Box<Passing>,
        is_mutable: bool,
    },
}

impl Passing {
    fn parameters(&self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Parts(parts) => parts.iter().map(Self::parameters).sum(),
            Self::InMemory | Self::Lent { .. } => 3,
            Self::Copied { target, .. } => target.parameters(),
        }
    }
}

/// What lies around a part of an argument.
#[derive(Clone, Copy)]
struct Context {
    /// In a variant of an enum, a reference may lead nowhere.
    is_valid: bool,
    is_mutable: bool,
}

/// The caller's side of a call.
#[derive(Default)]
pub(super) struct Sent {
    pub scalars: Vec<Operand>,
    pub lent: Vec<Memory>,
    /// The targets that are to be copied back.
    copies: Vec<Memory>,
}

/// The function's side of a call.
#[derive(Default)]
pub(super) struct Received {
    pub arguments: Vec<Value>,
    /// Its copies of those targets.
    pub copies: Vec<Memory>,
}

/// The function's result, or a part of a target that is copied back.
pub(super) struct Output {
    ty: Type,
    /// Where the function leaves a large one.
    room: Option<Memory>,
    destination: Option<Memory>,
}

/// Whether a type is made of numbers alone.
pub(super) fn is_plain(ty: &Type) -> bool {
    !ty.holds(&|ty| matches!(ty, Type::Pointer(..) | Type::Opaque))
}

fn is_sized(ty: &Type) -> bool {
    !ty.holds(&|ty| matches!(ty, Type::Slice(_) | Type::View(_) | Type::Atomic(_)))
}

fn scalars(ty: &Type) -> u64 {
    match ty {
        Type::Array(element, length) => scalars(element).max(1).saturating_mul(*length),
        Type::Compound(compound) => compound.fields.iter().map(|field| scalars(&field.ty)).sum(),
        _ => 1,
    }
}

fn is_large(ty: &Type) -> bool {
    scalars(ty) > MOST_SCALARS || ty.holds(&is_long_array)
}

/// The types of the fields of a compound, or of the elements of a short array.
fn part_types(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Array(element, length) => vec![element; *length as usize],
        Type::Compound(compound) => compound.fields.iter().map(|field| &field.ty).collect(),
        _ => Vec::new(),
    }
}

/// The parts of a value of this type. Those of an absent one are absent too.
fn parts(value: Value, ty: &Type) -> Vec<Value> {
    if let Value::Parts(_, parts) = value { parts } else { vec![Value::Absent; part_types(ty).len()] }
}

/// The largest parts of some memory that hold no reference.
fn plain_parts(memory: &Memory) -> Vec<Memory> {
    match &memory.ty {
        ty if is_plain(ty) => vec![memory.clone()],
        Type::Array(_, length) => (0..*length).flat_map(|i| plain_parts(&memory.element(i.into()))).collect(),
        Type::Compound(compound) => compound
            .fields
            .iter()
            .flat_map(|it| plain_parts(&memory.part(it.offset, it.ty.clone())))
            .collect(),
        _ => Vec::new(),
    }
}

impl Expander {
    /// `None` if only inlining can pass these arguments.
    pub(super) fn passings(&self, types: &[Type], arguments: &[Value]) -> Option<Vec<Passing>> {
        let context = Context { is_valid: true, is_mutable: true };
        let each =
            types.iter().zip(arguments).map(|(ty, argument)| self.passing(ty, Some(argument), context));
        let passings: Vec<_> = each.collect::<Option<_>>()?;
        (passings.iter().map(Passing::parameters).sum::<usize>() <= MOST_PARAMETERS).then_some(passings)
    }

    /// There is no `value` for what has yet to be loaded.
    fn passing(&self, ty: &Type, value: Option<&Value>, context: Context) -> Option<Passing> {
        match (ty, value) {
            (_, Some(value)) if value.is_opaque() => None,
            (Type::Scalar(_), None | Some(Value::Scalar(_) | Value::Absent)) => Some(Passing::Scalar),
            (Type::Pointer(kind, target), Some(Value::Pointer(_, memory))) => {
                let is_as_declared = mem::discriminant(&memory.ty) == mem::discriminant(&**target)
                    || matches!((&memory.ty, &**target), (Type::Array(..), Type::Slice(_)));
                self.passing_reference(*kind, target, Some(memory), context).filter(|_| is_as_declared)
            }
            (Type::Pointer(kind, target), None | Some(Value::Absent)) => {
                self.passing_reference(*kind, target, None, context)
            }
            (
                Type::Array(..) | Type::Compound(_),
                None | Some(Value::Parts(..) | Value::Stored(_) | Value::Absent),
            ) => {
                if is_plain(ty) && is_large(ty) {
                    return is_sized(ty).then_some(Passing::InMemory);
                } else if is_long_array(ty) {
                    return None;
                }
                let is_enum = matches!(ty, Type::Compound(compound) if !compound.variants.is_empty());
                let context = Context { is_valid: context.is_valid && !is_enum, ..context };
                let part = |i| if let Some(Value::Parts(_, parts)) = value { parts.get(i) } else { None };
                let parts = part_types(ty).into_iter().enumerate();
                parts
                    .map(|(i, ty)| self.passing(ty, part(i), context))
                    .collect::<Option<_>>()
                    .map(Passing::Parts)
            }
            _ => None,
        }
    }

    fn passing_reference(
        &self,
        kind: PointerKind,
        target: &Type,
        memory: Option<&Memory>,
        context: Context,
    ) -> Option<Passing> {
        let can_copy = context.is_valid && kind != PointerKind::Shared && is_sized(target);
        let is_local = memory.is_some_and(|memory| self.space(memory) == Some(&Space::Local));
        if can_copy && (!is_plain(target) || is_local && !is_large(target)) {
            let is_mutable = context.is_mutable && kind == PointerKind::MutableReference;
            let target = self.passing(target, None, Context { is_mutable, ..context })?;
            return Some(Passing::Copied { target: target.into(), is_mutable });
        }
        let is_handle =
            kind == PointerKind::Shared || memory.is_some_and(|it| it.sharing == Sharing::ByHandle);
        is_plain(target).then_some(Passing::Lent { is_handle })
    }

    pub(super) fn send_all(
        &mut self,
        passings: &[Passing],
        types: &[Type],
        arguments: Vec<Value>,
    ) -> Flow<Sent> {
        let mut sent = Sent::default();
        for ((passing, ty), argument) in passings.iter().zip(types).zip(arguments) {
            self.send(passing, ty, argument, &mut sent)?;
        }
        Ok(sent)
    }

    fn send(&mut self, passing: &Passing, ty: &Type, value: Value, sent: &mut Sent) -> Flow<()> {
        match (passing, ty, value) {
            (Passing::Scalar, _, Value::Scalar(scalar)) => sent.scalars.push(scalar),
            (Passing::Scalar, &Type::Scalar(ty), _) => sent.scalars.push(Constant::new(ty, 0).into()),
            (Passing::Parts(passings), _, value) => {
                for ((passing, ty), part) in passings.iter().zip(part_types(ty)).zip(parts(value, ty)) {
                    self.send(passing, ty, part, sent)?;
                }
            }
            (Passing::InMemory, _, Value::Stored(memory)) => self.lend(memory, ty, sent),
            (Passing::InMemory, _, value) => {
                let memory = self.allocate("argument", Space::Local, ty.clone());
                self.store(&memory, value)?;
                self.lend(memory, ty, sent);
            }
            (Passing::Lent { .. }, Type::Pointer(_, target), Value::Pointer(_, memory)) => {
                self.lend(memory, target, sent);
            }
            (Passing::Lent { .. }, Type::Pointer(_, target), _) => {
                let nothing = Address::of(self.ir.kernel.add_region(Region::nothing()));
                let memory =
                    Memory { length: Some(0_u64.into()), ..Memory::new(nothing, Type::clone(target)) };
                self.lend(memory, target, sent);
            }
            (
                Passing::Copied { target: passing, is_mutable },
                Type::Pointer(_, target),
                Value::Pointer(_, memory),
            ) => {
                let memory = memory.part(0, Type::clone(target));
                let value = self.load(&memory)?;
                self.send(passing, target, value, sent)?;
                sent.copies.extend(is_mutable.then_some(memory));
            }
            _ => unreachable!("the passing was chosen for this type"),
        }
        Ok(())
    }

    fn lend(&mut self, memory: Memory, target: &Type, sent: &mut Sent) {
        sent.scalars.push(self.offset_in_units(&memory.address, target.align()));
        if let Type::Slice(_) | Type::View(_) = target {
            sent.scalars.push(memory.length());
        }
        sent.lent.push(memory);
    }

    pub(super) fn receive_all(&mut self, passings: &[Passing], types: &[Type]) -> Flow<Received> {
        let mut received = Received::default();
        for (passing, ty) in passings.iter().zip(types) {
            let argument = self.receive(passing, ty, &mut received.copies)?;
            received.arguments.push(argument);
        }
        Ok(received)
    }

    fn receive(&mut self, passing: &Passing, ty: &Type, copies: &mut Vec<Memory>) -> Flow<Value> {
        Ok(match (passing, ty) {
            (Passing::Scalar, &Type::Scalar(ty)) => self.next_parameter(ty).into(),
            (Passing::Parts(passings), _) => {
                let parts = passings.iter().zip(part_types(ty)).map(|(it, ty)| self.receive(it, ty, copies));
                Value::Parts(ty.clone(), parts.collect::<Flow<_>>()?)
            }
            (Passing::InMemory, _) => {
                let memory = self.borrow_from_caller(ty);
                if is_long_array(ty) { Value::Stored(memory) } else { self.load(&memory)? }
            }
            (&Passing::Lent { is_handle }, Type::Pointer(kind, target)) => {
                let sharing = if is_handle { Sharing::ByHandle } else { Sharing::Plain };
                Value::Pointer(*kind, Memory { sharing, ..self.borrow_from_caller(target) })
            }
            (Passing::Copied { target: passing, is_mutable }, Type::Pointer(kind, target)) => {
                let value = self.receive(passing, target, copies)?;
                let copy = self.allocate("parameter", Space::Local, Type::clone(target));
                self.store(&copy, value)?;
                copies.extend(is_mutable.then(|| copy.clone()));
                Value::Pointer(*kind, copy)
            }
            _ => unreachable!("the passing was chosen for this type"),
        })
    }

    /// `simplify` fills in the region, once it knows what the callers lend.
    fn next_lent(&mut self) -> Address {
        let region = self.ir.kernel.add_region(Region::new("slice", Space::Lent, 0, 1));
        self.interface().lent.push(region);
        Address::of(region)
    }

    fn borrow_from_caller(&mut self, target: &Type) -> Memory {
        let address = self.next_lent().indexed(self.next_parameter(Scalar::U64), target.align());
        let length =
            matches!(target, Type::Slice(_) | Type::View(_)).then(|| self.next_parameter(Scalar::U64));
        Memory { length, ..Memory::new(address, target.clone()) }
    }

    /// Lists what a call gives, with its result last, and lends it memory for what is large.
    pub(super) fn make_room(&mut self, result: &Type, sent: &mut Sent) -> Vec<Output> {
        let copied = sent.copies.iter().flat_map(plain_parts).map(|part| (part.ty.clone(), Some(part)));
        let outputs = copied.chain([(result.clone(), None)]).map(|(ty, destination)| {
            let room = is_large(&ty).then(|| self.allocate("result", Space::Local, ty.clone()));
            Output { ty, room, destination }
        });
        let outputs = Vec::from_iter(outputs);
        sent.lent.extend(outputs.iter().filter_map(|output| output.room.clone()));
        outputs
    }

    /// Copies the targets back after a call, and gives its result.
    pub(super) fn take_outputs(&mut self, function: FunctionId, outputs: Vec<Output>) -> Flow<Value> {
        let (mut taken, mut result) = (0, Value::unit());
        let small = outputs.iter().filter(|output| output.room.is_none());
        let mut small =
            Vec::from_iter(small.map(|it| self.returned(function, &it.ty, &mut taken))).into_iter();
        for Output { ty, room, destination } in outputs {
            let value = match room {
                Some(room) if is_long_array(&ty) => Value::Stored(room),
                Some(room) => self.load(&room)?,
                None => small.next().expect("each small output was read"),
            };
            match destination {
                Some(destination) => self.store(&destination, value)?,
                None => result = value,
            }
        }
        Ok(result)
    }

    fn returned(&mut self, function: FunctionId, ty: &Type, taken: &mut u32) -> Value {
        if let Type::Scalar(ty) = *ty {
            *taken += 1;
            return self.ir.compute(ty, Expr::Returned(function, *taken - 1)).into();
        }
        Value::Parts(
            ty.clone(),
            part_types(ty).into_iter().map(|ty| self.returned(function, ty, taken)).collect(),
        )
    }

    pub(super) fn give_outputs(&mut self, result: Value, copies: &[Memory]) -> Flow<()> {
        for part in copies.iter().flat_map(plain_parts) {
            let value = if is_long_array(&part.ty) { Value::Stored(part.clone()) } else { self.load(&part)? };
            self.give(&part.ty, value)?;
        }
        self.give(&self.type_of(&result), result)
    }

    fn give(&mut self, ty: &Type, value: Value) -> Flow<()> {
        match (ty, value) {
            (_, value) if is_large(ty) => {
                let room = Memory::new(self.next_lent(), ty.clone());
                self.store(&room, value)
            }
            (&Type::Scalar(ty), value) => {
                let scalar =
                    if let Value::Scalar(scalar) = value { scalar } else { Constant::new(ty, 0).into() };
                let place = self.interface().results.len() as u32;
                self.interface().results.push(ty);
                self.ir.push(Statement::SetResult(place, scalar));
                Ok(())
            }
            (_, value) => part_types(ty)
                .into_iter()
                .zip(parts(value, ty))
                .try_for_each(|(ty, part)| self.give(ty, part)),
        }
    }
}
