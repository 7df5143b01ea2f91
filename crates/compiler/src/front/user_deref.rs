//! A user's `Deref` and `DerefMut`, which Rust follows unasked to find a field, a method or a parameter's type.

use super::state::{Expander, Flow};
use super::value::Place;
use crate::syntax::{Implicit, PointerKind, Type};

impl Expander {
    pub fn refuse_deref<T>(&self, ty: &Type) -> Flow<T> {
        self.refuse(format!(
            "a kernel cannot see the `Deref` of `{}`: give the type all the bounds that the impl has",
            ty.name()
        ))
    }

    /// `*wrapper`
    pub fn user_deref(&mut self, wrapper: Place, is_mutable: bool) -> Flow<Place> {
        let ty = self.type_at(&wrapper);
        // A place that is only on the way to a `&mut` inside it needs no `DerefMut`.
        let mutable = ty.implicit(Implicit::DerefMut).filter(|_| is_mutable);
        let Some(method) = mutable.or(ty.implicit(Implicit::Deref)) else { return self.refuse_deref(&ty) };
        let reference = self.reference(PointerKind::Reference, wrapper)?;
        let target = self.call(method, vec![reference])?;
        self.deref(Place::Value(target))
    }

    /// Follows pointers, and impls of `Deref` until a type is `wanted` or has none. No type on the way may hide `method`.
    pub fn deref_until(
        &mut self,
        place: Place,
        is_mutable: bool,
        method: Option<&str>,
        wanted: impl Fn(&Type) -> bool,
    ) -> Flow<Place> {
        let mut place = self.deref_fully(place)?;
        loop {
            let ty = self.type_at(&place);
            if ty.implicit(Implicit::Deref).is_none() || wanted(&ty) {
                return Ok(place);
            }
            method.map_or(Ok(()), |name| self.require_unhidden(&ty, name))?;
            place = self.user_deref(place, is_mutable).and_then(|target| self.deref_fully(target))?;
        }
    }

    /// The place itself, unless only its `Deref` leads to what `expected` is or points to.
    pub fn deref_coercion(&mut self, place: Place, expected: &Type, method: Option<&str>) -> Flow<Place> {
        let (ty, target) = (self.type_at(&place), expected.target());
        let is_expected = |ty: &Type| ty.name() == target.name();
        if ty.target().implicit(Implicit::Deref).is_none()
            || matches!(target, Type::Opaque)
            || is_expected(ty.target())
        {
            return Ok(place);
        }
        self.deref_until(
            place,
            matches!(expected, Type::Pointer(PointerKind::MutableReference, _)),
            method,
            is_expected,
        )
    }
}
