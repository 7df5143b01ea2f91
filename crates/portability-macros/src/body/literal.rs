//! Literals, with the signs in front of them.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Lit, UnOp};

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
            Lit::Int(it) if it.suffix().ends_with("128") => None,
            Lit::Int(it) => it.base10_digits().parse().ok().map(Self::Integer),
            Lit::Float(it) => float(it.base10_digits()),
            _ => {
                return Err(
                    "a kernel has no text outside format strings: use numbers, or bytes such as `b'a'`",
                );
            }
        }
        .ok_or("a kernel's integers have at most 64 bits")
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
                (UnOp::Neg(_), (Self::Integer(value), is_typed)) => Some((Self::Integer(-value), is_typed)),
                (UnOp::Neg(_), (Self::Float(a, b), is_typed)) => Some((Self::Float(-a, -b), is_typed)),
                (UnOp::Not(_), (Self::Integer(value), is_typed)) => Some((Self::Integer(!value), is_typed)),
                _ => None,
            },
            _ => None,
        }
    }
}

impl ToTokens for Literal {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match *self {
            Self::Bool(value) => quote!(__tree::Literal::Bool(#value)),
            Self::Integer(value) => quote!(__tree::Literal::Integer(#value)),
            Self::Float(single, double) => {
                let (single, double) = (single.to_bits(), double.to_bits());
                quote!(__tree::Literal::Float(#single, #double))
            }
        });
    }
}
