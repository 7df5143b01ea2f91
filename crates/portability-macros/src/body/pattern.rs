//! Patterns. Their code stays as it was written.

use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprPath, Pat, PatIdent, RangeLimits, Receiver, Token, parse_quote};

use super::expr::{last_name, member_name};
use super::known::Known;
use super::literal::Literal;
use super::tree::{Tree, node};
use super::variant::is_of_type;
use super::{Form, Lowered, Walk};
use crate::names::{self, hidden};

fn is_constant(name: &PatIdent) -> bool {
    let is_bare = name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none();
    is_bare && names::is_constant_like(&name.ident.unraw().to_string())
}

/// `Type::Name` is a variant. As a constant, that of a generic enum would have no type.
fn is_variant(path: &ExprPath) -> bool {
    let name = last_name(&path.path);
    let is_camel_case = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    is_camel_case && path.qself.is_none() && is_of_type(&path.path)
}

/// Turns `name` into `name @ _` and `Type::Name` into `Type::Name {}`, which are errors for a constant.
struct InsistOnConventions;

impl VisitMut for InsistOnConventions {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Path(path) if is_variant(path) => *pattern = parse_quote!(#path {}),
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_pat_mut(self, field);
    }

    fn visit_pat_ident_mut(&mut self, name: &mut PatIdent) {
        visit_mut::visit_pat_ident_mut(self, name);
        if !is_constant(name) && name.subpat.is_none() {
            name.subpat = Some((Default::default(), parse_quote!(_)));
        }
    }
}

/// Replaces the first `|` in a pattern by one of its alternatives.
struct Choose {
    alternative: usize,
    count: Option<usize>,
}

impl VisitMut for Choose {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            _ if self.count.is_some() => {}
            Pat::Or(or) => {
                self.count = Some(or.cases.len());
                *pattern = or.cases[self.alternative].clone();
            }
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }
}

/// The patterns without `|` that together match what `pattern` does, in Rust's order.
pub fn alternatives(pattern: &Pat) -> Vec<Pat> {
    let choose = |alternative| {
        let (mut chosen, mut choice) = (pattern.clone(), Choose { alternative, count: None });
        choice.visit_pat_mut(&mut chosen);
        (chosen, choice.count)
    };
    match choose(0).1 {
        None => vec![pattern.clone()],
        Some(count) => (0..count).flat_map(|alternative| alternatives(&choose(alternative).0)).collect(),
    }
}

#[derive(Clone, Copy)]
struct Position {
    is_refutable: bool,
    first_local: usize,
}

impl Walk<'_> {
    pub(super) fn receiver(&mut self, receiver: &Receiver) -> Lowered {
        let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
        let ident = receiver.self_token.into();
        let name = PatIdent { attrs: Vec::new(), by_ref: None, mutability, ident, subpat: None };
        let (Lowered { tree, .. }, stand_in) =
            (self.irrefutable(&name.into(), Known::Nothing), hidden("self", 0));
        Lowered::new(quote!(#mutability #stand_in), tree)
    }

    /// `known` is what the syntax shows of the value.
    pub(super) fn irrefutable(&mut self, pattern: &Pat, known: Known) -> Lowered {
        let first_local = self.scopes.locals();
        let tree = self.pattern(pattern, Position { is_refutable: false, first_local });
        let (whole, known) = match pattern {
            Pat::Type(it) => (&*it.pat, Known::of(&it.ty)),
            _ => (pattern, known),
        };
        if matches!(whole, Pat::Ident(PatIdent { by_ref: None, subpat: None, .. })) {
            self.scopes.learn(first_local, known);
        }
        Lowered::new(pattern.to_token_stream(), tree)
    }

    pub(super) fn refutable(&mut self, pattern: &Pat) -> Lowered {
        let tree = self.pattern(pattern, Position { is_refutable: true, first_local: self.scopes.locals() });
        let mut pattern = pattern.clone();
        if self.form == Form::Shadow {
            InsistOnConventions.visit_pat_mut(&mut pattern);
        }
        Lowered::new(pattern.to_token_stream(), tree)
    }

    fn pattern(&mut self, pattern: &Pat, at: Position) -> Tree {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => node!(Wild),
            Pat::Paren(it) => self.pattern(&it.pat, at),
            Pat::Type(it) => {
                self.errors.check_type(&it.ty);
                self.pattern(&it.pat, at)
            }
            Pat::Ident(it) if at.is_refutable && is_constant(it) => {
                let name = &it.ident;
                self.value_pattern(&parse_quote!(#name))
            }
            Pat::Ident(it) => self.binding_pattern(it, at),
            Pat::Lit(it) => self.value_pattern(&it.clone().into()),
            Pat::Path(it) if is_variant(it) => node!(Named, last_name(&it.path), Vec::<Tree>::new()),
            Pat::Path(it) => self.value_pattern(&it.clone().into()),
            Pat::Reference(it) => node!(Reference, self.pattern(&it.pat, at)),
            Pat::Range(it) => {
                let [start, end] =
                    [&it.start, &it.end].map(|end| end.as_ref().map(|end| self.value_pattern(end)));
                node!(Range, start, end, matches!(it.limits, RangeLimits::Closed(_)))
            }
            Pat::Or(it) => node!(Or, Vec::from_iter(it.cases.iter().map(|case| self.pattern(case, at)))),
            Pat::Struct(it) => {
                let fields = it
                    .fields
                    .iter()
                    .map(|field| node!(, member_name(&field.member), self.pattern(&field.pat, at)));
                node!(Named, last_name(&it.path), Vec::from_iter(fields))
            }
            Pat::Tuple(it) => self.positional("", &it.elems, at),
            Pat::TupleStruct(it) => self.positional(&last_name(&it.path), &it.elems, at),
            Pat::Slice(it) => {
                let (before, rest, after) = self.around_rest(&it.elems, at);
                node!(Elements, before, rest, after)
            }
            other => self.reject(other, "a kernel cannot use this kind of pattern").tree,
        }
    }

    fn binding_pattern(&mut self, binding: &PatIdent, at: Position) -> Tree {
        let inner = binding.subpat.as_ref().map_or(node!(Wild), |(_, inner)| self.pattern(inner, at));
        let (local, name) = (
            self.scopes.declare(&binding.ident, binding.mutability.is_some(), at.first_local),
            binding.ident.unraw().to_string(),
        );
        let mode = match (binding.by_ref, binding.mutability) {
            (Some(_), _) => node!(Reference),
            (None, Some(_)) => node!(Mutable),
            (None, None) => node!(Plain),
        };
        node!(Bind, local, name, mode, inner)
    }

    /// A literal, a constant or a variant without fields.
    fn value_pattern(&mut self, value: &Expr) -> Tree {
        match (Literal::folded(value), super::expr::bare(value)) {
            (Some((literal, _)), _) => node!(Literal, literal),
            (None, Expr::Lit(it)) => self.reject(it, Literal::of(&it.lit).err().unwrap_or_default()).tree,
            // On its own, `None` would have no type.
            (None, Expr::Path(it)) if last_name(&it.path) == "None" => {
                node!(Named, "None", Vec::<Tree>::new())
            }
            (None, _) => {
                let (fact, probe) = self.constant(value);
                if self.form == Form::Shadow {
                    self.slots.declare_last_outside();
                    self.probes.push(quote!(let _ = #probe;));
                }
                node!(Constant, fact)
            }
        }
    }

    fn positional(&mut self, name: &str, patterns: &Punctuated<Pat, Token![,]>, at: Position) -> Tree {
        let (before, _, after) = self.around_rest(patterns, at);
        node!(Positional, name, before, after)
    }

    fn around_rest(
        &mut self,
        patterns: &Punctuated<Pat, Token![,]>,
        at: Position,
    ) -> (Vec<Tree>, Option<Tree>, Vec<Tree>) {
        let is_rest = |pattern: &Pat| match pattern {
            Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) => matches!(**inner, Pat::Rest(_)),
            other => matches!(other, Pat::Rest(_)),
        };
        let mut before: Vec<_> = patterns.iter().map(|pattern| self.pattern(pattern, at)).collect();
        let Some(rest) = patterns.iter().position(is_rest) else { return (before, None, Vec::new()) };
        let after = before.split_off(rest + 1);
        let rest = before.pop();
        (before, rest, after)
    }
}
