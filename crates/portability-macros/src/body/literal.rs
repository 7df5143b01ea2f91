//! Literals, with the signs in front of them.

use quote::quote;
use syn::{Expr, Lit, UnOp};

use super::known::{Known, Number};
use super::tree::{Field, node};
use super::{Lowered, Walk};
use crate::errors::NO_TEXT;

#[derive(Clone, Copy)]
pub enum Literal {
    Bool(bool),
    Integer(i128),
    Float(f32, f64),
}

impl Literal {
    pub fn of(literal: &Lit) -> Result<Self, &'static str> {
        let float =
            |digits: &str| digits.parse().ok().zip(digits.parse().ok()).map(|(a, b)| Self::Float(a, b));
        match literal {
            Lit::Bool(it) => Some(Self::Bool(it.value)),
            Lit::Byte(it) => Some(Self::Integer(it.value().into())),
            Lit::Int(it) if it.suffix().starts_with('f') => float(it.base10_digits()),
            Lit::Int(it) => {
                let digits = it.base10_digits();
                digits.parse().or(digits.parse::<u128>().map(|bits| bits as i128)).ok().map(Self::Integer)
            }
            Lit::Float(it) => float(it.base10_digits()),
            _ => return Err(NO_TEXT),
        }
        .ok_or("this number is too large")
    }

    /// The value of an expression that is only a literal under `-`, `!` and parentheses, and
    /// whether the literal has a suffix. rustc types such an expression as a whole.
    pub fn folded(expr: &Expr) -> Option<(Self, bool)> {
        match expr {
            Expr::Lit(it) => Some((
                Self::of(&it.lit).ok()?,
                !it.lit.suffix().is_empty() || !matches!(it.lit, Lit::Int(_) | Lit::Float(_)),
            )),
            Expr::Paren(it) => Self::folded(&it.expr),
            Expr::Group(it) => Self::folded(&it.expr),
            Expr::Unary(it) => match (it.op, Self::folded(&it.expr)?) {
                (UnOp::Neg(_), (Self::Integer(value), is_typed)) => {
                    Some((Self::Integer(value.wrapping_neg()), is_typed))
                }
                (UnOp::Neg(_), (Self::Float(a, b), is_typed)) => Some((Self::Float(-a, -b), is_typed)),
                (UnOp::Not(_), (Self::Integer(value), is_typed)) => Some((Self::Integer(!value), is_typed)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn number(self) -> Number {
        match self {
            Self::Bool(_) => Number::Bool,
            Self::Integer(_) => Number::Integer,
            Self::Float(..) => Number::Float,
        }
    }

    /// The literal `expr`, where the compiler can tell its type from its surroundings.
    pub(super) fn of_context(self, expr: &Expr) -> Lowered {
        Lowered::new(quote!((#expr)), node!(Literal, self, node!(OfContext)))
            .known_as(Known::Number(self.number()))
    }
}

/// The type of a folded literal that has a suffix, or needs none.
fn stated_type(expr: &Expr) -> &str {
    match expr {
        Expr::Paren(it) => stated_type(&it.expr),
        Expr::Group(it) => stated_type(&it.expr),
        Expr::Unary(it) => stated_type(&it.expr),
        Expr::Lit(it) if matches!(it.lit, Lit::Bool(_)) => "bool",
        Expr::Lit(it) if !it.lit.suffix().is_empty() => it.lit.suffix(),
        _ => "u8",
    }
}

impl Walk<'_> {
    pub(super) fn literal(&mut self, expr: &Expr, literal: Literal, is_typed: bool) -> Lowered {
        let (typing, code) = if is_typed {
            (node!(Stated, stated_type(expr)), quote!((#expr)))
        } else {
            let (fact, code) = self.typed(quote!((#expr)));
            (node!(Inferred, fact), code)
        };
        Lowered::new(code, node!(Literal, literal, typing)).known_as(Known::Number(literal.number()))
    }
}

impl Field for Literal {
    fn write(&self, text: &mut String) {
        match *self {
            Self::Bool(value) => node!(Bool, value),
            Self::Integer(value) => node!(Integer, value),
            Self::Float(single, double) => node!(Float, u64::from(single.to_bits()), double.to_bits()),
        }
        .write(text);
    }
}
