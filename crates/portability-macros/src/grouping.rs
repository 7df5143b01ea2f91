//! rustc forgets the invisible group around a `$x:expr` once a macro has passed it on, which would
//! change what `$x * 2` means. So such groups become parentheses.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::token::Brace;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprBlock, ExprGroup, Macro, parse_quote};

pub struct KeepGrouping;

impl VisitMut for KeepGrouping {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(ExprGroup { expr: inner, group_token, .. }) = expr {
            if let Expr::Block(ExprBlock { block, .. }) = &mut **inner {
                // Lints pass over braces that come from a macro.
                block.brace_token = Brace(group_token.span);
            }
            let is_whole = matches!(**inner, Expr::Path(_) | Expr::Lit(_) | Expr::Block(_) | Expr::Paren(_));
            *expr = if is_whole { Expr::clone(inner) } else { parse_quote!((#inner)) };
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        call.tokens = keep_in_tokens(std::mem::take(&mut call.tokens));
    }
}

/// The same for arguments that are not parsed yet. A group that is a whole argument needs nothing.
pub fn keep_in_tokens(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let is_edge = |i: usize| match tokens.get(i) {
        Some(TokenTree::Punct(mark)) => mark.as_char() == ',',
        other => other.is_none(),
    };
    let kept = tokens.iter().enumerate().map(|(i, token)| {
        let TokenTree::Group(group) = token else { return quote!(#token) };
        let inner = keep_in_tokens(group.stream());
        let is_argument = is_edge(i.wrapping_sub(1)) && is_edge(i + 1);
        if group.delimiter() == Delimiter::None && !is_argument && has_operator(inner.clone()) {
            return quote!((#inner));
        }
        let mut kept = Group::new(group.delimiter(), inner);
        kept.set_span(group.span());
        quote!(#kept)
    });
    kept.collect()
}

fn has_operator(tokens: TokenStream) -> bool {
    use Expr::{Binary, Cast, Range, Reference, Unary};
    matches!(syn::parse2(tokens), Ok(Binary(_) | Cast(_) | Range(_) | Reference(_) | Unary(_)))
}
