//! Place expressions, and what reads, writes or borrows them.
//!
//! `a[i][j]` becomes `match a.subscript(i) { i => match a[i].subscript(j) { j => … a[i][j] … } }`.
//! The library checks each index, while arrays keep Rust's own indexing and its borrowing rules.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprIndex, Pat, UnOp, parse_quote};

use super::coercion::may_be_reference;
use super::expr::{bare, last_name, member_name, start_of};
use super::known::Known;
use super::lifetime::temporary_under_fields;
use super::literal::Literal;
use super::source_text::source_text;
use super::tree::{Tree, node};
use super::{Form, Lowered, Walk};
use crate::names::{self, context, hidden, private, private_at};

pub struct Place {
    pub code: TokenStream,
    pub tree: Tree,
    pub known: Known,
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
    if let Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, .. }) = pattern {
        return (false, false);
    }
    let text = format!(" {} ", pattern.to_token_stream()).replace(['(', '[', '{'], " ");
    (text.contains(" ref "), text.contains(" ref mut "))
}

fn copied(place: Place, span: Span) -> Lowered {
    if place.known.number().is_some() && place.setup.is_empty() {
        return Lowered { code: place.code, tree: place.tree, known: place.known };
    }
    let (private, code, is_racy) = (private_at(span), &place.code, place.is_racy());
    Lowered::new(place.around(quote!(#private::read(&#code, #is_racy))), place.tree)
}

impl Walk<'_> {
    pub(super) fn place(&mut self, expr: &Expr) -> Place {
        self.place_within(expr, is_indexed(expr))
    }

    /// With `is_repeated`, the place's code may be used more than once.
    pub(super) fn place_within(&mut self, expr: &Expr, is_repeated: bool) -> Place {
        let (setup, subscripts) = Default::default();
        let (is_stable, Lowered { code, tree, known }) = match bare(expr) {
            Expr::Field(it) => {
                let (base, member) = (self.place_within(&it.base, is_repeated), &it.member);
                let (code, tree) = (&base.code, node!(Field, base.tree, member_name(member)));
                return Place { code: quote!(#code.#member), tree, known: Known::Nothing, ..base };
            }
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => {
                let (base, star) = (self.place_within(&it.expr, is_repeated), it.op);
                let (code, tree) = (&base.code, node!(Deref, base.tree));
                return Place { code: quote!((#star #code)), tree, known: Known::Nothing, ..base };
            }
            Expr::Index(it) => return self.index(it, None),
            Expr::Path(it) => match self.local(it) {
                Some(local) => (true, local),
                None if self.form == Form::Native => (true, self.constant_value(it)),
                None => (false, self.item_value(it)),
            },
            other => (false, self.value(other)),
        };
        if is_stable || !is_repeated {
            return Place { code, tree, known, setup, subscripts };
        }
        let name = self.temporary();
        Place { code: name.to_token_stream(), tree, known, setup: vec![(name, code)], subscripts }
    }

    /// What is named like a `static` is copied, since it cannot be moved.
    fn item_value(&mut self, path: &syn::ExprPath) -> Lowered {
        let name = last_name(&path.path);
        if !names::is_constant_like(&name) && name.contains(char::is_lowercase) {
            return self.function_value(path);
        }
        if name.contains(char::is_lowercase) {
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
        Some(Lowered {
            code: name.to_token_stream(),
            tree: node!(Local, number),
            known: self.scopes.known(number),
        })
    }

    /// `index_value` is the index, if it has been lowered already.
    fn index(&mut self, index: &ExprIndex, index_value: Option<Lowered>) -> Place {
        let span = index.bracket_token.span.join();
        let (private, context, name, line) =
            (private_at(span), context(), source_text(bare(&index.expr)), self.line(span));
        let Place { code: mut base, tree: base_tree, mut setup, mut subscripts, .. } =
            self.place_within(&index.expr, true);
        if let (Some(temporary), [(_, value)]) = (temporary_under_fields(&index.expr), &mut setup[..]) {
            *value = self.kept(temporary, value);
            if is_temporary(&index.expr) {
                base = quote!((*#base));
            }
        }
        let Lowered { code, tree, .. } = index_value.unwrap_or_else(|| self.value(&index.index));
        let (unchecked, checked) = (self.temporary_at(span), self.temporary_at(span));
        let subscript = quote_spanned!(span=> #base.__subscript(#unchecked, #name, #context));
        let (fact, check) = self.resolved(subscript, true, span);
        setup.extend([(unchecked, code), (checked.clone(), check)]);
        subscripts.push(checked.clone());
        let (code, tree) = (
            quote_spanned!(span=> #base[#private::again(&#checked)]),
            node!(Index, base_tree, tree, fact, name, line),
        );
        Place { code, tree, known: Known::Nothing, setup, subscripts }
    }

    /// `numbers[i]`, where the syntax shows a local array or slice of numbers.
    fn known_element(&mut self, index: &ExprIndex) -> Option<Lowered> {
        let Expr::Path(path) = bare(&index.expr) else { return None };
        let Lowered { code: base, tree: base_tree, known: Known::Elements(number) } = self.local(path)?
        else {
            return None;
        };
        let position = match Literal::folded(&index.index) {
            Some((literal @ Literal::Integer(_), _)) => literal.of_context(&index.index),
            _ => self.value(&index.index),
        };
        if position.known != Known::INTEGER {
            let place = self.index(index, Some(position));
            return Some(copied(place, index.bracket_token.span.join()));
        }
        let (span, name, code) = (index.bracket_token.span.join(), source_text(path), position.code);
        let (context, i) = (context(), self.temporary_at(span));
        let code = match self.form {
            Form::Native if matches!(bare(&index.index), Expr::Lit(_) | Expr::Path(_)) => {
                quote_spanned!(span=> #base.__element(#code, #name, #context))
            }
            Form::Native => {
                quote_spanned!(span=> (match #code { #i => #base.__element(#i, #name, #context) }))
            }
            Form::Shadow => quote_spanned!(span=> #base[#code]),
        };
        let tree = node!(Index, base_tree, position.tree, None::<usize>, name, self.line(span));
        Some(Lowered { code, tree, known: Known::Number(number) })
    }

    pub(super) fn read(&mut self, expr: &Expr) -> Lowered {
        if is_indexed(expr) {
            return self.copy(expr);
        }
        let Place { code, tree, known, .. } = self.place(expr);
        Lowered { code, tree, known }
    }

    /// The value of an expression, which is left in place even if it is not `Copy`.
    pub(super) fn copy(&mut self, expr: &Expr) -> Lowered {
        if is_temporary(expr) {
            return self.value(expr);
        }
        if let Expr::Index(index) = bare(expr)
            && let Some(element) = self.known_element(index)
        {
            return element;
        }
        copied(self.place(expr), start_of(expr))
    }

    pub(super) fn borrow(&mut self, expr: &Expr, is_mutable: bool) -> Lowered {
        if self.form == Form::Native && !is_mutable && self.is_constant(expr) {
            // Rust gives `&(N - 1)` a static lifetime, which a call of the library would lose.
            return Lowered::new(quote!((&#expr)), Tree::default());
        }
        let place = self.place(expr);
        let (code, mutability) = (&place.code, is_mutable.then(|| quote!(mut)));
        let code = place.around(quote_spanned!(start_of(expr)=> (&#mutability #code)));
        Lowered::new(code, node!(Borrow, place.tree, is_mutable))
    }

    /// What patterns are matched against. An element is read first, unless they refer into it.
    pub(super) fn scrutinee<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pat>,
    ) -> Lowered {
        let patterns = Vec::from_iter(patterns);
        let again = |this: &mut Self, expr: &Expr| this.scrutinee(expr, patterns.clone());
        if let Some(lowered) = self.with_place_expanded(expr, again) {
            return lowered;
        }
        let either = |a: (bool, bool), b: (bool, bool)| (a.0 || b.0, a.1 || b.1);
        let (is_borrowed, is_mutable) =
            patterns.into_iter().map(references).fold((is_subrange(expr), false), either);
        if !is_borrowed || !is_indexed(expr) {
            return self.value(expr);
        }
        let Lowered { code, tree, .. } = self.borrow(expr, is_mutable);
        Lowered::new(quote!((*#code)), node!(Deref, tree))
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
        let Lowered { code: value, tree: value_tree, .. } =
            if is_adjusted { self.adjusted(value) } else { value };
        let place = self.place(target);
        let (code, tree) = (&place.code, node!(Assign, place.tree, value_tree));
        if !is_indexed(target) {
            return Lowered::new(quote!((#code = #value)), tree);
        }
        let span = start_of(target);
        let (name, private, is_racy) = (self.temporary_at(span), private_at(span), place.is_racy());
        let write = place.around(quote!(#private::write(&mut #code, #name, #is_racy)));
        Lowered::new(quote!((match #value { #name => #write })), tree)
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
