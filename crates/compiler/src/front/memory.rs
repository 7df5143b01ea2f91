//! Moves values to and from regions.

use super::state::{Expander, Flow};
use super::value::{Memory, Place, Sharing, Value};
use crate::ir::{Address, AtomicOp, BinaryOp, Expr, Operand, Region, Scalar, Space, Statement};
use crate::syntax::{PointerKind, Type};

/// An array of more bytes than this is moved by a loop.
const UNROLLED_BYTES: u64 = 512;
/// Within such an array, a row of more bytes than this gets a loop of its own.
const UNROLLED_ROW_BYTES: u64 = 32;

/// Where the parts of a stored pointer lie.
const REGION: u64 = 0;
const INDEX: u64 = 8;
const LENGTH: u64 = 16;

pub(super) fn is_long_array(ty: &Type) -> bool {
    matches!(ty, Type::Array(..)) && ty.size() > UNROLLED_BYTES
}

fn is_row(ty: &Type) -> bool {
    matches!(ty, Type::Array(..)) && ty.size() > UNROLLED_ROW_BYTES
}

const TEMPORARY: &str = "temporary";

impl Expander {
    pub fn allocate(&mut self, name: &'static str, space: Space, ty: Type) -> Memory {
        let mut region = Region::new(name, space, ty.size(), ty.align());
        if region.space == Space::Shared || ty.holds(&Type::is_overlaid) {
            region.shape = ty.shape();
        }
        Memory::new(Address::of(self.ir.kernel.add_region(region)), ty)
    }

    /// A temporary takes the name of the first local that is bound to it.
    pub fn named(&mut self, memory: Memory, name: &'static str) -> Memory {
        if let Some(region) = memory.address.known_region().filter(|&it| self.ir.kernel[it].name == TEMPORARY)
        {
            self.ir.kernel.regions[region.0 as usize].name = name;
        }
        memory
    }

    /// The space of some memory, if its region is known.
    pub fn space(&self, memory: &Memory) -> Option<&Space> {
        memory.address.known_region().map(|region| &self.ir.kernel[region].space)
    }

    /// Gives a value local memory of its own.
    pub fn spill(&mut self, name: &'static str, value: Value) -> Flow<Memory> {
        let memory = self.allocate(name, Space::Local, self.type_of(&value));
        self.store(&memory, value)?;
        Ok(memory)
    }

    /// The memory of a place. A temporary gets some.
    pub fn in_memory(&mut self, place: Place) -> Flow<Memory> {
        match place {
            Place::Memory(memory) => Ok(memory),
            Place::Value(Value::Stored(memory)) if self.space(&memory) == Some(&Space::Local) => Ok(memory),
            Place::Value(value) => self.spill(TEMPORARY, value),
        }
    }

    /// The value at a place, as it is now.
    pub fn read(&mut self, place: Place) -> Flow<Value> {
        match place {
            Place::Value(value) => self.copy_closures(value),
            Place::Memory(memory) => self.load(&memory),
        }
    }

    fn load_scalar(&mut self, ty: Scalar, address: Address) -> Operand {
        let region = address.known_region().map(|region| &self.ir.kernel[region].space);
        if let (Some(Space::Table(bytes)), true) = (region, address.terms.is_empty()) {
            return crate::ir::Constant::read(ty, &bytes[address.offset as usize..]).into();
        }
        self.note_access(&address, ty, false);
        let site = self.site();
        self.ir.load(ty, address, site)
    }

    fn store_scalar(&mut self, address: Address, value: Operand) {
        self.note_access(&address, self.ir.type_of(value), true);
        let site = self.site();
        self.ir.push(Statement::Store(address, value, site));
    }

    /// Every access to an atomic is atomic, even a move and even in a local, which the passes rely on.
    pub fn access_atomic(&mut self, op: AtomicOp, target: &Memory, operands: Vec<Operand>) -> Operand {
        let Type::Atomic(ty) = target.ty else { unreachable!("only an `Atomic` has these operations") };
        self.note_access(&target.address, ty, op != AtomicOp::Load);
        let site = self.site();
        self.ir.compute(ty, Expr::Atomic(op, target.address.clone(), operands, site))
    }

    /// The native form may move an atomic with a plain copy.
    fn move_atomic(&mut self, op: AtomicOp, target: &Memory, operands: Vec<Operand>) -> Operand {
        self.note_plain_access(target);
        self.access_atomic(op, target, operands)
    }

    pub fn load(&mut self, memory: &Memory) -> Flow<Value> {
        let parts: Flow<Vec<Value>> = match &memory.ty {
            Type::Scalar(ty) => return Ok(self.load_scalar(*ty, memory.address.clone()).into()),
            Type::Pointer(kind, target) => return Ok(self.load_pointer(memory, *kind, target)),
            ty if is_long_array(ty) => {
                if matches!(self.space(memory), Some(Space::Table(_) | Space::Arguments)) {
                    return Ok(Value::Stored(memory.clone()));
                }
                let snapshot = self.allocate(TEMPORARY, Space::Local, ty.clone());
                self.store(&snapshot, Value::Stored(memory.clone()))?;
                return Ok(Value::Stored(snapshot));
            }
            Type::Array(_, length) => (0..*length).map(|i| self.load(&memory.element(i.into()))).collect(),
            Type::Compound(compound) if compound.is_overlaid && !self.may_load_any_variant(memory) => {
                self.load_current_variant(memory, compound)
            }
            Type::Compound(compound) => {
                let fields = compound.fields.iter();
                fields.map(|field| self.load(&memory.part(field.offset, field.ty.clone()))).collect()
            }
            Type::Atomic(_) => Ok(vec![self.move_atomic(AtomicOp::Load, memory, Vec::new()).into()]),
            ty => self.refuse(format!("a {} cannot be copied in a kernel", ty.name())),
        };
        Ok(Value::Parts(memory.ty.clone(), parts?))
    }

    fn load_pointer(&mut self, memory: &Memory, kind: PointerKind, target: &Type) -> Value {
        let region = self.load_scalar(Scalar::U32, memory.address.plus(REGION));
        let index = self.load_scalar(Scalar::U64, memory.address.plus(INDEX));
        let address = Address { region, terms: Vec::new(), offset: 0 }.indexed(index, target.align());
        let length = target.element().map(|_| self.load_scalar(Scalar::U64, memory.address.plus(LENGTH)));
        self.pointees.note_load(&memory.address, region);
        if kind == PointerKind::Shared {
            self.shared.note_read(region, memory);
        }
        let sharing = if kind == PointerKind::Shared { Sharing::ByHandle } else { Sharing::Plain };
        Value::Pointer(kind, Memory { address, ty: target.clone(), length, sharing })
    }

    pub fn store(&mut self, memory: &Memory, value: Value) -> Flow<()> {
        match (self.coerce(value, &memory.ty)?, &memory.ty) {
            (Value::Absent, _) => {}
            (Value::Scalar(value), Type::Scalar(_)) => self.store_scalar(memory.address.clone(), value),
            (value, Type::Atomic(_)) => {
                let value = self.scalar(value)?;
                self.move_atomic(AtomicOp::Store, memory, vec![value]);
            }
            (Value::Pointer(_, target), Type::Pointer(_, expected))
                if expected.depth() == target.ty.depth() =>
            {
                self.store_pointer(memory, &target);
            }
            (Value::Pointer(..), _)
            | (Value::Scalar(_) | Value::Parts(..) | Value::Stored(_), Type::Pointer(..)) => {
                return self.refuse("give these references one type, with a `let`");
            }
            (Value::Stored(source), ty @ Type::Array(..)) => {
                self.for_each_element(ty, &mut |this, i| {
                    let element = source.element(i);
                    let element =
                        if is_row(&element.ty) { Value::Stored(element) } else { this.load(&element)? };
                    this.store(&memory.element(i), element)
                })?;
            }
            (Value::Parts(_, fields), Type::Compound(compound)) if compound.is_overlaid => {
                self.store_current_variant(memory, compound, &fields)?;
            }
            (Value::Parts(_, fields), Type::Compound(compound)) => {
                for (field, value) in compound.fields.iter().zip(fields) {
                    self.store(&memory.part(field.offset, field.ty.clone()), value)?;
                }
            }
            (Value::Parts(_, elements), _) => {
                for (i, element) in (0_u64..).zip(elements) {
                    self.store(&memory.element(i.into()), element)?;
                }
            }
            _ => {
                return self.refuse(
                    "a closure or an iterator cannot be stored, reassigned or chosen at run time in a kernel",
                );
            }
        }
        Ok(())
    }

    /// The offset is stored in units of the target's alignment, which divides every stride.
    fn store_pointer(&mut self, memory: &Memory, target: &Memory) {
        self.body.note_reference_at(&memory.address);
        self.pointees.note_store(&memory.address, &target.address);
        let index = self.offset_in_units(&target.address, target.ty.align());
        self.store_scalar(memory.address.plus(REGION), target.address.region);
        self.store_scalar(memory.address.plus(INDEX), index);
        if target.ty.element().is_some() {
            self.store_scalar(memory.address.plus(LENGTH), target.length());
        }
    }

    pub fn offset_in_units(&mut self, address: &Address, unit: u64) -> Operand {
        address.terms.iter().fold((address.offset / unit).into(), |offset, term| {
            let scaled = self.ir.binary(BinaryOp::Mul, term.index, (term.stride / unit).into());
            self.ir.binary(BinaryOp::Add, offset, scaled)
        })
    }

    /// A loop over the indices of an array. A GPU's compiler would unroll that over the rows of a large matrix, at
    /// great cost and to no end.
    fn for_each_element(
        &mut self,
        ty: &Type,
        body: &mut dyn FnMut(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        let Type::Array(element, length) = ty else { unreachable!("only an array has a length in its type") };
        let stays = ty.size() > Region::REGISTER_BYTES && is_row(element);
        self.progression(None, (0_u64.into(), (*length).into()), None, &mut |this, i, exit| {
            if stays {
                this.keep_loop(exit);
            }
            body(this, i)
        })
    }

    /// An array whose elements come from their indices.
    pub fn array(
        &mut self,
        ty: Type,
        element: &mut dyn FnMut(&mut Self, Operand) -> Flow<Value>,
    ) -> Flow<Value> {
        let Type::Array(_, length) = ty else { unreachable!("only an array has a length in its type") };
        if !is_long_array(&ty) {
            return Ok(Value::Parts(ty, (0..length).map(|i| element(self, i.into())).collect::<Flow<_>>()?));
        }
        let array = self.allocate(TEMPORARY, Space::Local, ty);
        self.for_each_element(&array.ty, &mut |this, i| {
            let element = element(this, i)?;
            this.shared.note_move(&element, Some(&array));
            this.store(&array.element(i), element)
        })?;
        Ok(Value::Stored(array))
    }
}
