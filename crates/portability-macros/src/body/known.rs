//! What the syntax alone shows of a type.
//!
//! An operator on numbers is the built-in one, so it needs no slot and no call of the library, which are most of what
//! device code costs to build. It does not matter which float or which integer it is: the compiler sees that from the
//! values. So the `0.0` of `let mut sum = 0.0` is enough to know `sum`.

use syn::Type;

use super::expr::last_name;
use crate::names::Primitive;
use crate::sibling::bare;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Float,
    Integer,
    Bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Known {
    #[default]
    Nothing,
    Number(Number),
    /// An array or a slice of numbers, or a reference to one.
    Elements(Number),
    /// A range of integers.
    Range,
}

impl Known {
    pub const BOOL: Self = Self::Number(Number::Bool);
    pub const INTEGER: Self = Self::Number(Number::Integer);

    pub fn of(ty: &Type) -> Self {
        match bare(ty) {
            Type::Path(it) if it.qself.is_none() && it.path.segments.len() == 1 => {
                match Primitive::of(&last_name(&it.path)) {
                    Some(Primitive::Bool) => Self::BOOL,
                    Some(Primitive::Float) => Self::Number(Number::Float),
                    Some(other) if other.is_integer() => Self::INTEGER,
                    _ => Self::Nothing,
                }
            }
            Type::Array(it) => Self::of(&it.elem).as_elements(),
            Type::Slice(it) => Self::of(&it.elem).as_elements(),
            Type::Reference(it) => match Self::of(&it.elem) {
                elements @ Self::Elements(_) => elements,
                _ => Self::Nothing,
            },
            _ => Self::Nothing,
        }
    }

    pub fn number(self) -> Option<Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// Of an array of such values.
    pub fn as_elements(self) -> Self {
        self.number().map_or(Self::Nothing, Self::Elements)
    }

    /// Of two expressions that have one type. Anything but a number could be coerced on the way.
    pub fn joined(self, other: Self) -> Self {
        self.number().or(other.number()).map_or(Self::Nothing, Self::Number)
    }

    /// The result of an inherent method of this number.
    pub fn after_method(self, name: &str) -> Self {
        let is_of_family = |families: &[&str]| families.iter().any(|family| name.starts_with(family));
        let keeps_kind = match self.number() {
            Some(Number::Float) => {
                !is_of_family(&["is_", "to_", "from_"]) && !matches!(name, "sin_cos" | "total_cmp")
            }
            Some(Number::Integer) => {
                is_of_family(&["wrapping_", "saturating_", "rotate_", "count_", "leading_", "trailing_"])
                    || matches!(name, "pow" | "abs" | "abs_diff" | "div_ceil" | "swap_bytes" | "reverse_bits")
            }
            _ => false,
        };
        if keeps_kind { self } else { Self::Nothing }
    }
}
