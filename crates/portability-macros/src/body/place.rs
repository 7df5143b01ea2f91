//! Place expressions, and what reads, writes or borrows them.
//!
//! `a[i][j]` becomes `match a.subscript(i) { i => match a[i].subscript(j) { j => … a[i][j] … } }`.
//! The library checks each index, while arrays keep Rust's own indexing and its borrowing rules.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprIndex, Pat, UnOp, parse_quote};

use super::coercion::may_be_reference;
use super::expr::{bare, last_name, member_name};
use super::lifetime::temporary_under_fields;
use super::text::source_text;
use super::{Form, Lowered, Walk, line};
use crate::names::{context, hidden, private, private_at};

pub struct Place {
    pub code: TokenStream,
    pub tree: TokenStream,
    /// What must be evaluated first, in order.
    setup: Vec<(Ident, TokenStream)>,
    subscripts: Vec<Ident>,
}

impl Place {
    /// Runs `code` after the setup.
    pub fn around(&self, code: TokenStream) -> TokenStream {
        self.setup
            .iter()
            .rev()
            .fold(code, |code, (name, value)| quote!((match #value { mut #name => #code })))
    }

    /// Whether other threads may be writing the place, as an expression that folds to a constant.
    pub fn is_racy(&self) -> TokenStream {
        let (private, context, subscripts) = (private(), context(), &self.subscripts);
        quote!(false #(|| #private::is_racy(&#subscripts, #context))*)
    }
}

/// The operand of a field access, an index or a dereference.
pub fn base(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Field(it) => Some(&it.base),
        Expr::Index(it) => Some(&it.expr),
        Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => Some(&it.expr),
        _ => None,
    }
}

fn is_indexed(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Index(_)) || base(expr).is_some_and(is_indexed)
}

/// Whether a place is more than a variable, or fields and dereferences of one.
pub fn needs_evaluating(place: &Expr) -> bool {
    matches!(bare(place), Expr::Index(_)) || is_temporary(place) || base(place).is_some_and(needs_evaluating)
}

pub fn is_subrange(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Index(it) if matches!(bare(&it.index), Expr::Range(_)))
}

pub fn is_temporary(expr: &Expr) -> bool {
    base(expr).is_none() && !matches!(bare(expr), Expr::Path(_))
}

/// Whether a pattern has a `ref`, and whether it has a `ref mut`.
pub fn references(pattern: &Pat) -> (bool, bool) {
    let text = format!(" {} ", pattern.to_token_stream()).replace(['(', '[', '{'], " ");
    (text.contains(" ref "), text.contains(" ref mut "))
}

impl Walk<'_> {
    pub(super) fn place(&mut self, expr: &Expr) -> Place {
        self.place_within(expr, is_indexed(expr))
    }

    /// With `is_repeated`, the place's code may be used more than once.
    pub(super) fn place_within(&mut self, expr: &Expr, is_repeated: bool) -> Place {
        let (setup, subscripts) = Default::default();
        let (is_stable, Lowered { code, tree }) = match bare(expr) {
            Expr::Field(it) => {
                let (base, member, name) =
                    (self.place_within(&it.base, is_repeated), &it.member, member_name(&it.member));
                let (code, tree) = (&base.code, &base.tree);
                return Place {
                    code: quote!(#code.#member),
                    tree: quote!(__tree::Expr::Field(&#tree, #name)),
                    ..base
                };
            }
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => {
                let (base, star) = (self.place_within(&it.expr, is_repeated), it.op);
                let (code, tree) = (&base.code, &base.tree);
                return Place {
                    code: quote!((#star #code)),
                    tree: quote!(__tree::Expr::Deref(&#tree)),
                    ..base
                };
            }
            Expr::Index(it) => return self.index(it),
            Expr::Path(it) => match self.local(it) {
                Some(local) => (true, local),
                None if self.form == Form::Native => (true, self.constant_value(it)),
                None => (false, self.item_value(it)),
            },
            other => (false, self.value(other)),
        };
        if is_stable || !is_repeated {
            return Place { code, tree, setup, subscripts };
        }
        let name = self.temporary();
        Place { code: name.to_token_stream(), tree, setup: vec![(name, code)], subscripts }
    }

    /// What is named like a `static` is copied, since it cannot be moved.
    fn item_value(&mut self, path: &syn::ExprPath) -> Lowered {
        if last_name(&path.path).contains(char::is_lowercase) {
            return self.constant_value(path);
        }
        let private = private_at(path.span());
        self.constant_value(quote_spanned!(path.span()=> #private::read(&#path, false)))
    }

    pub(super) fn local_number(&mut self, path: &syn::ExprPath) -> Option<usize> {
        self.scopes.find(path.path.get_ident().filter(|_| path.qself.is_none())?)
    }

    pub(super) fn local(&mut self, path: &syn::ExprPath) -> Option<Lowered> {
        let (number, name) = (self.local_number(path)?, path.path.get_ident()?);
        let name = if name == "self" && self.form == Form::Shadow { &hidden("self", 0) } else { name };
        Some(Lowered { code: name.to_token_stream(), tree: quote!(__tree::Expr::Local(#number)) })
    }

    fn index(&mut self, index: &ExprIndex) -> Place {
        let span = index.bracket_token.span.join();
        let (private, context, name, line) =
            (private_at(span), context(), source_text(bare(&index.expr)), line(span));
        let Place { code: mut base, tree: base_tree, mut setup, mut subscripts } =
            self.place_within(&index.expr, true);
        if let (Some(temporary), [(_, value)]) = (temporary_under_fields(&index.expr), &mut setup[..]) {
            *value = self.kept(temporary, value);
            if is_temporary(&index.expr) {
                base = quote!((*#base));
            }
        }
        let Lowered { code, tree } = self.value(&index.index);
        let (unchecked, checked) = (self.temporary_at(span), self.temporary_at(span));
        let (fact, check) =
            self.resolved(quote_spanned!(span=> #base.__subscript(#unchecked, #name, #context)));
        let tree = quote!(__tree::Expr::Index { base: &#base_tree, index: &#tree, subscript: #fact, name: #name, line: #line });
        setup.extend([(unchecked, code), (checked.clone(), check)]);
        subscripts.push(checked.clone());
        Place { code: quote_spanned!(span=> #base[#private::again(&#checked)]), tree, setup, subscripts }
    }

    pub(super) fn read(&mut self, expr: &Expr) -> Lowered {
        if is_indexed(expr) {
            return self.copy(expr);
        }
        let Place { code, tree, .. } = self.place(expr);
        Lowered { code, tree }
    }

    /// The value of an expression, which is left in place even if it is not `Copy`.
    pub(super) fn copy(&mut self, expr: &Expr) -> Lowered {
        if is_temporary(expr) {
            return self.value(expr);
        }
        let (place, private) = (self.place(expr), private_at(expr.span()));
        let (code, is_racy) = (&place.code, place.is_racy());
        Lowered { code: place.around(quote!(#private::read(&#code, #is_racy))), tree: place.tree }
    }

    pub(super) fn borrow(&mut self, expr: &Expr, is_mutable: bool) -> Lowered {
        if self.form == Form::Native && !is_mutable && self.is_constant(expr) {
            // Rust gives `&(N - 1)` a static lifetime, which a call of the library would lose.
            return Lowered { code: quote!((&#expr)), tree: TokenStream::new() };
        }
        let place = self.place(expr);
        let (code, tree, mutability) = (&place.code, &place.tree, is_mutable.then(|| quote!(mut)));
        let tree = quote!(__tree::Expr::Borrow { place: &#tree, is_mutable: #is_mutable });
        Lowered { code: place.around(quote_spanned!(expr.span()=> (&#mutability #code))), tree }
    }

    /// What patterns are matched against. An element is read first, unless they refer into it.
    pub(super) fn scrutinee<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pat>,
    ) -> Lowered {
        let either = |a: (bool, bool), b: (bool, bool)| (a.0 || b.0, a.1 || b.1);
        let (is_borrowed, is_mutable) =
            patterns.into_iter().map(references).fold((is_subrange(expr), false), either);
        if !is_borrowed || !is_indexed(expr) {
            return self.value(expr);
        }
        let Lowered { code, tree } = self.borrow(expr, is_mutable);
        Lowered { code: quote!((*#code)), tree: quote!(__tree::Expr::Deref(&#tree)) }
    }

    pub(super) fn assign(&mut self, target: &Expr, value: &Expr) -> Lowered {
        if matches!(
            bare(target),
            Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_) | Expr::Call(_) | Expr::Infer(_)
        ) {
            let mut assignments = Vec::new();
            let pattern = self.destructure(target, &mut assignments);
            return self.value(&parse_quote!({ let #pattern = #value; #(#assignments)* }));
        }
        let is_deferred = matches!(bare(target), Expr::Path(it)
            if self.local_number(it).is_some_and(|local| self.scopes.deferred.contains(&local)));
        let (is_adjusted, value) = (is_deferred && may_be_reference(value), self.value(value));
        let Lowered { code: value, tree: value_tree } =
            if is_adjusted { self.adjusted(value) } else { value };
        let place = self.place(target);
        let (code, tree) = (&place.code, &place.tree);
        let tree = quote!(__tree::Expr::Assign { place: &#tree, value: &#value_tree });
        if !is_indexed(target) {
            return Lowered { code: quote!((#code = #value)), tree };
        }
        let (name, private, is_racy) =
            (self.temporary_at(target.span()), private_at(target.span()), place.is_racy());
        let write = place.around(quote!(#private::write(&mut #code, #name, #is_racy)));
        Lowered { code: quote!((match #value { #name => #write })), tree }
    }

    /// Turns the left of `(a, b) = …` into a pattern of temporaries, and assignments from them.
    fn destructure(&mut self, target: &Expr, assignments: &mut Vec<TokenStream>) -> TokenStream {
        let mut all = |targets: Vec<&Expr>| -> Vec<_> {
            targets.into_iter().map(|it| self.destructure(it, assignments)).collect()
        };
        match bare(target) {
            Expr::Infer(_) | Expr::Range(_) => target.to_token_stream(),
            Expr::Tuple(it) => {
                let parts = all(it.elems.iter().collect());
                quote!((#(#parts,)*))
            }
            Expr::Array(it) => {
                let parts = all(it.elems.iter().collect());
                quote!([#(#parts),*])
            }
            Expr::Call(it) => {
                let (path, parts) = (&it.func, all(it.args.iter().collect()));
                quote!(#path(#(#parts),*))
            }
            Expr::Struct(it) => {
                let (path, members) = (&it.path, it.fields.iter().map(|field| &field.member));
                let parts = all(it.fields.iter().map(|field| &field.expr).collect());
                quote!(#path { #(#members: #parts,)* .. })
            }
            _ => {
                let name = self.temporary();
                assignments.push(quote!(#target = #name;));
                name.to_token_stream()
            }
        }
    }
}
