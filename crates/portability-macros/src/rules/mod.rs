//! Expands a user's `macro_rules!`, since an attribute sees only the call.
//!
//! No crate does this for syn's trees with spans intact: rust-analyzer's has a token type of its own.

mod matcher;
mod template;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{ItemMacro, Token};

use matcher::Matcher;
pub use template::Template;

/// As in rustc.
pub const MOST_NESTED_CALLS: usize = 128;

/// A macro's rules.
#[derive(Clone)]
pub struct Definition {
    pub name: Ident,
    /// As it was written.
    pub item: ItemMacro,
    rules: Vec<(Matcher, TokenStream)>,
}

impl Definition {
    /// `None` for another item, and for one that rustc will reject.
    pub fn of(item: &ItemMacro) -> Option<Self> {
        let name = item.ident.clone().filter(|_| item.mac.path.is_ident("macro_rules"))?;
        let rules = |input: ParseStream<'_>| {
            let mut rules = Vec::new();
            while !input.is_empty() {
                let (matcher, _, template): (proc_macro2::Group, Token![=>], proc_macro2::Group) =
                    (input.parse()?, input.parse()?, input.parse()?);
                input.parse::<Option<Token![;]>>()?;
                rules.push((Matcher::new(matcher.stream()), template.stream()));
            }
            Ok(rules)
        };
        Some(Self { name, item: item.clone(), rules: rules.parse2(item.mac.tokens.clone()).ok()? })
    }

    /// The template of the first rule that matches.
    pub fn choose(&self, call: &syn::Macro) -> syn::Result<Template> {
        let matching = |(matcher, template): &(Matcher, TokenStream)| {
            Some(Template::new(template.clone(), matcher.matches(call.tokens.clone())?, call.bang_token.span))
        };
        let refusal = || format!("a kernel finds no rule of `{}!` that matches this call", self.name);
        self.rules.iter().find_map(matching).ok_or_else(|| syn::Error::new_spanned(call, refusal()))
    }

    /// Every name in its templates, but for those of fields, methods and fragments.
    pub fn names(&self) -> Vec<Ident> {
        let mut names = Vec::new();
        self.rules.iter().for_each(|(_, template)| own_names(template.clone(), &mut names));
        names
    }
}

fn own_names(tokens: TokenStream, names: &mut Vec<Ident>) {
    let mut marks = String::new();
    for token in tokens {
        match token {
            TokenTree::Punct(mark) => {
                marks.push(mark.as_char());
                continue;
            }
            TokenTree::Group(group) => own_names(group.stream(), names),
            TokenTree::Ident(name) if marks.ends_with("..") || !marks.ends_with(['$', '.']) => {
                names.push(name)
            }
            _ => {}
        }
        marks.clear();
    }
}

/// The name, in the one syntax context that a procedural macro has for locals of its own.
pub fn hidden(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(name.span().resolved_at(Span::mixed_site()));
    name
}

/// Parses as many as there are.
pub fn parse_all<T: Parse>(input: ParseStream<'_>) -> syn::Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}
