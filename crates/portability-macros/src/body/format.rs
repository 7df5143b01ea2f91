//! Format strings. A thread sends its values, and a closure formats them with Rust's own formatter.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Lit, LitStr, Token, parse_quote, parse_quote_spanned};

use super::expr::{bare, last_name};
use super::place::is_subrange;
use super::slots::Question;
use super::tree::{Tree, node};
use super::{Form, Lowered, Walk};
use crate::names::{Macro, context, hidden, private_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Output,
    Error,
    Warp,
    Fault,
}

/// What follows `println!`.
pub struct Format {
    text: LitStr,
    arguments: Arguments,
}

type Arguments = Vec<(Option<Ident>, Expr)>;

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

    /// `[file:line function, block B, thread T] text`
    pub fn traced(mut self, function: &str, block: &Ident, thread: &Ident, span: Span) -> Self {
        let text = format!(
            "[{{__file}}:{{__line}} {function}, block {{{block}}}, thread {{{thread}}}] {}",
            self.text.value()
        );
        let named = |name, value| (Some(Ident::new(name, self.text.span())), value);
        self.arguments.push(named("__file", parse_quote_spanned!(span=> ::core::file!())));
        self.arguments.push(named("__line", parse_quote_spanned!(span=> ::core::line!())));
        self.arguments.extend([block, thread].map(|id| (Some(id.clone()), parse_quote!(#id))));
        Self { text: LitStr::new(&text, self.text.span()), ..self }
    }

    /// Replaces what is between each pair of braces, and the braces, by what `replace` makes of it.
    fn rewrite(&mut self, mut replace: impl FnMut(&str, &str, &mut Arguments) -> String) {
        let (text, mut rewritten) = (self.text.value(), String::new());
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once('{') {
            rewritten += before;
            let (replacement, remaining) = match (after.strip_prefix('{'), after.split_once('}')) {
                (Some(remaining), _) => ("{{".into(), remaining),
                (None, Some((inside, remaining))) => {
                    let (argument, options) = inside.split_once(':').unwrap_or((inside, ""));
                    (replace(argument.trim(), options.trim_end(), &mut self.arguments), remaining)
                }
                (None, None) => ("{".into(), after),
            };
            rewritten += &replacement;
            rest = remaining;
        }
        self.text = LitStr::new(&(rewritten + rest), self.text.span());
    }

    /// Marks where each argument is, so that the host can join the lanes' texts.
    fn mark_arguments(&mut self) {
        self.rewrite(|argument, options, _| format!("\u{1}{{{argument}:{options}}}\u{1}"));
    }

    /// Has `{:p}` show where a reference leads on the device.
    fn locate_pointers(&mut self, span: Span) {
        let (private, text_span, mut next, mut located) = (private_at(span), self.text.span(), 0, Vec::new());
        self.rewrite(|argument, options, arguments| {
            next += usize::from(options.contains(".*"));
            let given = match argument {
                "" => Some((next, next += 1).0),
                name => name.parse().ok().or_else(|| arguments.iter().position(|(given, _)| given.as_ref().is_some_and(|it| it == name))),
            };
            let address = |reference: &dyn ToTokens| parse_quote_spanned!(span=> #private::address::address_of(&*(#reference)));
            match given.filter(|given| *given < arguments.len()) {
                _ if !options.ends_with('p') => {}
                Some(given) if !located.contains(&given) => {
                    arguments[given].1 = address(&arguments[given].1);
                    located.push(given);
                }
                None if syn::parse_str::<Ident>(argument).is_ok() || argument == "self" => {
                    let name = Ident::new(&format!("__address{}", arguments.len()), text_span);
                    arguments.push((Some(name.clone()), address(&Ident::new(argument, text_span))));
                    return format!("{{{name}:{options}}}");
                }
                _ => {}
            }
            format!("{{{argument}:{options}}}")
        });
    }

    /// The names in `{name}` and `{:name$}` that are not among the arguments.
    fn captures(&mut self) -> Vec<Ident> {
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let mut names: Vec<String> = Vec::new();
        self.rewrite(|argument, options, _| {
            let counts =
                options.rsplit('$').skip(1).filter_map(|before| before.rsplit(|c| !is_name(c)).next());
            names.extend(
                counts.map(|count| count.trim_start_matches('0')).chain([argument]).map(String::from),
            );
            format!("{{{argument}:{options}}}")
        });
        names.sort_unstable();
        names.dedup();
        names.retain(|name| {
            name.starts_with(|c: char| is_name(c) && !c.is_numeric()) && name.chars().all(is_name)
        });
        names.retain(|name| {
            !self.arguments.iter().any(|(given, _)| given.as_ref().is_some_and(|given| given == name))
        });
        names.into_iter().map(|name| Ident::new(&name, self.text.span())).collect()
    }
}

impl Walk<'_> {
    /// Whether the host can evaluate an argument itself, as it must for text.
    fn is_known_to_host(&mut self, argument: &Expr) -> bool {
        match bare(argument) {
            Expr::Lit(it) => matches!(it.lit, Lit::Str(_) | Lit::Char(_)),
            Expr::Path(it) => self.local(it).is_none(),
            Expr::Macro(it) => {
                matches!(Macro::of(&last_name(&it.mac.path)), Some(Macro::Text | Macro::Constant))
            }
            _ => false,
        }
    }

    pub(super) fn argument_copy(&mut self, argument: &Expr) -> Lowered {
        if is_subrange(argument) { self.borrow(argument, false) } else { self.copy(argument) }
    }

    pub(super) fn formatted(&mut self, mut format: Format, destination: Destination, span: Span) -> Lowered {
        format.locate_pointers(span);
        if destination == Destination::Warp {
            format.mark_arguments();
        }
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
                let Lowered { code, tree, .. } = self.argument_copy(argument);
                values.push(code);
                trees.push(tree);
                *argument = Expr::Verbatim(quote!(#sent #path.0));
                path.extend(quote!(.1));
            }
        }
        let values = values.into_iter().rev().fold(quote!(()), |rest, value| quote!((#value, #rest)));
        let (private, context, line) = (private_at(span), context(), self.line(span));
        let (fact, message) = self.probe(
            Question::Plain("message"),
            "format",
            quote!(#values, |#sent| #private::render(::core::format_args!(#format))),
        );
        let is_error = destination == Destination::Error;
        let (call, tree) = match destination {
            Destination::Fault => {
                (quote_spanned!(span=> #private::panic(#message)), node!(Panic, fact, trees, line))
            }
            _ => (
                quote_spanned!(span=> #private::print(#message, #is_error, #context)),
                node!(Print, fact, trees, Tree(format!("{destination:?}")), line),
            ),
        };
        let end = (destination == Destination::Fault).then(|| quote!(#private::diverge()));
        Lowered::new(if self.form == Form::Native { call } else { quote!(({ #message; #end })) }, tree)
    }
}
