//! `Default` and `Clone`: field by field, down to `#[device]` impls.
//!
//! The library has run the host's function, and found that it calls those impls just where this does.

use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use crate::syntax::{Compound, Data, Describe, Overload, PointerKind, Type};

/// The `#[device]` impls that a call reaches.
#[derive(Clone, Copy)]
struct Impls<'a> {
    overloads: &'a [Overload],
    /// Whether the call goes on into the fields of a type that has none.
    is_derived: fn(&Compound) -> bool,
}

impl Impls<'_> {
    fn of(self, ty: &Type) -> Option<Describe> {
        let Type::Compound(compound) = ty else { return None };
        self.overloads.iter().find(|it| it.owner == compound.name).map(|it| it.describe)
    }
}

impl Expander {
    pub fn default_value(&mut self, data: &Data, overloads: &[Overload]) -> Flow<Value> {
        let impls = Impls { overloads, is_derived: Compound::has_fieldwise_default };
        if let Some(default) = impls.of(&data.ty) {
            return self.call(default, Vec::new());
        }
        let value = self.constant(data).and_then(|place| self.read(place))?;
        let result = self.spill("default", value)?;
        self.replace_parts(&result, None, impls)?;
        self.load(&result)
    }

    pub fn cloned(&mut self, reference: Value, overloads: &[Overload]) -> Flow<Value> {
        let source = self.deref(Place::Value(reference))?;
        if overloads.is_empty() {
            return self.read(source);
        }
        // Generic code cannot tell which types have an impl, so the native form always copies.
        self.needs_ir = true;
        let source = self.in_memory(source)?;
        let result = self.load(&source).and_then(|copy| self.spill("clone", copy))?;
        self.replace_parts(&result, Some(&source), Impls { overloads, is_derived: |it| it.derives.clone })?;
        self.load(&result)
    }

    /// Has each impl make its part of `target`, from the same part of `source` if there is one.
    fn replace_parts(&mut self, target: &Memory, source: Option<&Memory>, impls: Impls<'_>) -> Flow<()> {
        if let Some(function) = impls.of(&target.ty) {
            let argument = source.map(|source| self.borrow(PointerKind::Reference, source.clone()));
            let part = self.call(function, Vec::from_iter(argument))?;
            return self.store(target, part);
        }
        match &target.ty {
            ty if !ty.holds(&|ty| impls.of(ty).is_some()) => Ok(()),
            Type::Array(_, length) => self.count_up((*length).into(), &mut |this, i| {
                this.replace_parts(&target.element(i), source.map(|it| it.element(i)).as_ref(), impls)
            }),
            Type::Compound(compound) if (impls.is_derived)(compound) => {
                let replace_fields = |this: &mut Self, fields: std::ops::Range<usize>| {
                    compound.fields[fields].iter().try_for_each(|field| {
                        let part = |whole: &Memory| whole.part(field.offset, field.ty.clone());
                        this.replace_parts(&part(target), source.map(part).as_ref(), impls)
                    })
                };
                if compound.variants.is_empty() {
                    return replace_fields(self, 0..compound.fields.len());
                }
                let tag = self.tag(&Place::Memory(target.clone()))?;
                compound.variants.iter().try_for_each(|variant| {
                    let is_current = self.has_tag(tag, variant.tag.into());
                    let replace = |this: &mut Self| {
                        replace_fields(this, variant.fields.clone()).map(|()| Value::unit())
                    };
                    self.branch(is_current, replace, |_| Ok(Value::unit())).map(drop)
                })
            }
            _ => Ok(()),
        }
    }
}
