//! The types of generated programs, their literals, and how a value of each is hashed to a `u64`.

use std::fmt;
use std::rc::Rc;

use super::Generator;

/// Every one is `Copy`.
#[derive(Clone, PartialEq)]
pub enum Type {
    Int(&'static str),
    Float(&'static str),
    Bool,
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    /// Only ever the type of a variable, behind a reference.
    Slice(Box<Type>),
    Option(Box<Type>),
    /// The fields are called `f0`, `f1` and so on.
    Struct(Rc<str>, Vec<Type>),
    /// The variants are called `V0`, `V1` and so on.
    Enum(Rc<str>, usize),
}

pub const U32: Type = Type::Int("u32");
pub const U64: Type = Type::Int("u64");
pub const USIZE: Type = Type::Int("usize");
pub const INTEGERS: [&str; 10] = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "isize"];

impl Type {
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Float(_))
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Self::Int(name) if name.starts_with('i'))
    }

    pub fn bits(&self) -> u32 {
        self.to_string()[1..].parse().unwrap_or(64)
    }

    pub fn unsigned(&self) -> Self {
        let name = INTEGERS.into_iter().find(|name| name[1..] == self.to_string()[1..]);
        name.map_or_else(|| self.clone(), Self::Int)
    }

    pub fn optional(&self) -> Self {
        Self::Option(Box::new(self.clone()))
    }

    /// Whether it may be stored in a buffer.
    pub fn is_storable(&self) -> bool {
        match self {
            Self::Int(name) => !name.ends_with("size"),
            Self::Float(_) | Self::Bool => true,
            Self::Array(element, _) => element.is_storable(),
            _ => false,
        }
    }

    /// An expression that folds all of `value`, a place of this type, into a `u64`.
    pub fn digest(&self, value: &str) -> String {
        let all = |parts: Vec<String>| {
            parts.into_iter().reduce(|a, b| format!("mix({a}, {b})")).unwrap_or_default()
        };
        let fields = |types: &[Self], prefix| {
            all(types.iter().enumerate().map(|(i, ty)| ty.digest(&format!("{value}.{prefix}{i}"))).collect())
        };
        match self {
            Self::Int(_) | Self::Bool | Self::Enum(..) => format!("({value} as u64)"),
            Self::Float(name) => format!("(plain_{name}({value}).to_bits() as u64)"),
            Self::Tuple(types) => fields(types, ""),
            Self::Struct(_, types) => fields(types, "f"),
            Self::Array(element, length) => {
                all((0..*length).map(|i| element.digest(&format!("{value}[{i}]"))).collect())
            }
            Self::Slice(_) => format!("({value}.len() as u64)"),
            Self::Option(inner) => {
                format!("(match {value} {{ Some(some) => {}, None => 77 }})", inner.digest("some"))
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(name) | Self::Float(name) => f.write_str(name),
            Self::Bool => f.write_str("bool"),
            Self::Tuple(types) => write!(f, "({})", list(types)),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Slice(element) => write!(f, "[{element}]"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Struct(name, _) | Self::Enum(name, _) => f.write_str(name),
        }
    }
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Generator {
    pub fn integer_type(&mut self) -> Type {
        let favourite = self.random.pick(&self.numbers);
        if matches!(favourite, Type::Int(_)) { favourite } else { Type::Int(self.random.pick(&INTEGERS)) }
    }

    pub fn number_type(&mut self) -> Type {
        if self.chance(12) { Type::Int(self.random.pick(&INTEGERS)) } else { self.random.pick(&self.numbers) }
    }

    pub fn any_type(&mut self, depth: u32) -> Type {
        match self.random.below(if depth == 0 { 9 } else { 17 }) {
            0..=7 => self.number_type(),
            8 => Type::Bool,
            9 => Type::Tuple((0..2 + self.random.below(2)).map(|_| self.any_type(depth - 1)).collect()),
            10 | 11 => Type::Array(Box::new(self.any_type(depth - 1)), 2 + self.random.below(2)),
            12 | 13 => self.any_type(depth - 1).optional(),
            _ if self.declared.is_empty() => self.number_type(),
            _ => self.random.pick(&self.declared),
        }
    }

    /// A number with no suffix and no parentheses.
    pub fn bare_number(&mut self, ty: &Type) -> String {
        if let Type::Float(name) = ty {
            let value = std::iter::repeat_with(|| self.random.float())
                .find(|value| value.abs() < 1e38)
                .unwrap_or(0.0);
            return if *name == "f32" { format!("{:?}", value as f32) } else { format!("{value:?}") };
        }
        let (bits, spare) = (self.random.integer(), 64 - ty.bits());
        if ty.is_signed() {
            ((bits << spare) as i64 >> spare).to_string()
        } else {
            (bits << spare >> spare).to_string()
        }
    }

    /// A constant expression whose type is clear from its text.
    pub fn literal(&mut self, ty: &Type) -> String {
        match ty {
            Type::Int(_) if self.chance(8) => format!("{ty}::{}", self.random.pick(&["MIN", "MAX"])),
            Type::Float(_) if self.chance(6) => {
                format!("{ty}::{}", self.random.pick(&["MAX", "EPSILON", "INFINITY", "NEG_INFINITY", "NAN"]))
            }
            Type::Int(_) | Type::Float(_) => match self.bare_number(ty) {
                negative if negative.starts_with('-') => format!("({negative}_{ty})"),
                number => format!("{number}_{ty}"),
            },
            Type::Bool => self.chance(50).to_string(),
            _ => self.construct(ty, Self::literal),
        }
    }

    /// Builds an aggregate from its parts.
    pub fn construct(&mut self, ty: &Type, mut part: impl FnMut(&mut Self, &Type) -> String) -> String {
        match ty {
            Type::Tuple(types) => {
                self.note("tuple");
                format!("({})", list(types.iter().map(|ty| part(self, ty))))
            }
            Type::Array(element, length) => {
                self.note(if matches!(**element, Type::Array(..)) { "nested array" } else { "array" });
                if self.chance(20) {
                    format!("[{}; {length}]", part(self, element))
                } else {
                    format!("[{}]", list((0..*length).map(|_| part(self, element))))
                }
            }
            Type::Option(inner) => {
                self.note("Option");
                if self.chance(25) {
                    format!("None::<{inner}>")
                } else {
                    format!("Some({})", part(self, inner))
                }
            }
            Type::Struct(name, types) => {
                self.note("struct");
                // Fields are evaluated in the order in which they are written.
                let mut fields: Vec<_> = types.iter().enumerate().collect();
                fields.rotate_left(self.random.below(types.len()));
                format!(
                    "({name} {{ {} }})",
                    list(fields.into_iter().map(|(i, ty)| format!("f{i}: {}", part(self, ty))))
                )
            }
            Type::Enum(name, count) => {
                self.note("enum");
                format!("{name}::V{}", self.random.below(*count))
            }
            _ => part(self, ty),
        }
    }
}
