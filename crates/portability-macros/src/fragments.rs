//! syn cannot parse the invisible group around a `$label:lifetime` or a `$statement:stmt`, so these
//! are written out first.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;
use syn::{Block, Expr, Lifetime, Pat};

use crate::names;

pub fn write_out(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let written = tokens.iter().enumerate().map(|(i, token)| {
        let TokenTree::Group(group) = token else { return quote!(#token) };
        let is_fragment = group.delimiter() == Delimiter::None;
        if !is_fragment && ends_with_a_macro(&tokens[..i]) {
            return quote!(#token);
        }
        let inner = write_out(group.stream());
        let mut kept = Group::new(group.delimiter(), inner.clone());
        kept.set_span(group.span());
        if !is_fragment {
            quote!(#kept)
        } else if syn::parse2::<Lifetime>(inner.clone()).is_ok() {
            inner
        } else if is_let(&inner) {
            let is_ended = matches!(tokens.get(i + 1), Some(TokenTree::Punct(it)) if it.as_char() == ';');
            if is_ended || inner.to_string().ends_with(';') { inner } else { quote!(#inner;) }
        } else if tokens.get(i + 1).is_some_and(|next| is_statement_before(inner, next)) {
            quote!(#kept;)
        } else {
            quote!(#kept)
        }
    });
    written.collect()
}

/// What follows `name!` or `macro_rules! name` has a syntax of its own.
fn ends_with_a_macro(tokens: &[TokenTree]) -> bool {
    match tokens {
        [.., TokenTree::Ident(_), TokenTree::Punct(mark)] => mark.as_char() == '!',
        [.., TokenTree::Ident(word), _, _] => word == "macro_rules",
        _ => false,
    }
}

fn is_let(fragment: &TokenStream) -> bool {
    matches!(fragment.clone().into_iter().next(), Some(TokenTree::Ident(first)) if first == "let")
}

/// Whether the fragment is an expression from which `next` cannot go on.
fn is_statement_before(fragment: TokenStream, next: &TokenTree) -> bool {
    let is_apart = match next {
        TokenTree::Group(it) => {
            it.delimiter() == Delimiter::None && syn::parse2::<Block>(it.stream()).is_err()
        }
        // These also follow a pattern, or a type that looks like one.
        TokenTree::Ident(word) if names::is_in("for if in where", &word.to_string()) => {
            Pat::parse_multi.parse2(fragment.clone()).is_err()
        }
        TokenTree::Ident(word) => word != "as" && word != "else",
        TokenTree::Literal(_) => true,
        TokenTree::Punct(_) => false,
    };
    is_apart && syn::parse2(fragment).is_ok_and(|expr| !matches!(expr, Expr::Path(_) | Expr::Lit(_)))
}
