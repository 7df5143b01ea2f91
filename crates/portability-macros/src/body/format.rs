//! Format strings. A thread sends its values, and a closure formats them with Rust's own `format!`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Lit, LitStr, Token, parse_quote};

use super::expr::{bare, last_name};
use super::place::is_subrange;
use super::{Form, Lowered, Walk, line};
use crate::names::{self, context, hidden, private_at};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Output,
    Error,
    Fault,
}

/// What follows `println!`.
pub struct Format {
    text: LitStr,
    arguments: Vec<(Option<Ident>, Expr)>,
}

impl Parse for Format {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let text = if input.is_empty() { LitStr::new("", Span::call_site()) } else { input.parse()? };
        let mut arguments = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let is_named = input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]);
            let name = if is_named {
                Some((input.call(Ident::parse_any)?, input.parse::<Token![=]>()?).0)
            } else {
                None
            };
            arguments.push((name, input.parse()?));
        }
        Ok(Self { text, arguments })
    }
}

impl ToTokens for Format {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.text.to_tokens(tokens);
        for (name, value) in &self.arguments {
            let name = name.iter();
            tokens.extend(quote!(, #(#name =)* #value));
        }
    }
}

impl Format {
    pub fn is_empty(&self) -> bool {
        self.text.value().is_empty()
    }

    /// `prefix: text`
    pub fn after(self, prefix: &str) -> Self {
        let separator = if prefix.is_empty() || self.is_empty() { "" } else { ": " };
        Self {
            text: LitStr::new(&format!("{prefix}{separator}{}", self.text.value()), self.text.span()),
            ..self
        }
    }

    /// Adds the two sides of a failed comparison.
    pub fn showing(mut self, left: &Ident, right: &Ident) -> Self {
        let text = format!("{}\n  left: {{{left}:?}}\n right: {{{right}:?}}", self.text.value());
        self.arguments.extend([left, right].map(|side| (Some(side.clone()), parse_quote!(#side))));
        Self { text: LitStr::new(&text, self.text.span()), ..self }
    }

    /// The names in `{name}` and `{:name$}` that are not among the arguments.
    fn captures(&self) -> Vec<Ident> {
        let text = self.text.value().replace("{{", "");
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let mut names: Vec<&str> = Vec::new();
        for placeholder in text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
            let (argument, options) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            let counts =
                options.rsplit('$').skip(1).filter_map(|before| before.rsplit(|c| !is_name(c)).next());
            names.extend(counts.map(|count| count.trim_start_matches('0')).chain([argument.trim()]));
        }
        names.sort_unstable();
        names.dedup();
        names.retain(|name| {
            name.starts_with(|c: char| is_name(c) && !c.is_numeric()) && name.chars().all(is_name)
        });
        names.retain(|name| {
            !self.arguments.iter().any(|(given, _)| given.as_ref().is_some_and(|given| given == name))
        });
        names.into_iter().map(|name| Ident::new(name, self.text.span())).collect()
    }
}

impl Walk<'_> {
    /// Whether the host can evaluate an argument itself, as it must for text.
    fn is_known_to_host(&mut self, argument: &Expr) -> bool {
        match bare(argument) {
            Expr::Lit(it) => matches!(it.lit, Lit::Str(_) | Lit::Char(_)),
            Expr::Path(it) => self.local(it).is_none(),
            Expr::Macro(it) => {
                names::is_in("stringify concat file line column module_path env", &last_name(&it.mac.path))
            }
            _ => false,
        }
    }

    pub(super) fn argument_copy(&mut self, argument: &Expr) -> Lowered {
        if is_subrange(argument) { self.borrow(argument, false) } else { self.copy(argument) }
    }

    pub(super) fn formatted(&mut self, mut format: Format, destination: Destination, span: Span) -> Lowered {
        for name in format.captures() {
            let value =
                Expr::Path(syn::ExprPath { attrs: Vec::new(), qself: None, path: name.clone().into() });
            if !self.is_known_to_host(&value) {
                format.arguments.push((Some(name), value));
            }
        }
        // The values are nested pairs, so that there can be any number of them.
        let (sent, mut path) = (hidden("sent", 0), TokenStream::new());
        let (mut values, mut trees) = (Vec::new(), Vec::new());
        for (_, argument) in &mut format.arguments {
            if !self.is_known_to_host(argument) {
                let Lowered { code, tree } = self.argument_copy(argument);
                values.push(code);
                trees.push(tree);
                *argument = Expr::Verbatim(quote!(#sent #path.0));
                path.extend(quote!(.1));
            }
        }
        let values = values.into_iter().rev().fold(quote!(()), |rest, value| quote!((#value, #rest)));
        let (private, context, line) = (private_at(span), context(), line(span));
        let (fact, message) =
            self.probe("message", "format", quote!(#values, |#sent| #private::format!(#format)));
        let is_error = destination == Destination::Error;
        let fields = quote!(message: #fact, arguments: &[#(#trees),*], line: #line);
        let (call, tree) = match destination {
            Destination::Fault => {
                (quote_spanned!(span=> #private::panic(#message)), quote!(__tree::Expr::Panic { #fields }))
            }
            _ => (
                quote_spanned!(span=> #private::print(#message, #is_error, #context)),
                quote!(__tree::Expr::Print { #fields, is_error: #is_error }),
            ),
        };
        let end = (destination == Destination::Fault).then(|| quote!(#private::diverge()));
        Lowered { code: if self.form == Form::Native { call } else { quote!(({ #message; #end })) }, tree }
    }
}
