//! What std knows about an iterator through its unstable marker traits, which choose how `zip` and `take` work.

use super::Sequence;
use crate::syntax::{PointerKind, Type};

/// Whether std takes items by their index, and so never asks for one past the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Sequential,
    /// `TrustedRandomAccessNoCoerce`
    RandomInFolds,
    /// `TrustedRandomAccess`
    Random,
}

fn is_surely_copy(ty: &Type) -> bool {
    match ty {
        Type::Scalar(_) | Type::Pointer(PointerKind::Reference, _) => true,
        Type::Array(element, _) => is_surely_copy(element),
        Type::Compound(it) if matches!(it.name, "tuple" | "Option" | "Result" | "Ordering") => {
            it.fields.iter().all(|field| is_surely_copy(&field.ty))
        }
        Type::Compound(it) => it.derives.copy,
        _ => false,
    }
}

impl Sequence {
    /// `in_doubt` is the answer for an array whose elements may or may not be `Copy`.
    pub(super) fn access(&self, in_doubt: Access) -> Access {
        match self {
            Self::Range { end: Some(_), is_inclusive: false, .. } => Access::Random,
            Self::Elements(memory) if !matches!(memory.ty, Type::View(_)) => Access::Random,
            Self::Array(memory) if is_surely_copy(&memory.ty) => Access::RandomInFolds,
            Self::Array(_) => in_doubt,
            Self::WithRemainder(inner, _) => inner.access(in_doubt),
            Self::Zip(a, b) => a.access(in_doubt).min(b.access(in_doubt)),
            Self::Enumerate(inner) | Self::Copied(inner) | Self::Skip(inner, _) | Self::Map(inner, _) => {
                inner.access(in_doubt)
            }
            _ => Access::Sequential,
        }
    }

    /// `TrustedLen`
    pub(super) fn has_trusted_length(&self) -> bool {
        match self {
            Self::Elements(memory) => !matches!(memory.ty, Type::View(_)),
            Self::Skip(inner, _) | Self::StepBy(inner, _) => {
                inner.access(Access::Sequential) == Access::Random
            }
            Self::Filter(..) => false,
            _ => self.inputs().all(Self::has_trusted_length),
        }
    }
}
