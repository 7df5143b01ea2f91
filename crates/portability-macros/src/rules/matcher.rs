//! The left side of a rule.

use std::collections::HashMap;

use proc_macro2::{Delimiter, Group, Punct, Spacing, TokenStream, TokenTree};
use syn::parse::discouraged::{AnyDelimiter, Speculative};
use syn::parse::{Parse, ParseStream, Parser};

/// What a metavariable has matched.
#[derive(Clone)]
pub enum Binding {
    One(TokenStream),
    Repeated(Vec<Binding>),
}

pub type Bindings = HashMap<String, Binding>;

#[derive(Clone)]
pub struct Matcher(Vec<Part>);

#[derive(Clone)]
enum Part {
    /// One of rustc's tokens, as `=>` and `'a` are.
    Token(String),
    Group(Delimiter, Matcher),
    Fragment {
        name: String,
        kind: String,
    },
    Repetition {
        inner: Matcher,
        separator: Option<String>,
        operator: char,
    },
}

const OPERATORS: [&str; 25] = [
    "::", "->", "=>", "<-", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "^=", "&=",
    "|=", "<<", ">>", "..", "<<=", ">>=", "...", "..=",
];

/// How many of these trees make up rustc's first token. A procedural macro gets one for each character of an operator.
fn width(trees: &[TokenTree]) -> usize {
    let mut text = String::new();
    for (i, tree) in trees.iter().enumerate() {
        match tree {
            TokenTree::Punct(mark) if i == 0 && mark.as_char() == '\'' => return 2,
            TokenTree::Punct(mark) => {
                text.push(mark.as_char());
                if i > 0 && !OPERATORS.contains(&text.as_str()) {
                    return i;
                } else if mark.spacing() == Spacing::Alone {
                    return i + 1;
                }
            }
            _ => return i.max(1),
        }
    }
    trees.len()
}

fn text_of(trees: &[TokenTree]) -> String {
    trees.iter().map(ToString::to_string).collect()
}

/// A token, whose last mark does not join whatever comes to follow it.
pub fn unjoined(token: &[TokenTree]) -> TokenStream {
    let mut trees = token.to_vec();
    if let Some(TokenTree::Punct(mark)) = trees.last_mut() {
        let span = mark.span();
        *mark = Punct::new(mark.as_char(), Spacing::Alone);
        mark.set_span(span);
    }
    trees.into_iter().collect()
}

/// What follows `$(…)`: the separator, the operator, and the rest.
pub fn repetition_end(trees: &[TokenTree]) -> (&[TokenTree], char, &[TokenTree]) {
    let operator = |tree: Option<&TokenTree>| match tree {
        Some(TokenTree::Punct(mark)) => Some(mark.as_char()).filter(|it| "*+?".contains(*it)),
        _ => None,
    };
    let width = width(trees);
    match (operator(trees.first()).filter(|_| width == 1), operator(trees.get(width))) {
        // In `$(…)+*`, the `+` is the operator too.
        (Some(operator), _) => (&[], operator, &trees[1..]),
        (None, Some(operator)) => (&trees[..width], operator, &trees[width + 1..]),
        (None, None) => (&[], '*', trees),
    }
}

/// Takes rustc's next token, or a whole group.
fn next_token(input: ParseStream<'_>) -> syn::Result<Vec<TokenTree>> {
    let trees = std::iter::successors(input.cursor().token_tree(), |(_, rest)| rest.token_tree());
    let ahead = Vec::from_iter(trees.map(|(tree, _)| tree).take(3));
    (0..width(&ahead).max(1)).map(|_| input.parse()).collect()
}

fn expect(input: ParseStream<'_>, token: &str) -> syn::Result<()> {
    if text_of(&next_token(input)?) == token { Ok(()) } else { Err(input.error("another token")) }
}

impl Matcher {
    pub fn new(tokens: TokenStream) -> Self {
        let (trees, mut parts) = (Vec::from_iter(tokens), Vec::new());
        let mut rest = &trees[..];
        while !rest.is_empty() {
            let part;
            (part, rest) = match rest {
                [TokenTree::Punct(dollar), TokenTree::Group(group), rest @ ..] if dollar.as_char() == '$' => {
                    let (separator, operator, rest) = repetition_end(rest);
                    let separator = (!separator.is_empty()).then(|| text_of(separator));
                    (Part::Repetition { inner: Self::new(group.stream()), separator, operator }, rest)
                }
                [TokenTree::Punct(dollar), name, _, kind, rest @ ..] if dollar.as_char() == '$' => {
                    (Part::Fragment { name: name.to_string(), kind: kind.to_string() }, rest)
                }
                [TokenTree::Group(group), rest @ ..] => {
                    (Part::Group(group.delimiter(), Self::new(group.stream())), rest)
                }
                _ => (Part::Token(text_of(&rest[..width(rest)])), &rest[width(rest)..]),
            };
            parts.push(part);
        }
        Self(parts)
    }

    pub fn matches(&self, tokens: TokenStream) -> Option<Bindings> {
        let mut bindings = Bindings::new();
        (|input: ParseStream<'_>| self.take(input, &mut bindings)).parse2(tokens).ok().map(|()| bindings)
    }

    /// rustc rejects a call at which more than one way goes on into a fragment, so taking all that fits is right.
    fn take(&self, input: ParseStream<'_>, bindings: &mut Bindings) -> syn::Result<()> {
        for part in &self.0 {
            match part {
                Part::Token(token) => expect(input, token)?,
                Part::Group(delimiter, inner) => match input.parse_any_delimiter()? {
                    (found, _, content) if found == *delimiter => {
                        bindings
                            .extend(inner.matches(content.parse()?).ok_or_else(|| input.error("no match"))?);
                    }
                    (.., content) => {
                        return content.parse::<TokenStream>().and(Err(input.error("another delimiter")));
                    }
                },
                Part::Fragment { name, kind } => {
                    _ = bindings.insert(name.clone(), Binding::One(fragment(input, kind)?))
                }
                Part::Repetition { inner, separator, operator } => {
                    let trips = inner.take_repeatedly(input, separator.as_deref(), *operator == '?');
                    if trips.is_empty() && *operator == '+' {
                        return Err(input.error("too few"));
                    }
                    for name in inner.names() {
                        let each = trips.iter().filter_map(|trip| trip.get(name).cloned());
                        bindings.insert(name.clone(), Binding::Repeated(each.collect()));
                    }
                }
            }
        }
        Ok(())
    }

    fn take_repeatedly(
        &self,
        input: ParseStream<'_>,
        separator: Option<&str>,
        is_optional: bool,
    ) -> Vec<Bindings> {
        let mut trips = Vec::new();
        while !input.is_empty() && (trips.is_empty() || !is_optional) {
            let (ahead, mut bindings) = (input.fork(), Bindings::new());
            let separated = separator.filter(|_| !trips.is_empty()).map_or(Ok(()), |it| expect(&ahead, it));
            if separated.and_then(|()| self.take(&ahead, &mut bindings)).is_err()
                || ahead.cursor() == input.cursor()
            {
                break;
            }
            input.advance_to(&ahead);
            trips.push(bindings);
        }
        trips
    }

    fn names(&self) -> Vec<&String> {
        let names = self.0.iter().flat_map(|part| match part {
            Part::Token(_) => Vec::new(),
            Part::Fragment { name, .. } => vec![name],
            Part::Group(_, inner) | Part::Repetition { inner, .. } => inner.names(),
        });
        names.collect()
    }
}

/// Takes a fragment. As in rustc, most go into an invisible group, which later rules cannot look into.
fn fragment(input: ParseStream<'_>, kind: &str) -> syn::Result<TokenStream> {
    fn parsed<T: Parse + quote::ToTokens>(input: ParseStream<'_>) -> syn::Result<TokenStream> {
        input.parse::<T>().map(quote::ToTokens::into_token_stream)
    }
    let is_grouped = input.cursor().group(Delimiter::None).is_some();
    let tokens = match kind {
        "tt" => return next_token(input).map(|token| unjoined(&token)),
        "ident" => {
            return match input.parse()? {
                TokenTree::Ident(name) if name != "_" => Ok(TokenTree::Ident(name).into()),
                _ => Err(input.error("no name")),
            };
        }
        "lifetime" => return parsed::<syn::Lifetime>(input),
        "vis" => return parsed::<syn::Visibility>(input),
        "literal" => parsed::<syn::Lit>(input)?,
        "ty" => parsed::<syn::Type>(input)?,
        "path" => parsed::<syn::Path>(input)?,
        "block" => parsed::<syn::Block>(input)?,
        "item" => parsed::<syn::Item>(input)?,
        "meta" => parsed::<syn::Meta>(input)?,
        "pat" => quote::ToTokens::into_token_stream(syn::Pat::parse_multi_with_leading_vert(input)?),
        "pat_param" => quote::ToTokens::into_token_stream(syn::Pat::parse_single(input)?),
        "stmt" if is_grouped => return next_token(input).map(TokenStream::from_iter),
        "stmt" if input.peek(syn::Token![let]) => let_statement(input)?,
        _ => parsed::<syn::Expr>(input)?,
    };
    let mut trees = tokens.clone().into_iter();
    Ok(match (trees.next(), trees.next()) {
        (Some(TokenTree::Group(group)), None) if group.delimiter() == Delimiter::None => tokens,
        _ => TokenTree::from(Group::new(Delimiter::None, tokens)).into(),
    })
}

/// Without its `;`.
fn let_statement(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let (keyword, pattern): (syn::Token![let], _) = (input.parse()?, syn::Pat::parse_single(input)?);
    let ty = input.parse::<Option<syn::Token![:]>>()?.map(|_| input.parse::<syn::Type>()).transpose()?;
    let value = input.parse::<Option<syn::Token![=]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
    let (ty, value) = (ty.iter(), value.iter());
    Ok(quote::quote!(#keyword #pattern #(: #ty)* #(= #value)*))
}
