//! Keeps a temporary for as long as Rust does, though the expansion moves it into a `match`.

use std::ptr;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Expr, Stmt, UnOp};

use super::Walk;
use super::expr::bare;
use super::place::{base, is_temporary};
use crate::names::private;

/// The value, itself no place, that a chain of fields starts from.
pub fn temporary_under_fields(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Field(it) => temporary_under_fields(&it.base),
        other => is_temporary(other).then_some(other),
    }
}

fn indexed_temporary(place: &Expr) -> Option<&Expr> {
    match bare(place) {
        Expr::Index(it) => temporary_under_fields(&it.expr).or_else(|| indexed_temporary(&it.expr)),
        other => indexed_temporary(base(other)?),
    }
}

/// The indexed temporaries that live as long as the `let` which has this value: `&[a, b, c][1..]`.
fn extended(value: &Expr) -> Vec<&Expr> {
    match bare(value) {
        Expr::Reference(it) => indexed_temporary(&it.expr).into_iter().chain(extended(&it.expr)).collect(),
        Expr::Tuple(it) => it.elems.iter().flat_map(extended).collect(),
        Expr::Array(it) => it.elems.iter().flat_map(extended).collect(),
        Expr::Struct(it) => it.fields.iter().flat_map(|field| extended(&field.expr)).collect(),
        Expr::Cast(it) => extended(&it.expr),
        Expr::MethodCall(_) => promoted(value),
        Expr::Block(it) => extended_in(&it.block),
        Expr::Match(it) => it.arms.iter().flat_map(|arm| extended(&arm.body)).collect(),
        Expr::If(it) => {
            let otherwise = it.else_branch.iter().flat_map(|(_, otherwise)| extended(otherwise));
            otherwise.chain(extended_in(&it.then_branch)).collect()
        }
        _ => Vec::new(),
    }
}

/// The indexed arrays in a chain of calls, as in `[1, 2, 3][..n].iter()`. Rust promotes them to constants, which the
/// expansion prevents.
fn promoted(value: &Expr) -> Vec<&Expr> {
    let Expr::MethodCall(call) = bare(value) else { return Vec::new() };
    let array = indexed_temporary(&call.receiver).filter(|it| matches!(bare(it), Expr::Array(_)));
    array.into_iter().chain(promoted(&call.receiver)).chain(call.args.iter().flat_map(promoted)).collect()
}

fn extended_in(block: &syn::Block) -> Vec<&Expr> {
    if let Some(Stmt::Expr(tail, None)) = block.stmts.last() { extended(tail) } else { Vec::new() }
}

impl Walk<'_> {
    /// Names for the `Option`s, declared before a `let`, that will hold its temporaries.
    pub(super) fn homes(&mut self, value: &Expr) -> Vec<Ident> {
        let home = |temporary| {
            let name = self.temporary();
            self.homes.push((ptr::from_ref(temporary), name.clone()));
            name
        };
        extended(value).into_iter().map(home).collect()
    }

    /// A reference to a temporary. Without a home, it lives to the end of the statement, as a scrutinee's do.
    pub(super) fn kept(&mut self, temporary: &Expr, code: &TokenStream) -> TokenStream {
        let (private, home) = (private(), self.homes.iter().rev().find(|(it, _)| ptr::eq(*it, temporary)));
        let reference = home.map_or(quote!(&mut #code), |(_, home)| quote!(#home.insert(#code)));
        quote!(#private::Temporary(#reference).__target())
    }

    /// Whether it is made of literals, constants and operators.
    pub(super) fn is_constant(&mut self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(_) => true,
            Expr::Path(it) => self.local_number(it).is_none(),
            Expr::Unary(it) => !matches!(it.op, UnOp::Deref(_)) && self.is_constant(&it.expr),
            Expr::Binary(it) => self.is_constant(&it.left) && self.is_constant(&it.right),
            Expr::Cast(it) => self.is_constant(&it.expr),
            Expr::Array(it) => it.elems.iter().all(|element| self.is_constant(element)),
            Expr::Tuple(it) => it.elems.iter().all(|element| self.is_constant(element)),
            _ => false,
        }
    }
}
