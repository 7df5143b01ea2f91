//! syn cannot parse the invisible group around a `$label:lifetime` or a `$statement:stmt`, so these
//! are written out first.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;
use syn::{Block, Expr, Ident, Lifetime, Pat, Type};

fn has_fragment(tokens: TokenStream) -> bool {
    tokens.into_iter().any(
        |token| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::None || has_fragment(it.stream())),
    )
}

pub fn write_out(tokens: TokenStream) -> TokenStream {
    if has_fragment(tokens.clone()) { written_out(tokens) } else { tokens }
}

fn written_out(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let written = tokens.iter().enumerate().map(|(i, token)| {
        let TokenTree::Group(group) = token else { return quote!(#token) };
        let is_fragment = group.delimiter() == Delimiter::None;
        if !is_fragment && ends_with_a_macro(&tokens[..i]) {
            return quote!(#token);
        }
        let inner = written_out(group.stream());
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
        [.., word, TokenTree::Punct(mark)] => {
            mark.as_char() == '!' && syn::parse2::<Ident>(quote!(#word)).is_ok()
        }
        [.., TokenTree::Ident(word), _, _] => word == "macro_rules",
        _ => false,
    }
}

fn is_let(fragment: &TokenStream) -> bool {
    matches!(fragment.clone().into_iter().next(), Some(TokenTree::Ident(first)) if first == "let")
}

/// Whether the fragment is an expression from which `next` cannot go on.
fn is_statement_before(fragment: TokenStream, next: &TokenTree) -> bool {
    let Ok(expr) = syn::parse2::<Expr>(fragment.clone()) else { return false };
    let is_apart = match next {
        // A block may be the body of `if $condition`.
        TokenTree::Group(it) => {
            it.delimiter() == Delimiter::None
                && (matches!(expr, Expr::Block(_)) || syn::parse2::<Block>(it.stream()).is_err())
        }
        TokenTree::Ident(word) if word == "if" => Pat::parse_multi.parse2(fragment).is_err(),
        TokenTree::Ident(word) if word == "for" => syn::parse2::<Type>(fragment).is_err(),
        TokenTree::Ident(word) => !matches!(word.to_string().as_str(), "as" | "else" | "in" | "where"),
        TokenTree::Literal(_) => true,
        TokenTree::Punct(it) => it.as_char() == '\'',
    };
    is_apart && !matches!(expr, Expr::Path(_) | Expr::Lit(_))
}
