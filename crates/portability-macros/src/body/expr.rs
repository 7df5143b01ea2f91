//! Expressions that give a value. The code of each is parenthesised or otherwise self-contained.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprCast, ExprRange, ExprRepeat, ExprStruct, Member, Path, RangeLimits, Stmt};

use super::coercion::may_be_reference;
use super::literal::Literal;
use super::{Form, Lowered, Walk, optional, split};
use crate::names::private;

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
        if let Some((literal, _)) = Literal::folded(expr) {
            let (fact, code) = self.typed(quote!((#expr)));
            return Lowered { code, tree: quote!(__tree::Expr::Literal(#literal, #fact)) };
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
                let tuple =
                    Lowered { code: quote!((#(#code,)*)), tree: quote!(__tree::Expr::Tuple(&[#(#trees),*])) };
                if it.elems.iter().any(may_be_reference) { self.adjusted(tuple) } else { tuple }
            }
            Expr::Array(it) => {
                let (code, trees) = self.values(&it.elems);
                let (fact, code) = self.typed(quote!([#(#code),*]));
                Lowered { code, tree: quote!(__tree::Expr::Array(&[#(#trees),*], #fact)) }
            }
            Expr::Repeat(it) => self.repeat(it),
            Expr::Async(_) | Expr::Await(_) => self.reject(expr, "a kernel cannot be `async`"),
            Expr::RawAddr(_) => {
                self.reject(expr, "a kernel cannot use raw pointers: use references and slices")
            }
            other => self.control(other),
        }
    }

    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> (Vec<TokenStream>, Vec<TokenStream>) {
        split(exprs.into_iter().map(|expr| {
            let Lowered { code, tree } = self.value(expr);
            Lowered { code: located_at(code, expr.span()), tree }
        }))
    }

    /// The code, if there is an expression, and its tree as an `Option<&Expr>`.
    pub(super) fn optional_value(&mut self, expr: Option<&Expr>) -> (Option<TokenStream>, TokenStream) {
        let (code, tree) = expr.map(|expr| self.value(expr)).map(|it| (it.code, it.tree)).unzip();
        (code, optional(tree.map(|tree| quote!(&#tree))))
    }

    pub(super) fn constant_value(&mut self, code: impl ToTokens) -> Lowered {
        let (fact, code) = self.constant(code);
        Lowered { code, tree: quote!(__tree::Expr::Constant(#fact)) }
    }

    fn repeat(&mut self, repeat: &ExprRepeat) -> Lowered {
        let is_constant = match bare(&repeat.expr) {
            Expr::Path(path) => self.local_number(path).is_none(),
            other => matches!(other, Expr::Const(_)),
        };
        let (Lowered { code, tree }, length, private) = (self.value(&repeat.expr), &repeat.len, private());
        // Rust repeats a constant that is not `Copy`, but in the shadow it has passed through a slot.
        let (fact, code) = self.typed(if is_constant && self.form == Form::Shadow {
            quote!(#private::repeat(#code, [(); #length]))
        } else {
            quote!([#code; #length])
        });
        Lowered { code, tree: quote!(__tree::Expr::Repeat(&#tree, #fact)) }
    }

    fn cast(&mut self, cast: &ExprCast) -> Lowered {
        self.errors.check_type(&cast.ty);
        // A literal without a suffix takes its type from the cast, which a slot would hide from it.
        if let Some((literal, false)) = Literal::folded(&cast.expr) {
            let (fact, code) = self.typed(quote!((#cast)));
            return Lowered { code, tree: quote!(__tree::Expr::Literal(#literal, #fact)) };
        }
        if let Some(block) = with_cast_inside(bare(&cast.expr), cast) {
            return self.value(&block);
        }
        let (Lowered { code, tree }, ty) = (self.value(&cast.expr), &cast.ty);
        let (fact, code) = self.typed(quote!((#code as #ty)));
        Lowered { code, tree: quote!(__tree::Expr::Cast(&#tree, #fact)) }
    }

    fn structure(&mut self, literal: &ExprStruct) -> Lowered {
        let (code, trees) = self.values(literal.fields.iter().map(|field| &field.expr));
        let (rest, rest_tree) = self.optional_value(literal.rest.as_deref());
        let (path, name, dots) = (&literal.path, last_name(&literal.path), literal.dot2_token);
        let members = literal.fields.iter().map(|field| &field.member);
        let names = members.clone().map(member_name);
        let (fact, code) = self.typed(quote!((#path { #(#members: #code,)* #dots #rest })));
        let code = self.with_variant_test(path, code);
        let fields = quote!(&[#((#names, #trees)),*]);
        Lowered {
            code,
            tree: quote!(__tree::Expr::Construct { ty: #fact, name: #name, fields: #fields, rest: #rest_tree }),
        }
    }

    fn range(&mut self, range: &ExprRange) -> Lowered {
        let (start, start_tree) = self.optional_value(range.start.as_deref());
        let (end, end_tree) = self.optional_value(range.end.as_deref());
        let (limits, is_inclusive) = (range.limits, matches!(range.limits, RangeLimits::Closed(_)));
        let tree =
            quote!(__tree::Expr::Range { start: #start_tree, end: #end_tree, is_inclusive: #is_inclusive });
        Lowered { code: quote!((#start #limits #end)), tree }
    }
}

/// Makes a mismatch of the code's type point at the user's expression, and not at the attribute.
fn located_at(code: TokenStream, span: Span) -> TokenStream {
    let tokens: Vec<_> = code.clone().into_iter().take(2).collect();
    let [TokenTree::Group(whole)] = &tokens[..] else { return code };
    let mut located = Group::new(whole.delimiter(), whole.stream());
    located.set_span(span);
    located.into_token_stream()
}
