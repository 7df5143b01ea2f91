//! Turns literals and the host's constants into values.

use std::sync::Arc;

use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use super::wide::is_wide;
use crate::ir::{Address, Constant, Region, Scalar, Space, eval};
use crate::syntax::{Data, Literal, Type, Typing};

type Scalars<'a> = std::slice::Iter<'a, u64>;

fn scalar_literal(literal: Literal, ty: Scalar) -> Constant {
    match (literal, ty) {
        (Literal::Bool(value), _) => value.into(),
        (Literal::Float(bits, _), Scalar::F32) => Constant::new(ty, bits),
        (Literal::Float(_, bits), _) => eval::cast(Constant::new(Scalar::F64, bits), ty),
        (Literal::Integer(value), Scalar::F32) => (value as f32).into(),
        (Literal::Integer(value), Scalar::F64) => (value as f64).into(),
        (Literal::Integer(value), _) => Constant::new(ty, value as u64),
    }
}

fn next(scalars: &mut Scalars<'_>) -> u64 {
    *scalars.next().expect("a constant has a scalar for each part of its type")
}

/// The fields that a constant fills: all of a struct's, or the tag and those of one variant.
fn is_present(ty: &Type, tag: Option<u64>, field: usize) -> bool {
    let Type::Compound(compound) = ty else { return true };
    let mut others = compound.variants.iter().filter(|variant| Some(variant.tag.bits) != tag);
    !others.any(|variant| variant.fields.contains(&field))
}

fn write(ty: &Type, scalars: &mut Scalars<'_>, bytes: &mut [u8]) {
    match ty {
        Type::Scalar(scalar) => {
            let size = scalar.size() as usize;
            bytes[..size].copy_from_slice(&next(scalars).to_le_bytes()[..size]);
        }
        Type::Array(element, length) => {
            (0..*length).for_each(|i| write(element, scalars, &mut bytes[(i * element.size()) as usize..]));
        }
        Type::Compound(compound) => {
            let tag = scalars.as_slice().first().copied();
            for (_, field) in compound.fields.iter().enumerate().filter(|(i, _)| is_present(ty, tag, *i)) {
                write(&field.ty, scalars, &mut bytes[field.offset as usize..]);
            }
        }
        _ => unreachable!("a table holds no pointers"),
    }
}

impl Expander {
    pub fn literal(&mut self, literal: Literal, ty: &Type) -> Flow<Value> {
        match (literal, ty) {
            (_, Type::Scalar(ty)) => Ok(Value::Scalar(scalar_literal(literal, *ty).into())),
            (Literal::Integer(value), _) if is_wide(ty) => {
                self.constant_value(ty, &mut [(value >> 64) as u64, value as u64].iter())
            }
            _ => self.refuse(format!("a literal cannot be a `{}` in a kernel", ty.name())),
        }
    }

    pub fn typed_literal(&mut self, literal: Literal, typing: Typing, of_context: &Type) -> Flow<Value> {
        let ty = match typing {
            Typing::Inferred(fact) => self.type_fact(fact),
            Typing::Stated(name) => Type::primitive(name).expect("rustc knows the suffix"),
            Typing::OfContext => of_context.clone(),
        };
        self.literal(literal, &ty)
    }

    /// A constant with an array in it lives in a table, so that it can be indexed at run time.
    pub fn constant(&mut self, data: &Data) -> Flow<Place> {
        self.constant_place(&data.ty, &mut data.scalars.iter())
    }

    /// Each thread would update a copy of a static, and a macro cannot tell one from a constant.
    pub fn require_no_atomic(&self, ty: &Type) -> Flow<()> {
        if ty.holds_atomic() {
            return self.refuse("a constant or a static cannot hold an `Atomic` in a kernel: use a buffer");
        }
        Ok(())
    }

    fn constant_place(&mut self, ty: &Type, scalars: &mut Scalars<'_>) -> Flow<Place> {
        let is_plain = !ty.holds(&|ty| !matches!(ty, Type::Scalar(_) | Type::Array(..) | Type::Compound(_)));
        if !is_plain || !ty.holds(&|ty| matches!(ty, Type::Array(..))) {
            return self.constant_value(ty, scalars).map(Place::Value);
        }
        let mut bytes = vec![0; ty.size() as usize];
        write(ty, scalars, &mut bytes);
        let bytes: Arc<[u8]> = bytes.into();
        let space = Space::Table(bytes.clone());
        let region = Region::new("constant", space, ty.size(), ty.align());
        let region = self
            .tables
            .entry((bytes, format!("{ty:?}")))
            .or_insert_with(|| self.ir.kernel.add_region(region));
        Ok(Place::Memory(Memory::new(Address::of(*region), ty.clone())))
    }

    fn constant_value(&mut self, ty: &Type, scalars: &mut Scalars<'_>) -> Flow<Value> {
        let parts: Flow<Vec<Value>> = match ty {
            Type::Scalar(ty) => return Ok(Value::Scalar(Constant::new(*ty, next(scalars)).into())),
            &Type::Atomic(ty) => Ok(vec![Value::Scalar(Constant::new(ty, next(scalars)).into())]),
            Type::Pointer(kind, target) => {
                self.require_no_atomic(target)?;
                let target = match &**target {
                    Type::Slice(element) => Type::Array(element.clone(), next(scalars)),
                    other => other.clone(),
                };
                let place = self.constant_place(&target, scalars)?;
                return Ok(Value::Pointer(*kind, self.in_memory(place)?));
            }
            Type::Array(element, length) => {
                (0..*length).map(|_| self.constant_value(element, scalars)).collect()
            }
            Type::Compound(compound) => {
                let tag = scalars.as_slice().first().copied();
                let fields =
                    compound.fields.iter().enumerate().map(|(i, field)| match is_present(ty, tag, i) {
                        true => self.constant_value(&field.ty, scalars),
                        false => Ok(Value::Absent),
                    });
                fields.collect()
            }
            other => {
                self.refuse(format!("a constant or a static cannot hold a {} in a kernel", other.name()))
            }
        };
        Ok(Value::Parts(ty.clone(), parts?))
    }
}
