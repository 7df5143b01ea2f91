//! `#[unroll]`, `#[unroll(4)]` and `#[unroll(never)]` on a loop. rustc knows no such attribute, so a qualifier
//! takes it out of the code that it gives back.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, LitInt, Meta};

use crate::errors::Errors;

const MOST_COPIES: u64 = 1024;

/// What the attribute asks for.
pub enum Unrolling {
    Fully,
    By(u64),
}

impl Unrolling {
    /// That of a loop with these attributes.
    pub fn of(attributes: &[Attribute]) -> syn::Result<Option<Self>> {
        let mut stated = attributes.iter().filter(|it| it.path().is_ident("unroll"));
        let Some(attribute) = stated.next() else { return Ok(None) };
        if let Some(second) = stated.next() {
            return Err(syn::Error::new_spanned(second, "a loop takes one `#[unroll]`"));
        }
        let count = attribute.parse_args::<LitInt>().and_then(|it| it.base10_parse()).ok();
        match (&attribute.meta, count) {
            (Meta::Path(_), _) => Ok(Some(Self::Fully)),
            _ if attribute.parse_args::<Ident>().is_ok_and(|it| it == "never") => Ok(Some(Self::By(1))),
            (_, Some(count @ 1..=MOST_COPIES)) => Ok(Some(Self::By(count))),
            _ => Err(syn::Error::new_spanned(
                attribute,
                format!(
                    "write `#[unroll]`, `#[unroll(never)]`, or a literal from 1 to {MOST_COPIES} as in `#[unroll(4)]`"
                ),
            )),
        }
    }
}

/// The last word of the path of the attribute that `tokens` start with.
fn attribute_name(tokens: &[TokenTree]) -> Option<Ident> {
    let [TokenTree::Punct(mark), TokenTree::Group(brackets), ..] = tokens else { return None };
    if mark.as_char() != '#' || brackets.delimiter() != Delimiter::Bracket {
        return None;
    }
    let path = brackets.stream().into_iter().take_while(|it| !matches!(it, TokenTree::Group(_)));
    path.filter_map(|it| if let TokenTree::Ident(word) = it { Some(word) } else { None }).last()
}

fn starts_with_loop(tokens: &[TokenTree]) -> bool {
    match tokens {
        [_, _, rest @ ..] if attribute_name(tokens).is_some() => starts_with_loop(rest),
        [TokenTree::Punct(quote), _label, _colon, rest @ ..] if quote.as_char() == '\'' => {
            starts_with_loop(rest)
        }
        // A macro's template may stand for a loop.
        [TokenTree::Punct(mark), ..] => mark.as_char() == '$',
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::None => {
            starts_with_loop(&Vec::from_iter(group.stream()))
        }
        [TokenTree::Ident(word), ..] => word == "for" || word == "while" || word == "loop",
        _ => false,
    }
}

/// Removes each `#[unroll]`, except in an item whose own qualifier has yet to read it.
pub fn strip(tokens: TokenStream, errors: &mut Errors) -> TokenStream {
    let (tokens, mut kept) = (Vec::from_iter(tokens), TokenStream::new());
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let length = match (attribute_name(rest), first) {
            (Some(name), _) if name == "unroll" => {
                if !starts_with_loop(rest) {
                    let attribute = TokenStream::from_iter(rest[..2].iter().cloned());
                    errors.add(attribute, "`#[unroll]` goes on a `for`, a `while` or a `loop`");
                }
                2
            }
            (Some(name), _) if name == "device" || name == "kernel" => {
                let ends_item = |token: &TokenTree| match token {
                    TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
                    other => matches!(other, TokenTree::Punct(mark) if mark.as_char() == ';'),
                };
                let length = rest.iter().position(ends_item).map_or(rest.len(), |last| last + 1);
                kept.extend(rest[..length].iter().cloned());
                length
            }
            (_, TokenTree::Group(group)) if group.to_string().contains("unroll") => {
                let mut inner = Group::new(group.delimiter(), strip(group.stream(), errors));
                inner.set_span(group.span());
                inner.to_tokens(&mut kept);
                1
            }
            _ => {
                first.to_tokens(&mut kept);
                1
            }
        };
        rest = &rest[length..];
    }
    kept
}
