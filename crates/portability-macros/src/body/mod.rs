//! Expands the body of a device function.
//!
//! One walk over the body gives its code in one of two forms, and its syntax tree as data:
//!
//! - The native form runs on the CPU, with operators, indexing and calls routed through the library.
//! - The shadow is the same code behind a call that never returns. It never runs, and rustc does
//!   not borrow-check it. It passes literals and calls through slots, whose inferred types are the
//!   facts that the tree refers to.

mod call;
mod closure;
mod coercion;
mod control;
mod expr;
mod format;
mod lifetime;
mod literal;
mod macros;
mod operator;
mod pattern;
mod place;
mod scope;
mod statement;
mod text;
mod variant;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Block, FnArg, Lifetime, Signature, Type};

use crate::errors::Errors;
use crate::names::{context, hidden, private};
use crate::namesakes;
use crate::sibling::{self, bare, mentions};
use scope::Scopes;

/// What a function is declared in.
#[derive(Clone, Default)]
pub struct Owner {
    pub kind: OwnerKind,
    /// Its own type parameters, and `Self` if that is one.
    type_parameters: Vec<String>,
    /// The user's `#[device]` trait that it declares or implements.
    pub device_trait: Option<syn::Path>,
}

#[derive(Clone, Default)]
pub enum OwnerKind {
    #[default]
    Module,
    Inherent,
    /// A trait, or an impl of one for the type of this name.
    Trait(String),
}

impl Owner {
    /// An impl for `self_type`, or else a trait.
    pub fn new(kind: OwnerKind, generics: &syn::Generics, self_type: Option<&Type>) -> Self {
        let mut type_parameters = Vec::from_iter(generics.type_params().map(|it| it.ident.to_string()));
        if self_type.is_none_or(|it| type_parameters.contains(&it.to_token_stream().to_string())) {
            type_parameters.push("Self".into());
        }
        Self { kind, type_parameters, device_trait: None }
    }
}

/// A function to expand.
pub struct Function<'a> {
    pub signature: &'a Signature,
    pub block: &'a Block,
    pub owner: &'a Owner,
    pub is_builtin: bool,
}

/// A function's body, for use inside a sibling.
pub struct Expansion {
    /// An expression that runs the body.
    pub native: TokenStream,
    /// An expression that gives the closure which describes the body.
    pub twin: TokenStream,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Native,
    Shadow,
}

/// An expression or a pattern: as code, and as a node of the tree.
struct Lowered {
    code: TokenStream,
    tree: TokenStream,
}

struct Walk<'a> {
    function: &'a Function<'a>,
    form: Form,
    errors: Errors,
    scopes: Scopes,
    /// For each slot, the method that turns it into a fact.
    facts: Vec<&'static str>,
    /// Statements for the start of the shadow's current block.
    probes: Vec<TokenStream>,
    temporaries: usize,
    /// The name that the current `let` binds.
    binding: String,
    /// How many `break`s and `return`s so far may carry a reference.
    reference_jumps: usize,
    /// The temporaries of the current `let` that outlive it, and where each is kept.
    homes: Vec<(*const syn::Expr, syn::Ident)>,
}

impl Function<'_> {
    /// If anything is wrong, the expansion is a stub, so that one mistake gives one error.
    pub fn expand(&self, errors: &mut Errors) -> Expansion {
        let private = private();
        let mut shadow = Walk::new(self, Form::Shadow);
        let twin = shadow.twin();
        if !shadow.errors.is_empty() {
            errors.extend(shadow.errors);
            return Expansion { native: quote!(#private::never()), twin: quote!(|| #private::never()) };
        }
        let (parameters, body) = Walk::new(self, Form::Native).function();
        let bindings = parameters.into_iter().enumerate().filter_map(|(position, pattern)| {
            let (pattern, name) = (pattern.code, sibling::parameter(position));
            matches!(self.signature.inputs[position], FnArg::Typed(_)).then(|| quote!(let #pattern = #name;))
        });
        let body = body.code;
        Expansion { native: quote!({ use #private::methods::*; #(#bindings)* #body }), twin }
    }
}

/// The line of `span`, counted as Rust's own panics count it.
fn line(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::line!())
}

/// Passes `code` through the method `probe` of the slot for this fact.
fn through_slot(fact: usize, probe: &str, code: &TokenStream) -> TokenStream {
    let (slot, probe) = (hidden("slot", fact), syn::Ident::new(probe, code.span()));
    let slot = quote_spanned!(code.span()=> (#slot));
    quote_spanned!(code.span()=> #slot.#probe(#code))
}

fn optional(tokens: Option<impl ToTokens>) -> TokenStream {
    tokens.map_or_else(
        || quote!(::core::option::Option::None),
        |tokens| quote!(::core::option::Option::Some(#tokens)),
    )
}

fn split(parts: impl IntoIterator<Item = Lowered>) -> (Vec<TokenStream>, Vec<TokenStream>) {
    parts.into_iter().map(|part| (part.code, part.tree)).unzip()
}

impl<'a> Walk<'a> {
    fn new(function: &'a Function<'a>, form: Form) -> Self {
        let (errors, scopes, facts, probes, binding, homes) = Default::default();
        Self {
            function,
            form,
            errors,
            scopes,
            facts,
            probes,
            temporaries: 0,
            binding,
            reference_jumps: 0,
            homes,
        }
    }

    /// The parameters' patterns, and the body.
    fn function(&mut self) -> (Vec<Lowered>, Lowered) {
        let signature = self.function.signature;
        if signature.asyncness.is_some() {
            self.errors.add(signature.asyncness, "a kernel cannot be `async`");
        }
        let parameters = signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(receiver) => self.receiver(receiver),
            FnArg::Typed(input) => {
                self.errors.check_type(&input.ty);
                self.irrefutable(&input.pat)
            }
        });
        let parameters = parameters.collect();

        let output = sibling::output(signature);
        self.errors.check_type(&output);
        if matches!(bare(&output), Type::ImplTrait(it) if sibling::has_bound(&it.bounds, "Fn FnMut FnOnce")) {
            self.errors
                .add(&output, "a closure cannot leave the function that makes it: pass it down instead");
        }
        let exit = Lifetime::new("'__body", Span::mixed_site());
        let label = self.scopes.enter_function(Some(exit.clone()));
        let Lowered { code, tree } = self.block(self.function.block);
        let result = hidden("result", 0);
        let stated = (!mentions(&output, "impl")).then(|| quote!(: #output));
        let code = quote!({ let #result #stated = #exit: { #code }; #result });
        (
            parameters,
            self.coerced(Lowered { code, tree: quote!(__tree::Expr::Labelled(#label, &#tree)) }, &output),
        )
    }

    fn twin(&mut self) -> TokenStream {
        let (private, context, signature) = (private(), context(), self.function.signature);
        let (parameters, body) = self.function();
        let (mut captures, mut declarations, mut trees) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (input, Lowered { code, tree })) in signature.inputs.iter().zip(parameters).enumerate()
        {
            let ty = match input {
                FnArg::Receiver(receiver) => &receiver.ty,
                FnArg::Typed(input) => &input.ty,
            };
            // An `impl Trait` cannot be named, so its type is taken from the argument.
            let value = if mentions(ty, "impl") {
                let (capture, name) = (hidden("type", position), sibling::parameter(position));
                captures.push(quote!(let #capture = #private::Slot::of(&#name);));
                quote!(#capture.value())
            } else {
                quote!(#private::never::<#ty>())
            };
            let (fact, value) = self.probe("stated_type", "note", value);
            declarations.push(quote!(let #code = #value;));
            trees.push(quote!((#tree, #fact)));
        }

        let slots: Vec<_> = (0..self.facts.len()).map(|fact| hidden("slot", fact)).collect();
        let methods = self.facts.iter().map(|method| syn::Ident::new(method, Span::call_site()));
        let (name, span) = (signature.ident.unraw().to_string(), signature.ident.span());
        let (file, line) = (quote_spanned!(span=> ::core::file!()), line(span));
        let (is_builtin, locals, Lowered { code, tree }) =
            (self.function.is_builtin, self.scopes.locals(), body);
        let is_of_trait = matches!(self.function.owner.kind, OwnerKind::Trait(_));
        let of_trait = self.function.owner.device_trait.as_ref().map(namesakes::fact);
        quote!({
            #(#captures)*
            move || {
                use #private::{methods::*, syntax as __tree};
                static __FUNCTION: __tree::Function = __tree::Function {
                    name: #name,
                    file: #file,
                    line: #line,
                    is_builtin: #is_builtin,
                    is_of_trait: #is_of_trait,
                    parameters: &[#(#trees),*],
                    locals: #locals,
                    body: #tree,
                };
                #(let #slots = #private::Slot::new();)*
                if false {
                    #private::diverge();
                    let #context = #private::Outside;
                    #(#declarations)*
                    let _ = #code;
                }
                __tree::Twin::Function(&__FUNCTION, [#((&#slots).#methods(),)* #of_trait].into())
            }
        })
    }

    /// Passes `code` through a new slot's method `probe`, if this is the shadow.
    fn probe(&mut self, fact: &'static str, probe: &str, code: TokenStream) -> (usize, TokenStream) {
        self.facts.push(fact);
        let id = self.facts.len() - 1;
        if self.form == Form::Native {
            return (id, code);
        }
        (id, through_slot(id, probe, &code))
    }

    /// Records the type of an expression.
    fn typed(&mut self, code: TokenStream) -> (usize, TokenStream) {
        self.probe("ty", "note", code)
    }

    /// Records what a call of a sibling resolves to, and gives the call's value.
    fn resolved(&mut self, call: TokenStream) -> (usize, TokenStream) {
        let span = call.span();
        let (fact, code) = self.probe("callee", "call", call);
        (fact, if self.form == Form::Native { quote_spanned!(span=> #code.value()) } else { code })
    }

    /// Records the value of an expression that rustc can evaluate without the function's locals.
    fn constant(&mut self, code: impl ToTokens) -> (usize, TokenStream) {
        let code =
            if self.form == Form::Native { quote!(#code) } else { quote_spanned!(code.span()=> || #code) };
        self.probe("data", "constant", code)
    }

    fn temporary(&mut self) -> syn::Ident {
        self.temporaries += 1;
        hidden("value", self.temporaries)
    }

    /// A temporary whose type errors point at the user's code, and not at the attribute.
    fn temporary_at(&mut self, span: Span) -> syn::Ident {
        let mut name = self.temporary();
        name.set_span(span);
        name
    }

    fn reject(&mut self, at: impl ToTokens, message: &str) -> Lowered {
        self.errors.add(at, message);
        Lowered { code: TokenStream::new(), tree: TokenStream::new() }
    }
}
