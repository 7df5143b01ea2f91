//! The right side of a rule.

use proc_macro2::{Group, Ident, Spacing, Span, TokenStream, TokenTree};

use super::matcher::{Binding, Bindings, repetition_end, unjoined};

/// A rule's template, with what the call has bound.
pub struct Template {
    tokens: TokenStream,
    bindings: Bindings,
    call: Span,
}

impl Template {
    pub(super) fn new(tokens: TokenStream, bindings: Bindings, call: Span) -> Self {
        Self { tokens, bindings, call }
    }

    /// As in Rust, a fault in a macro is reported at the line of its call.
    fn at_call(&self, mut token: TokenTree) -> TokenTree {
        token.set_span(token.span().located_at(self.call));
        token
    }

    /// The expansion. Each name that the template itself has goes through `own_name`.
    pub fn fill(&self, own_name: &dyn Fn(&Ident) -> Ident) -> TokenStream {
        self.fill_in(self.tokens.clone(), &mut Vec::new(), own_name)
    }

    /// What a name stands for in these trips of the repetitions around it, from the outermost inwards.
    fn binding(&self, name: &Ident, trips: &[usize]) -> Option<&Binding> {
        trips.iter().try_fold(self.bindings.get(&name.to_string())?, |binding, &trip| match binding {
            Binding::Repeated(each) => each.get(trip),
            one => Some(one),
        })
    }

    /// How often a repetition of these tokens runs. rustc checks that its names agree.
    fn trips(&self, tokens: TokenStream, outer: &[usize]) -> Option<usize> {
        let trees = Vec::from_iter(tokens);
        (0..trees.len()).find_map(|i| match &trees[i..] {
            [TokenTree::Group(group), ..] => self.trips(group.stream(), outer),
            [TokenTree::Punct(dollar), TokenTree::Ident(name), ..] if dollar.as_char() == '$' => {
                if let Binding::Repeated(each) = self.binding(name, outer)? {
                    Some(each.len())
                } else {
                    None
                }
            }
            _ => None,
        })
    }

    fn fill_in(
        &self,
        tokens: TokenStream,
        trips: &mut Vec<usize>,
        own_name: &dyn Fn(&Ident) -> Ident,
    ) -> TokenStream {
        let (trees, mut filled) = (Vec::from_iter(tokens), TokenStream::new());
        let (mut rest, mut is_after_dot) = (&trees[..], false);
        while let [first, after @ ..] = rest {
            rest = after;
            let is_dollar = matches!(first, TokenTree::Punct(it) if it.as_char() == '$');
            match (first, after) {
                (_, [TokenTree::Ident(name), after @ ..]) if is_dollar && name == "crate" => {
                    filled.extend([TokenTree::from(name.clone())]);
                    rest = after;
                }
                (_, [TokenTree::Ident(name), after @ ..])
                    if is_dollar && let Some(Binding::One(tokens)) = self.binding(name, trips) =>
                {
                    filled.extend(tokens.clone());
                    rest = after;
                }
                (_, [TokenTree::Group(group), after @ ..])
                    if is_dollar && let Some(count) = self.trips(group.stream(), trips) =>
                {
                    let separator;
                    (separator, _, rest) = repetition_end(after);
                    for trip in 0..count {
                        if trip > 0 {
                            filled.extend(unjoined(separator));
                        }
                        trips.push(trip);
                        filled.extend(self.fill_in(group.stream(), trips, own_name));
                        trips.pop();
                    }
                }
                (TokenTree::Group(group), _) => {
                    let mut inner =
                        Group::new(group.delimiter(), self.fill_in(group.stream(), trips, own_name));
                    inner.set_span(group.span());
                    filled.extend([self.at_call(inner.into())]);
                }
                // A name that may be a local's keeps its place, by which `Scopes` tells that it was written.
                (TokenTree::Ident(_), [TokenTree::Punct(mark), TokenTree::Group(_), ..])
                    if mark.as_char() == '!' =>
                {
                    filled.extend([self.at_call(first.clone())]);
                }
                (TokenTree::Punct(dot), [method @ TokenTree::Ident(_), after @ ..])
                    if dot.as_char() == '.' && !is_after_dot =>
                {
                    filled.extend([first, method].map(|token| self.at_call(token.clone())));
                    rest = after;
                }
                (TokenTree::Ident(name), _) => filled.extend([TokenTree::from(own_name(name))]),
                // What comes in place of a `$` must not join the mark before it, as in `-$x` or `<$t>`.
                (TokenTree::Punct(mark), [TokenTree::Punct(next), ..])
                    if next.as_char() == '$' && mark.as_char() != '\'' =>
                {
                    filled.extend(unjoined(&[self.at_call(first.clone())]));
                }
                _ => filled.extend([self.at_call(first.clone())]),
            }
            is_after_dot = matches!(first, TokenTree::Punct(it) if it.as_char() == '.' && it.spacing() == Spacing::Joint);
        }
        filled
    }
}
