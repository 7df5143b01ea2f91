//! What an expression evaluates to while a kernel is expanded.

use std::rc::Rc;
use std::sync::Arc;

use super::closure::Closure;
use super::sequence::Sequence;
use crate::ir::{Address, Operand};
use crate::syntax::{Describe, PointerKind, Type};

#[derive(Clone)]
pub(super) enum Value {
    Scalar(Operand),
    /// The fields of a compound, the elements of a short array, or the number in an atomic.
    Parts(Type, Vec<Value>),
    /// A long array, in memory that nothing else writes.
    Stored(Memory),
    Pointer(PointerKind, Memory),
    Closure(Rc<Closure>),
    /// A function that is passed by name.
    Function(Describe),
    Sequence(Rc<Sequence>),
    /// A field of a variant that is not the current one.
    Absent,
}

/// A typed stretch of a region.
#[derive(Clone)]
pub(super) struct Memory {
    pub address: Address,
    pub ty: Type,
    /// Of a slice or a view; also of an array that may have been coerced to a slice.
    pub length: Option<Operand>,
    pub sharing: Sharing,
}

/// How native code reaches some memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Plain,
    /// Through a `Global` or a `Shared`, which allow for other threads' writes.
    ByHandle,
}

/// What a place expression denotes.
#[derive(Clone)]
pub(super) enum Place {
    Memory(Memory),
    /// A temporary or an immutable local. It moves to memory when its address is needed.
    Value(Value),
}

impl Value {
    pub fn unit() -> Self {
        Self::Parts(Type::tuple([]), Vec::new())
    }

    pub fn is_opaque(&self) -> bool {
        match self {
            Self::Parts(_, parts) => parts.iter().any(Self::is_opaque),
            _ => matches!(self, Self::Closure(_) | Self::Function(_) | Self::Sequence(_)),
        }
    }

    pub fn depth(&self) -> usize {
        if let Self::Pointer(_, target) = self { 1 + target.ty.depth() } else { 0 }
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Self {
        Self::Scalar(operand)
    }
}

impl Memory {
    pub fn new(address: Address, ty: Type) -> Self {
        Self { address, ty, length: None, sharing: Sharing::Plain }
    }

    /// Something of type `ty` that lies `offset` bytes in.
    pub fn part(&self, offset: u64, ty: Type) -> Self {
        Self { address: self.address.plus(offset), ty, length: None, sharing: self.sharing }
    }

    pub fn element_type(&self) -> Arc<Type> {
        self.ty.element().expect("rustc lets only arrays and slices have elements").clone()
    }

    pub fn element(&self, index: Operand) -> Self {
        let ty = Type::clone(&self.element_type());
        let sharing = if matches!(self.ty, Type::View(_)) { Sharing::ByHandle } else { self.sharing };
        Self { address: self.address.indexed(index, ty.size()), ty, length: None, sharing }
    }

    /// `length` elements from `start` on.
    pub fn elements(&self, start: Operand, length: Operand) -> Self {
        let wrap = if matches!(self.ty, Type::View(_)) { Type::View } else { Type::Slice };
        Self { ty: wrap(self.element_type()), length: Some(length), ..self.element(start) }
    }

    pub fn length(&self) -> Operand {
        match (&self.ty, self.length) {
            (_, Some(length)) => length,
            (Type::Array(_, length), None) => (*length).into(),
            _ => unreachable!("a slice always carries its length"),
        }
    }
}

impl Place {
    pub fn depth(&self) -> usize {
        match self {
            Self::Memory(memory) => memory.ty.depth(),
            Self::Value(value) => value.depth(),
        }
    }
}
