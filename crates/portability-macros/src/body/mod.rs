//! Expands the body of a device function.
//!
//! One walk over the body gives its code in one of two forms, and its syntax tree as text:
//!
//! - The native form runs on the CPU, with operators, indexing and calls routed through the library.
//! - The shadow is the same code behind a call that never returns. It never runs, and rustc does
//!   not borrow-check it. It passes literals and calls through slots, whose inferred types are the
//!   facts that the tree refers to.
//!
//! `docs/internals/architecture.md` shows both for one small function.

mod call;
mod closure;
mod coercion;
mod control;
mod expr;
mod format;
mod known;
mod lifetime;
mod literal;
mod macros;
mod method;
mod operator;
mod own_macros;
mod pattern;
mod place;
mod scope;
mod slots;
mod source_text;
mod statement;
mod tree;
mod variant;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Block, FnArg, Lifetime, Signature, Type};

use crate::errors::Errors;
use crate::names::{context, hidden, private};
use crate::options::{DeviceOptions, Inlining};
use crate::sibling::{self, bare, mentions};
use known::Known;
use own_macros::OwnMacros;
use scope::Scopes;
use slots::Slots;
use tree::{Tree, node};

/// What a function is declared in.
#[derive(Clone, Default)]
pub struct Owner {
    pub kind: OwnerKind,
    /// Its own type parameters, and `Self` if that is one.
    type_parameters: Vec<String>,
    /// The name of its trait, and an expression for the functions that may hide the trait's.
    pub namesakes: Option<(String, TokenStream)>,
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
        Self { kind, type_parameters, namesakes: None }
    }
}

/// A function to expand.
pub struct Function<'a> {
    pub signature: &'a Signature,
    pub block: &'a Block,
    pub owner: &'a Owner,
    pub options: &'a DeviceOptions,
}

/// A function's body, for use inside a sibling.
pub struct Expansion {
    /// An expression that runs the body.
    pub native: TokenStream,
    /// An expression that gives the closure which describes the body.
    pub twin: TokenStream,
}

impl Expansion {
    /// For use outside a sibling, where each needs the library's traits in scope.
    pub fn apart(self) -> Self {
        let private = private();
        let [native, twin] = [self.native, self.twin].map(|code| quote!({ use #private::methods::*; #code }));
        Self { native, twin }
    }

    /// The body of a sibling. Only the type of the closure is kept, so no code is compiled to make it.
    pub fn into_call(self) -> TokenStream {
        let (Self { native, twin }, private, marker) = (self, private(), hidden("twin", 0));
        quote!({
            use #private::methods::*;
            let mut #marker = ::core::marker::PhantomData;
            if false {
                #marker = #private::type_of(#twin);
            }
            #private::Call { value: #native, twin: #marker }
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Native,
    Shadow,
}

/// An expression or a pattern: as code, and as a node of the tree.
#[derive(Default)]
struct Lowered {
    code: TokenStream,
    tree: Tree,
    known: Known,
}

impl Lowered {
    fn new(code: TokenStream, tree: Tree) -> Self {
        Self { code, tree, known: Known::Nothing }
    }

    fn known_as(self, known: Known) -> Self {
        Self { known, ..self }
    }
}

struct Walk<'a> {
    function: &'a Function<'a>,
    /// Whether the function is one of the library's.
    is_builtin: bool,
    form: Form,
    errors: Errors,
    scopes: Scopes,
    slots: Slots,
    own_macros: OwnMacros,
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
            // rustc prints an error once, however often it stands, and asks for no type of a body that is one.
            let native = shadow.errors.to_token_stream();
            errors.extend(shadow.errors);
            return Expansion { native: quote!({ #native }), twin: quote!(|| #private::never()) };
        }
        let (parameters, body) = Walk::new(self, Form::Native).function();
        let bindings = parameters.into_iter().enumerate().filter_map(|(position, pattern)| {
            let (pattern, name) = (pattern.code, sibling::parameter(position));
            matches!(self.signature.inputs[position], FnArg::Typed(_)).then(|| quote!(let #pattern = #name;))
        });
        let body = body.code;
        Expansion { native: quote!({ #(#bindings)* #body }), twin }
    }
}

fn split(parts: impl IntoIterator<Item = Lowered>) -> (Vec<TokenStream>, Vec<Tree>) {
    parts.into_iter().map(|part| (part.code, part.tree)).unzip()
}

impl<'a> Walk<'a> {
    fn new(function: &'a Function<'a>, form: Form) -> Self {
        let (errors, scopes, slots, probes, binding, homes) = Default::default();
        Self {
            function,
            is_builtin: function.options.is_builtin,
            form,
            errors,
            scopes,
            slots,
            own_macros: OwnMacros::new(&function.options.macros),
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
                self.irrefutable(&input.pat, Known::of(&input.ty))
            }
        });
        let parameters = parameters.collect();

        let output = sibling::output(signature);
        self.errors.check_type(&output);
        if matches!(bare(&output), Type::ImplTrait(it) if sibling::is_closure(&it.bounds)) {
            self.errors
                .add(&output, "a closure cannot leave the function that makes it: pass it down instead");
        }
        let exit = Lifetime::new("'__body", Span::mixed_site());
        let label = self.scopes.enter_function(Some(exit.clone()));
        let Lowered { code, tree, .. } = self.block(self.function.block);
        let result = hidden("result", 0);
        let stated = (!mentions(&output, "impl")).then(|| quote!(: #output));
        let code = quote!({ let #result #stated = #exit: { #code }; #result });
        (parameters, self.coerced(Lowered::new(code, node!(Labelled, label, tree)), &output))
    }

    fn twin(&mut self) -> TokenStream {
        let (private, context, signature) = (private(), context(), self.function.signature);
        let (parameters, body) = self.function();
        let (mut captures, mut declarations, mut trees) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (input, Lowered { code, tree, .. })) in
            signature.inputs.iter().zip(parameters).enumerate()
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
            let (fact, value) = self.stated(value);
            declarations.push(quote!(let #code = #value;));
            trees.push(node!(, tree, fact));
        }

        let (name, span) = (signature.ident.unraw().to_string(), signature.ident.span());
        let is_of_trait = matches!(self.function.owner.kind, OwnerKind::Trait(_));
        let inlining = match self.function.options.inlining {
            Some(Inlining::Always) => node!(Always),
            Some(Inlining::Never) => node!(Never),
            _ => node!(Open),
        };
        let (line, locals, Lowered { code, tree, .. }) = (self.line(span), self.scopes.locals(), body);
        let Tree(text) = node!(, name, line, self.is_builtin, is_of_trait, inlining, trees, locals, tree);
        let (file, lines) = (quote_spanned!(span=> ::core::file!()), self.slots.lines());
        let (slots, unpacked, facts) = (self.slots.declarations(), self.slots.unpacked(), self.slots.facts());
        let of_trait = self.function.owner.namesakes.as_ref().map(|(name, namesakes)| {
            quote!(#private::Lazy::Fact(|| #private::syntax::Fact::OfTrait { name: #name, namesakes: #namesakes }))
        });
        quote!({
            #(#captures)*
            move || {
                static __SOURCE: #private::syntax::Source = #private::syntax::Source::new(#file, &[#lines], #text);
                #slots
                if false {
                    #private::diverge();
                    let #context = #private::Outside;
                    #(#declarations)*
                    let _ = #code;
                }
                #unpacked
                #private::function(&__SOURCE, &[#facts #of_trait])
            }
        })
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
        Lowered::default()
    }
}
