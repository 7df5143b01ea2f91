//! Expressions that give a value. The code of each is parenthesised or otherwise self-contained.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprCast, ExprRange, ExprRepeat, ExprStruct, Member, Path, RangeLimits, Stmt};

use super::coercion::may_be_reference;
use super::known::Known;
use super::literal::Literal;
use super::tree::{Tree, node};
use super::{Form, Lowered, Walk, split};
use crate::names::private;

/// An array of so many literals is one constant, which rustc handles faster than a slot for each.
const SHORTEST_TABLE: usize = 8;

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

pub fn last_name(path: &Path) -> String {
    path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default()
}

/// Looks through parentheses and the invisible groups of `macro_rules!`.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(it) => bare(&it.expr),
        Expr::Group(it) => bare(&it.expr),
        _ => expr,
    }
}

/// `{ …; 1.5 } as f32` as `{ …; 1.5 as f32 }`, since a cast gives its type to such a literal too.
fn with_cast_inside(operand: &Expr, cast: &ExprCast) -> Option<Expr> {
    let Expr::Block(mut outer) = operand.clone() else { return None };
    let (None, Some(Stmt::Expr(tail, None))) = (&outer.label, outer.block.stmts.last_mut()) else {
        return None;
    };
    *tail = match Literal::folded(tail) {
        Some(_) => ExprCast { expr: tail.clone().into(), ..cast.clone() }.into(),
        None => with_cast_inside(bare(tail), cast)?,
    };
    Some(outer.into())
}

impl Walk<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Lowered {
        if let Some((literal, is_typed)) = Literal::folded(expr) {
            return self.literal(expr, literal, is_typed);
        }
        if !matches!(bare(expr), Expr::Macro(_))
            && let Some(lowered) = self.with_place_expanded(expr, Self::value)
        {
            return lowered;
        }
        match bare(expr) {
            Expr::Lit(it) if matches!(it.lit, syn::Lit::ByteStr(_)) => self.constant_value(it),
            Expr::Lit(it) => self.reject(it, Literal::of(&it.lit).err().unwrap_or_default()),
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => self.read(expr),
            Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)) => self.read(expr),
            Expr::Reference(it) => self.borrow(&it.expr, it.mutability.is_some()),
            Expr::Assign(it) => self.assign(&it.left, &it.right),
            Expr::Unary(it) => self.unary(it),
            Expr::Binary(it) => self.binary(it),
            Expr::Cast(it) => self.cast(it),
            Expr::Const(it) => self.constant_value(it),
            Expr::Call(it) => self.call(it),
            Expr::MethodCall(it) => self.method_call(it),
            Expr::Macro(it) => self.macro_call(&it.mac),
            Expr::Closure(it) => self.closure(it),
            Expr::Struct(it) => self.structure(it),
            Expr::Range(it) => self.range(it),
            Expr::Tuple(it) => {
                let (code, trees) = self.values(&it.elems);
                let tuple = Lowered::new(quote!((#(#code,)*)), node!(Tuple, trees));
                if it.elems.iter().any(may_be_reference) { self.adjusted(tuple) } else { tuple }
            }
            Expr::Array(it) if it.elems.len() >= SHORTEST_TABLE && is_of_literals(expr) => {
                let known = Literal::folded(&it.elems[0])
                    .map_or(Known::Nothing, |(it, _)| Known::Elements(it.number()));
                self.constant_value(it).known_as(known)
            }
            Expr::Array(it) => {
                let elements = Vec::from_iter(it.elems.iter().map(|it| self.located(it)));
                let known = elements.first().map_or(Known::Nothing, |first| first.known.as_elements());
                let (code, trees) = split(elements);
                let (fact, code) = self.typed(quote!([#(#code),*]));
                Lowered { code, tree: node!(Array, trees, fact), known }
            }
            Expr::Repeat(it) => self.repeat(it),
            Expr::Async(_) | Expr::Await(_) => self.reject(expr, "a kernel cannot be `async`"),
            Expr::RawAddr(_) => {
                self.reject(expr, "a kernel cannot use raw pointers: use references and slices")
            }
            other => self.control(other),
        }
    }

    /// The value, such that a mismatch of its type points at the user's expression, and not at the attribute.
    pub(super) fn located(&mut self, expr: &Expr) -> Lowered {
        let value = self.value(expr);
        Lowered { code: located_at(value.code, start_of(expr)), ..value }
    }

    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> (Vec<TokenStream>, Vec<Tree>) {
        split(exprs.into_iter().map(|expr| self.located(expr)))
    }

    pub(super) fn optional_value(&mut self, expr: Option<&Expr>) -> (Option<TokenStream>, Option<Tree>) {
        expr.map(|expr| self.value(expr)).map(|it| (it.code, it.tree)).unzip()
    }

    pub(super) fn constant_value(&mut self, code: impl ToTokens) -> Lowered {
        let (fact, code) = self.constant(code);
        Lowered::new(code, node!(Constant, fact))
    }

    fn repeat(&mut self, repeat: &ExprRepeat) -> Lowered {
        let is_constant = match bare(&repeat.expr) {
            Expr::Path(path) => self.local_number(path).is_none(),
            other => matches!(other, Expr::Const(_)),
        };
        let (Lowered { code, tree, known }, length, private) =
            (self.value(&repeat.expr), &repeat.len, private());
        // Rust repeats a constant that is not `Copy`, but in the shadow it has passed through a slot.
        let (fact, code) = self.typed(if is_constant && self.form == Form::Shadow {
            quote!(#private::repeat(#code, [(); #length]))
        } else {
            quote!([#code; #length])
        });
        Lowered { code, tree: node!(Repeat, tree, fact), known: known.as_elements() }
    }

    fn cast(&mut self, cast: &ExprCast) -> Lowered {
        self.errors.check_type(&cast.ty);
        let known = Known::of(&cast.ty);
        // A literal without a suffix takes its type from the cast, which a slot would hide from it.
        if let Some((literal, false)) = Literal::folded(&cast.expr) {
            let (fact, code) = self.typed(quote!((#cast)));
            return Lowered { code, tree: node!(Literal, literal, node!(Inferred, fact)), known };
        }
        if let Some(block) = with_cast_inside(bare(&cast.expr), cast) {
            return self.value(&block);
        }
        let (Lowered { code, tree, .. }, ty) = (self.value(&cast.expr), &cast.ty);
        let (fact, code) = self.typed(quote!((#code as #ty)));
        Lowered { code, tree: node!(Cast, tree, fact), known }
    }

    fn structure(&mut self, literal: &ExprStruct) -> Lowered {
        let (code, trees) = self.values(literal.fields.iter().map(|field| &field.expr));
        let (rest, rest_tree) = self.optional_value(literal.rest.as_deref());
        let (path, name, dots) = (&literal.path, last_name(&literal.path), literal.dot2_token);
        let members = literal.fields.iter().map(|field| &field.member);
        let names = members.clone().map(member_name);
        let (fact, code) = self.typed(quote!((#path { #(#members: #code,)* #dots #rest })));
        let code = self.with_variant_test(path, code);
        let fields = Vec::from_iter(names.zip(trees).map(|(name, tree)| node!(, name, tree)));
        Lowered::new(code, node!(Construct, fact, name, fields, rest_tree))
    }

    fn range(&mut self, range: &ExprRange) -> Lowered {
        let ends = [&range.start, &range.end].map(|end| end.as_deref().map(|end| self.value(end)));
        let is_of_integers = ends.iter().flatten().any(|end| end.known == Known::INTEGER);
        let [(start, start_tree), (end, end_tree)] = ends.map(|end| end.map(|it| (it.code, it.tree)).unzip());
        let (limits, is_inclusive) = (range.limits, matches!(range.limits, RangeLimits::Closed(_)));
        Lowered::new(quote!((#start #limits #end)), node!(Range, start_tree, end_tree, is_inclusive))
            .known_as(if is_of_integers { Known::Range } else { Known::Nothing })
    }
}

/// Whether it is a literal, or arrays and tuples of literals.
fn is_of_literals(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Array(it) => it.elems.iter().all(is_of_literals),
        Expr::Tuple(it) => it.elems.iter().all(is_of_literals),
        other => Literal::folded(other).is_some(),
    }
}

/// The span of the first token. syn's `span` turns the whole expression into tokens to find it.
pub fn start_of(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(it) => start_of(&it.left),
        Expr::Call(it) => start_of(&it.func),
        Expr::Cast(it) => start_of(&it.expr),
        Expr::Field(it) => start_of(&it.base),
        Expr::Index(it) => start_of(&it.expr),
        Expr::MethodCall(it) => start_of(&it.receiver),
        Expr::Array(it) => it.bracket_token.span.join(),
        Expr::Closure(it) => it.or1_token.span,
        Expr::If(it) => it.if_token.span,
        Expr::Paren(it) => it.paren_token.span.join(),
        other => other.span(),
    }
}

fn located_at(code: TokenStream, span: Span) -> TokenStream {
    let tokens: Vec<_> = code.clone().into_iter().take(2).collect();
    let [TokenTree::Group(whole)] = &tokens[..] else { return code };
    let mut located = Group::new(whole.delimiter(), whole.stream());
    located.set_span(span);
    located.into_token_stream()
}
