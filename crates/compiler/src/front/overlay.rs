//! Moves the enums whose variants share bytes, as they do in a buffer.
//!
//! As a value, such an enum has the fields of all its variants, like any other. Only those of the current one are
//! stored. So a byte changes its type only when a whole enum is stored, and no load that matters sees another's.

use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use crate::ir::Space;
use crate::syntax::{Compound, Type};

impl Expander {
    /// Whether to load the fields of every variant, which needs no branch. In memory that threads share, `check`
    /// would take those loads for mistakes.
    pub fn may_load_any_variant(&self, memory: &Memory) -> bool {
        matches!(self.space(memory), Some(Space::Local | Space::Arguments | Space::Table(_)))
    }

    pub fn load_current_variant(&mut self, memory: &Memory, compound: &Compound) -> Flow<Vec<Value>> {
        let place = Place::Memory(memory.clone());
        let tag = self.tag(&place)?;
        let mut parts = vec![Value::Scalar(tag)];
        for variant in compound.variants.iter().filter(|variant| !variant.fields.is_empty()) {
            let ty = Type::tuple(compound.fields[variant.fields.clone()].iter().map(|it| it.ty.clone()));
            let load = |this: &mut Self| {
                let fields = variant.fields.clone().map(|i| this.read(this.field(&place, i)));
                Ok(Value::Parts(ty.clone(), fields.collect::<Flow<_>>()?))
            };
            let skip = |_: &mut Self| Ok(Value::Parts(ty.clone(), vec![Value::Absent; variant.fields.len()]));
            let is_current = self.has_tag(tag, variant.tag.into());
            let Value::Parts(_, fields) = self.branch(is_current, load, skip)? else {
                unreachable!("both sides give a tuple")
            };
            parts.extend(fields);
        }
        Ok(parts)
    }

    pub fn store_current_variant(
        &mut self,
        memory: &Memory,
        compound: &Compound,
        parts: &[Value],
    ) -> Flow<()> {
        let Value::Scalar(tag) = parts[0] else { return Ok(()) };
        let store = |this: &mut Self, i: usize| {
            let field = &compound.fields[i];
            this.store(&memory.part(field.offset, field.ty.clone()), parts[i].clone())
        };
        store(self, 0)?;
        for variant in compound.variants.iter().filter(|variant| !variant.fields.is_empty()) {
            let is_current = self.has_tag(tag, variant.tag.into());
            let fields = |this: &mut Self| {
                variant.fields.clone().try_for_each(|i| store(this, i)).map(|()| Value::unit())
            };
            self.branch(is_current, fields, |_| Ok(Value::unit()))?;
        }
        Ok(())
    }
}
