//! `as`, `transmute`, and the conversions of std that reach no `#[device]` impl.

use std::collections::BTreeMap;

use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use super::wide::is_wide;
use crate::ir::{BinaryOp, CompareOp, Constant, Operand, Scalar};
use crate::syntax::{Overload, PointerKind, Type};

fn is_integer(ty: &Type) -> bool {
    is_wide(ty) || matches!(ty, Type::Scalar(ty) if ty.is_integer())
}

/// The scalars of a value, by their offset in the host's layout.
type Layout = BTreeMap<u64, Operand>;

impl Expander {
    /// `value as ty`
    pub fn cast(&mut self, value: Value, ty: &Type) -> Flow<Value> {
        if is_wide(ty) || is_wide(&self.type_of(&value)) {
            return self.wide_cast(value, ty);
        }
        match ty {
            Type::Scalar(ty) => self.scalar(value).map(|value| self.ir.cast(value, *ty).into()),
            _ => self.coerce(value, ty),
        }
    }

    /// `From`
    pub fn convert(&mut self, value: Value, to: &Type) -> Flow<Value> {
        let from = self.type_of(&value);
        let is_from = |ty: &Type| format!("{from:?}") == format!("{ty:?}");
        let is_sequence =
            |ty: &Type| matches!((ty, ty.name()), (Type::Array(..), _) | (Type::Compound(_), "tuple"));
        match (value, to) {
            (value, _) if is_from(to) => Ok(value),
            (value @ Value::Scalar(_), _) if is_wide(to) || matches!(to, Type::Scalar(_)) => {
                self.cast(value, to)
            }
            (Value::Parts(_, mut inner), _) if from.name() == "NonZero" && is_integer(to) => {
                Ok(inner.remove(0))
            }
            (value, Type::Compound(it)) if it.name == "Option" && is_from(&it.fields[1].ty) => {
                Ok(Value::Parts(to.clone(), vec![Value::Scalar(true.into()), value]))
            }
            (Value::Parts(_, parts), _) if is_sequence(&from) && is_sequence(to) => {
                Ok(Value::Parts(to.clone(), parts))
            }
            _ => self.refuse_host_impl(&format!("the conversion to `{}`", to.name()), &from),
        }
    }

    /// `TryFrom`, whose result has the type `result`.
    pub fn try_convert(&mut self, value: Value, result: &Type, overload: Option<&Overload>) -> Flow<Value> {
        let Type::Compound(compound) = result else { unreachable!("it is a `Result`") };
        let (from, to, error) = (self.type_of(&value), &compound.fields[1].ty, &compound.fields[2].ty);
        let (fails, converted) = match (overload, error.name()) {
            (Some(own), _) if own.method != "from" => return self.call(own.describe, vec![value]),
            (Some(own), _) => (false.into(), self.call(own.describe, vec![value])?),
            (None, "Infallible") => (false.into(), self.convert(value, to)?),
            (None, _) if is_integer(&from) && is_integer(to) => {
                let converted = self.cast(value.clone(), to)?;
                (self.integers_differ(value, converted.clone())?, converted)
            }
            (None, _) if let (Value::Scalar(number), "NonZero") = (&value, to.name()) => {
                let zero = Constant::new(self.ir.type_of(*number), 0).into();
                (self.ir.compare(CompareOp::Eq, *number, zero), Value::Parts(to.clone(), vec![value]))
            }
            (None, "TryFromSliceError") => return self.slice_to_array(value, result, to, error),
            _ => return self.refuse_host_impl(&format!("the conversion to `{}`", to.name()), &from),
        };
        Ok(Value::Parts(
            result.clone(),
            vec![fails.into(), converted, Value::Parts(error.clone(), Vec::new())],
        ))
    }

    /// `to` is an array, or a reference to one.
    fn slice_to_array(&mut self, slice: Value, result: &Type, to: &Type, error: &Type) -> Flow<Value> {
        let elements = self.deref_fully(Place::Value(slice)).and_then(|place| self.in_memory(place))?;
        let Type::Array(_, length) = *to.target() else { unreachable!("only arrays have this error") };
        let fits = self.ir.compare(CompareOp::Eq, elements.length(), length.into());
        let array = Memory { ty: to.target().clone(), length: None, ..elements };
        let outcome = |fails: bool, value, error| {
            Value::Parts(result.clone(), vec![Value::Scalar(fails.into()), value, error])
        };
        let succeed = |this: &mut Self| {
            let value = match *to {
                Type::Pointer(kind, _) => this.borrow(kind, array),
                _ => this.load(&array)?,
            };
            Ok(outcome(false, value, Value::Absent))
        };
        self.branch(fits, succeed, |_| {
            Ok(outcome(true, Value::Absent, Value::Parts(error.clone(), Vec::new())))
        })
    }

    /// A method of one of std's traits, on a type that has no `#[device]` impl of it.
    pub fn method_of_std(&mut self, method: &str, mut operands: Vec<Value>) -> Flow<Value> {
        let receiver = operands.remove(0);
        let ty = self.type_of(&receiver);
        match method {
            "AsRef::as_ref" | "AsMut::as_mut" if ty.target().element().is_some() => {
                let elements = self.deref_fully(Place::Value(receiver))?;
                self.reference(PointerKind::Reference, elements)
            }
            "Deref::deref" | "DerefMut::deref_mut" if ty.depth() > 1 => {
                self.deref(Place::Value(receiver)).and_then(|pointer| self.read(pointer))
            }
            _ => self.refuse_host_impl(&format!("`{method}`"), &ty),
        }
    }

    /// Both types have `size` bytes on the host.
    pub fn transmute(&mut self, value: Value, to: &Type, size: u64) -> Flow<Value> {
        let is_opaque = |ty: &Type| match ty {
            Type::Compound(it) => !it.has_host_layout,
            _ => !matches!(ty, Type::Scalar(_) | Type::Array(..)),
        };
        if let Some(ty) =
            [&self.type_of(&value), to].into_iter().find(|it| it.size() != size || it.holds(&is_opaque))
        {
            return self.refuse(format!(
                "a kernel transmutes numbers, arrays, and types with a `repr`, which `{}` is not or does not consist of",
                ty.name()
            ));
        }
        let mut layout = Layout::new();
        self.lay_out(value, 0, &mut layout)?;
        self.assemble(to, 0, &layout)
    }

    fn lay_out(&mut self, value: Value, offset: u64, layout: &mut Layout) -> Flow<()> {
        match value {
            Value::Scalar(scalar) => _ = layout.insert(offset, scalar),
            Value::Parts(Type::Compound(compound), fields) => {
                for (field, value) in compound.fields.iter().zip(fields) {
                    self.lay_out(value, offset + field.offset, layout)?;
                }
            }
            array => {
                let array = self.in_memory(Place::Value(array))?;
                let Type::Array(element, length) = &array.ty else { unreachable!("it is plain data") };
                for i in 0..*length {
                    let value = self.load(&array.element(i.into()))?;
                    self.lay_out(value, offset + i * element.size(), layout)?;
                }
            }
        }
        Ok(())
    }

    fn assemble(&mut self, ty: &Type, offset: u64, layout: &Layout) -> Flow<Value> {
        let parts: Flow<Vec<Value>> = match ty {
            Type::Scalar(ty) => return self.assemble_scalar(*ty, offset, layout).map(Value::Scalar),
            Type::Compound(it) => {
                it.fields.iter().map(|it| self.assemble(&it.ty, offset + it.offset, layout)).collect()
            }
            Type::Array(element, length) => {
                (0..*length).map(|i| self.assemble(element, offset + i * element.size(), layout)).collect()
            }
            _ => unreachable!("it is plain data"),
        };
        Ok(Value::Parts(ty.clone(), parts?))
    }

    /// Scalars are aligned, so this one either lies inside one of the source or consists of whole ones.
    fn assemble_scalar(&mut self, ty: Scalar, offset: u64, layout: &Layout) -> Flow<Operand> {
        let (word, end) = (ty.unsigned(), offset + ty.size());
        let (mut bits, mut missing) = (Constant::new(word, 0).into(), ty.size());
        for (&start, &piece) in layout.range(offset.saturating_sub(7)..end) {
            let own = self.ir.type_of(piece);
            if start + own.size() <= offset {
                continue;
            }
            let piece = if own.is_float() { self.ir.bitcast(piece, own.unsigned()) } else { piece };
            let piece = self.ir.cast(piece, own.unsigned());
            let piece =
                self.ir.binary(BinaryOp::Shr, piece, (8 * offset.saturating_sub(start) as u32).into());
            let piece = self.ir.cast(piece, word);
            let piece =
                self.ir.binary(BinaryOp::Shl, piece, (8 * start.saturating_sub(offset) as u32).into());
            bits = self.ir.binary(BinaryOp::Or, bits, piece);
            missing -= own.size().min(ty.size());
        }
        match ty {
            _ if missing > 0 => self.refuse("this `transmute` reads padding"),
            Scalar::Bool => Ok(self.ir.compare(CompareOp::Ne, bits, Constant::new(word, 0).into())),
            _ if ty.is_float() => Ok(self.ir.bitcast(bits, ty)),
            _ => Ok(self.ir.cast(bits, ty)),
        }
    }
}
