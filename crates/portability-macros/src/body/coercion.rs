//! Where Rust may turn a `&&T` into a `&T` unasked, the tree names the type that results.

use quote::quote;
use syn::spanned::Spanned;
use syn::{Block, Expr, Stmt, Type, UnOp};

use super::expr::{bare, last_name};
use super::tree::node;
use super::{Form, Lowered, Walk};
use crate::names::{Primitive, private_at};
use crate::sibling::{self, mentions};

/// Whether the value of an expression may be a reference, going by its form.
pub fn may_be_reference(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Block(it) => it.label.is_some() || ends_in_reference(&it.block),
        Expr::Unsafe(it) => ends_in_reference(&it.block),
        Expr::If(_) | Expr::Match(_) => reference_branches(expr) > 0,
        Expr::Cast(it) => !is_plain(&it.ty),
        Expr::Unary(it) => matches!(it.op, UnOp::Deref(_)),
        Expr::Call(it) => {
            !matches!(bare(&it.func), Expr::Path(it) if last_name(&it.path).starts_with(char::is_uppercase))
        }
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Reference(_) | Expr::MethodCall(_) => true,
        Expr::Loop(_) | Expr::Try(_) | Expr::Const(_) | Expr::Macro(_) => true,
        _ => false,
    }
}

fn ends_in_reference(block: &Block) -> bool {
    matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if may_be_reference(tail))
}

/// How many branches of an `if` or a `match` may give a reference.
pub fn reference_branches(expr: &Expr) -> usize {
    match expr {
        Expr::If(it) => it.else_branch.as_ref().map_or(0, |(_, otherwise)| {
            usize::from(ends_in_reference(&it.then_branch)) + usize::from(may_be_reference(otherwise))
        }),
        Expr::Match(it) => it.arms.iter().filter(|arm| may_be_reference(&arm.body)).count(),
        Expr::Paren(_) | Expr::Group(_) => reference_branches(bare(expr)),
        _ => 0,
    }
}

/// Whether a type is no reference, and no alias of one. Tuples and arrays coerce their own elements.
fn is_plain(ty: &Type) -> bool {
    match sibling::bare(ty) {
        Type::Path(it) => {
            let name = last_name(&it.path);
            Primitive::of(&name).is_some() || matches!(name.as_str(), "Option" | "Never")
        }
        other => !matches!(other, Type::Reference(_) | Type::Macro(_)),
    }
}

impl Walk<'_> {
    /// The value, adjusted to the type that rustc expects or infers where it stands.
    pub(super) fn adjusted(&mut self, value: Lowered) -> Lowered {
        if value.known.number().is_some() {
            return value;
        }
        let (fact, code) = self.stated(value.code);
        Lowered::new(code, node!(Coerce, value.tree, fact))
    }

    /// The value, adjusted to a type that the source states.
    pub(super) fn coerced(&mut self, mut value: Lowered, ty: &Type) -> Lowered {
        if is_plain(ty) || value.known.number().is_some() || mentions(ty, "impl") {
            return value;
        }
        if self.form == Form::Shadow {
            let (code, private) = (value.code, private_at(ty.span()));
            value.code = quote!(#private::identity::<#ty>(#code));
        }
        self.adjusted(value)
    }
}
