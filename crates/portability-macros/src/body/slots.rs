//! The slots of a shadow, the facts that they give, and the table of lines.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::scope::context_of;
use super::tree::Line;
use super::{Form, Walk};
use crate::names::{hidden, private};

/// rustc keeps an open obligation for each slot until it has inferred its type, and goes through all of them at every
/// step. So in a long function, slots are declared in groups of about so many, just before their statements, and one
/// slot outside the shadow carries each group's types.
const GROUP_SIZE: usize = 24;

/// The method of a slot that gives its fact.
pub enum Question {
    /// An inherent one.
    Plain(&'static str),
    /// One that several traits have, of which method lookup picks the best that the type allows.
    Picked(&'static str),
    /// The callee is a user's. rustc lets a generic function occur 128 times in a chain of calls, so the function
    /// that leads to the callee's twin is not the library's, but one that each caller declares.
    Callee,
    Method,
    /// Whether an operator's trait is in scope, and implemented for a method's receiver. It holds the call that asks.
    ByName(TokenStream),
}

#[derive(Default)]
pub struct Slots {
    questions: Vec<(Question, Span)>,
    /// The slots that are in no group yet, in order.
    loose: Vec<usize>,
    /// Those that are declared outside the shadow, whatever the loose ones come to.
    outer: Vec<usize>,
    groups: Vec<Vec<usize>>,
    /// With the syntax context and the number of each, by which they are shared.
    lines: Vec<(Span, (String, usize))>,
}

fn names(slots: &[usize]) -> TokenStream {
    let names = slots.iter().map(|&fact| hidden("slot", fact));
    quote!(#(#names,)*)
}

impl Slots {
    /// How many slots are loose, as a block begins.
    pub fn mark(&self) -> usize {
        self.loose.len()
    }

    /// The declaration of those made since `mark`, if they are enough for a group.
    pub fn group(&mut self, mark: usize) -> Option<TokenStream> {
        (self.loose.len() >= mark + GROUP_SIZE).then(|| {
            let (group, carrier) = (self.loose.split_off(mark), hidden("group", self.groups.len()));
            let (names, slots) = (names(&group), group.iter().map(|_| quote!(__Slot)));
            let declaration = quote!(let (#names) = #carrier.note((#(#slots,)*)););
            self.groups.push(group);
            declaration
        })
    }

    /// The last slot is used ahead of its statement.
    pub fn declare_last_outside(&mut self) {
        self.outer.extend(self.loose.pop());
    }

    pub fn declarations(&self) -> TokenStream {
        let (private, names) = (private(), names(&[&self.outer[..], &self.loose].concat()));
        let carriers = (0..self.groups.len()).map(|group| hidden("group", group));
        let slots = (0..self.outer.len() + self.loose.len() + self.groups.len()).map(|_| quote!(__Slot));
        let calls = self.questions.iter().any(|(it, _)| matches!(it, Question::Callee | Question::Method));
        let describe = calls.then(|| {
            quote!(fn __describe<D: #private::Describes>() -> #private::Described<D> {
                #private::Described(#private::conjure::<D>()(), ::core::marker::PhantomData)
            })
        });
        quote!(#describe let (#names #(#carriers,)*) = (#(#slots,)*);)
    }

    /// Declares the slots of the groups again, after the shadow.
    pub fn unpacked(&self) -> TokenStream {
        let unpacked = self.groups.iter().enumerate().map(|(number, group)| {
            let (names, carrier) = (names(group), hidden("group", number));
            quote!(let (#names) = #carrier.slots();)
        });
        unpacked.collect()
    }

    pub fn facts(&self) -> TokenStream {
        let private = private();
        let facts = self.questions.iter().enumerate().map(|(fact, (question, span))| {
            let (slot, method) = (hidden("slot", fact), |name| Ident::new(name, *span));
            match question {
                Question::Plain(name) => {
                    let method = method(name);
                    quote!(#slot.#method(),)
                }
                Question::Picked(name) => {
                    let method = method(name);
                    quote!((&#slot).#method(),)
                }
                Question::Callee => quote!(#slot.callee_through(__describe),),
                Question::Method => quote!((&#slot).method(__describe),),
                Question::ByName(call) => quote!(#private::ByName(#slot).#call,),
            }
        });
        facts.collect()
    }

    pub fn lines(&self) -> TokenStream {
        self.lines.iter().map(|(span, _)| quote_spanned!(*span=> ::core::line!(),)).collect()
    }
}

/// Passes `code` through the method `probe` of the slot for this fact.
pub fn through_slot(fact: usize, probe: &str, code: &TokenStream) -> TokenStream {
    let span = code.clone().into_iter().next().map_or_else(Span::call_site, |first| first.span());
    let (slot, probe) = (hidden("slot", fact), Ident::new(probe, span));
    quote_spanned!(span=> (#slot).#probe(#code))
}

impl Walk<'_> {
    /// The line of `span`, counted as Rust's own panics count it.
    pub(super) fn line(&mut self, span: Span) -> Line {
        if self.form == Form::Native {
            return Line(0);
        }
        let (lines, key) = (&mut self.slots.lines, (context_of(span), span.unwrap().line()));
        if lines.last().is_none_or(|(_, last)| *last != key) {
            lines.push((span, key));
        }
        Line(lines.len() - 1)
    }

    /// A new slot. An error in its fact is reported at `span`.
    pub(super) fn slot(&mut self, question: Question, span: Span) -> usize {
        self.slots.loose.push(self.slots.questions.len());
        self.slots.questions.push((question, span));
        self.slots.questions.len() - 1
    }

    /// Passes `code` through a new slot's method `probe`, if this is the shadow.
    pub(super) fn probe(
        &mut self,
        question: Question,
        probe: &str,
        code: TokenStream,
    ) -> (usize, TokenStream) {
        if self.form == Form::Native {
            return (0, code);
        }
        let fact = self.slot(question, Span::call_site());
        (fact, through_slot(fact, probe, &code))
    }

    /// Records the type of an expression.
    pub(super) fn typed(&mut self, code: TokenStream) -> (usize, TokenStream) {
        self.probe(Question::Plain("ty"), "note", code)
    }

    /// The same where it may be one that has no description, as a closure's.
    pub(super) fn stated(&mut self, code: TokenStream) -> (usize, TokenStream) {
        self.probe(Question::Picked("stated_type"), "note", code)
    }

    /// Records what a call of a sibling resolves to, and gives the call's value.
    pub(super) fn resolved(
        &mut self,
        call: TokenStream,
        is_of_library: bool,
        span: Span,
    ) -> (usize, TokenStream) {
        if self.form == Form::Native {
            // A place inside the `Call` would keep alive all the borrows in its twin's type.
            return (0, quote_spanned!(span=> (#call.value,).0));
        }
        let is_of_library = is_of_library || self.is_builtin;
        self.probe(if is_of_library { Question::Plain("callee") } else { Question::Callee }, "call", call)
    }

    /// Records the value of an expression that rustc can evaluate without the function's locals.
    pub(super) fn constant(&mut self, code: impl ToTokens) -> (usize, TokenStream) {
        let code = code.into_token_stream();
        let code = if self.form == Form::Native { code } else { quote_spanned!(code.span()=> || #code) };
        self.probe(Question::Plain("data"), "constant", code)
    }
}
