//! Turns the values of a message into the scalars that the host rebuilds them from.
//!
//! A reference sends its target, and an enum the fields of all its variants. A slice sends how many
//! elements follow, whether it has more, and those elements.

use std::mem;

use super::state::{Expander, Flow};
use super::value::{Memory, Value};
use crate::ir::{
    AtomicOp, BinaryOp, CompareOp, Constant, Event, Operand, Scalar, SiteId, Statement, VariableId,
};
use crate::syntax::{Compound, PointerKind, Type};

/// With their commas, so many elements fill a line.
const MOST_ELEMENTS: u64 = 2048;
/// So do so many scalars, which bounds a slice of large elements.
const MOST_SCALARS: u64 = 1 << 14;

/// How many scalars a value of this type sends, if its slices are empty.
fn width(ty: &Type) -> u64 {
    match ty {
        Type::Array(element, length) => width(element) * length,
        Type::Pointer(_, target) => width(target),
        Type::Compound(compound) => compound.fields.iter().map(|field| width(&field.ty)).sum(),
        Type::Slice(_) | Type::View(_) => 2,
        _ => 1,
    }
}

pub(super) fn has_slice(ty: &Type) -> bool {
    ty.holds(&|ty| match ty {
        Type::Pointer(_, target) => has_slice(target),
        _ => matches!(ty, Type::Slice(_) | Type::View(_)),
    })
}

/// What becomes of the scalars so far, where a loop or a branch begins or ends.
#[derive(Clone, Copy)]
enum Route {
    /// Without a slice there is no such place.
    None,
    Count(VariableId),
    Attach(SiteId),
}

struct Outbox {
    scalars: Vec<Operand>,
    route: Route,
}

impl Outbox {
    fn pad(&mut self, ty: &Type) {
        self.scalars.extend((0..width(ty)).map(|_| Operand::from(0_u32)));
    }
}

impl Expander {
    /// `leading`, then the scalars of values that hold no slice.
    pub fn scalars(&mut self, leading: &[Operand], values: &[(Value, Type)]) -> Flow<Vec<Operand>> {
        self.flatten_all(leading, values, Route::None).map(|outbox| outbox.scalars)
    }

    /// Sends the same for any values, after the `opening` of a long line or of an attachment.
    pub fn attach(&mut self, leading: &[Operand], values: &[(Value, Type)], opening: Event) -> Flow<()> {
        let count = self.ir.kernel.add_variable(Scalar::U64);
        self.ir.push(Statement::Set(count, 0_u64.into()));
        let mut counted = self.flatten_all(leading, values, Route::Count(count))?;
        self.flush(&mut counted);

        let (arguments, site) = (vec![self.ir.get(count)], self.site_of(opening));
        self.ir.push(Statement::Print { arguments, site });
        let route = Route::Attach(self.site_of(Event::AttachedArguments));
        let mut attached = self.flatten_all(leading, values, route)?;
        self.flush(&mut attached);
        Ok(())
    }

    fn flatten_all(&mut self, leading: &[Operand], values: &[(Value, Type)], route: Route) -> Flow<Outbox> {
        let mut outbox = Outbox { scalars: leading.to_vec(), route };
        values.iter().try_for_each(|(value, ty)| self.flatten(value.clone(), ty, &mut outbox))?;
        Ok(outbox)
    }

    fn flush(&mut self, outbox: &mut Outbox) {
        let arguments = mem::take(&mut outbox.scalars);
        match outbox.route {
            _ if arguments.is_empty() => {}
            Route::None => unreachable!("a message with a slice is attached"),
            Route::Count(count) => self.increase(count, (arguments.len() as u64).into()),
            Route::Attach(site) => self.ir.push(Statement::Print { arguments, site }),
        }
    }

    fn increase(&mut self, count: VariableId, more: Operand) {
        let before = self.ir.get(count);
        let after = self.ir.binary(BinaryOp::Add, before, more);
        self.ir.push(Statement::Set(count, after));
    }

    /// `ty` is what rustc inferred, which may be a slice where the value is still an array.
    fn flatten(&mut self, value: Value, ty: &Type, outbox: &mut Outbox) -> Flow<()> {
        match (self.coerce(value, ty)?, ty) {
            (Value::Absent, _) => outbox.pad(ty),
            (Value::Scalar(scalar), _) => outbox.scalars.push(scalar),
            (Value::Parts(_, fields), Type::Compound(compound)) => {
                self.flatten_fields(&fields, compound, outbox)?
            }
            (atomic @ Value::Parts(..), Type::Atomic(_)) => outbox.scalars.push(self.scalar(atomic)?),
            (Value::Parts(_, elements), Type::Array(element, _)) => {
                elements.into_iter().try_for_each(|value| self.flatten(value, element, outbox))?;
            }
            (Value::Pointer(_, memory), Type::Pointer(_, target)) => {
                self.flatten_stored(&memory, target, outbox)?
            }
            (Value::Stored(memory), _) => self.flatten_stored(&memory, ty, outbox)?,
            _ => return self.refuse("a closure or an iterator cannot be printed"),
        }
        Ok(())
    }

    fn flatten_fields(&mut self, fields: &[Value], compound: &Compound, outbox: &mut Outbox) -> Flow<()> {
        for (i, (field, value)) in compound.fields.iter().zip(fields).enumerate() {
            let has_reference = field.ty.holds(&|ty| matches!(ty, Type::Pointer(..)));
            match compound.variants.iter().find(|variant| variant.fields.contains(&i)) {
                Some(variant) if has_reference && !matches!(value, Value::Absent) => {
                    let tag = self.scalar(fields[0].clone())?;
                    let is_current = self.ir.compare(CompareOp::Eq, tag, variant.tag.into());
                    self.flatten_if(is_current, value.clone(), &field.ty, outbox)?;
                }
                _ => self.flatten(value.clone(), &field.ty, outbox)?,
            }
        }
        Ok(())
    }

    fn flatten_stored(&mut self, memory: &Memory, ty: &Type, outbox: &mut Outbox) -> Flow<()> {
        match ty {
            Type::Slice(element) | Type::View(element) => self.flatten_elements(memory, element, outbox),
            Type::Array(element, length) => {
                (0..*length).try_for_each(|i| self.flatten_stored(&memory.element(i.into()), element, outbox))
            }
            Type::Atomic(_) => {
                outbox.scalars.push(self.access_atomic(AtomicOp::Load, memory, Vec::new()));
                Ok(())
            }
            Type::Compound(compound) if ty.holds_atomic() => compound.fields.iter().try_for_each(|field| {
                self.flatten_stored(&memory.part(field.offset, field.ty.clone()), &field.ty, outbox)
            }),
            _ => self.load(memory).and_then(|value| self.flatten(value, ty, outbox)),
        }
    }

    fn flatten_elements(&mut self, memory: &Memory, element: &Type, outbox: &mut Outbox) -> Flow<()> {
        let most = (MOST_SCALARS / width(element).max(1)).clamp(1, MOST_ELEMENTS).into();
        let count = self.ir.binary(BinaryOp::Min, memory.length(), most);
        let has_more = self.ir.compare(CompareOp::Lt, most, memory.length());
        outbox.scalars.extend([count, has_more]);
        self.flush(outbox);
        if let Route::Count(total) = outbox.route
            && !has_slice(element)
        {
            let scalars = self.ir.binary(BinaryOp::Mul, count, width(element).into());
            self.increase(total, scalars);
            return Ok(());
        }
        self.count_up(count, &mut |this, i| {
            // `Debug` is given a plain reference to each element.
            this.borrow(PointerKind::Reference, memory.element(i));
            this.flatten_stored(&memory.element(i), element, outbox)?;
            this.flush(outbox);
            Ok(())
        })
    }

    /// Follows the references in a value only if `is_valid`; sends zeros otherwise.
    fn flatten_if(&mut self, is_valid: Operand, value: Value, ty: &Type, outbox: &mut Outbox) -> Flow<()> {
        let route = outbox.route;
        if has_slice(ty) {
            self.flush(outbox);
            let send = |this: &mut Self, value| {
                let mut own = this.flatten_all(&[], &[(value, ty.clone())], route)?;
                this.flush(&mut own);
                Ok(Value::unit())
            };
            return self
                .branch(is_valid, |this| send(this, value), |this| send(this, Value::Absent))
                .map(drop);
        }
        let words = |this: &mut Self| {
            let words = this.scalars(&[], &[(value, ty.clone())])?.into_iter().map(|scalar| {
                let ty = this.ir.type_of(scalar);
                let bits = if ty.is_float() { this.ir.bitcast(scalar, ty.unsigned()) } else { scalar };
                this.ir.cast(bits, Scalar::U64).into()
            });
            let words = words.collect();
            Ok(this.tuple(words))
        };
        let zero = Value::Scalar(Constant::new(Scalar::U64, 0).into());
        let words = self.branch(is_valid, words, |this| Ok(this.tuple(vec![zero; width(ty) as usize])))?;
        let ty = self.type_of(&words);
        self.flatten(words, &ty, outbox)
    }
}
