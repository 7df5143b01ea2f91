//! The signature of a sibling: that of its function, with a context and a description added.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, FnArg, Generics, ReturnType, Signature, Token, Type, TypeImplTrait, TypeParamBound,
    WherePredicate, parse_quote,
};

use crate::names::{StdTrait, context, hidden, private};

pub fn mentions(tokens: impl ToTokens, name: &str) -> bool {
    tokens.into_token_stream().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// Whether `name` occurs as a type of its own, and not only in `name::Item`.
pub fn mentions_whole(tokens: impl ToTokens, name: &str) -> bool {
    let tokens: Vec<_> = tokens.into_token_stream().into_iter().collect();
    tokens.iter().enumerate().any(|(i, token)| match (token, tokens.get(i + 1)) {
        (TokenTree::Ident(_), Some(TokenTree::Punct(next))) if next.as_char() == ':' => false,
        (TokenTree::Ident(ident), _) => ident == name,
        (TokenTree::Group(group), _) => mentions_whole(group.stream(), name),
        _ => false,
    })
}

/// Looks through the invisible groups of `macro_rules!`, and through parentheses.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

/// Whether one of the bounds is a trait with one of these names.
pub fn has_bound<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>, traits: &[&str]) -> bool {
    bounds.into_iter().any(|bound| match bound {
        TypeParamBound::Trait(bound) => {
            bound.path.segments.last().is_some_and(|last| traits.iter().any(|it| last.ident == it))
        }
        _ => false,
    })
}

pub fn is_closure<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> bool {
    has_bound(bounds, &["Fn", "FnMut", "FnOnce"])
}

/// A trait of a user's has only sized types in a kernel, whatever `?Sized` allows on the host.
fn suits_slices(bound: &TypeParamBound) -> bool {
    let TypeParamBound::Trait(bound) = bound else { return true };
    let name = bound.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    use StdTrait::{Index, Ord, Other, PartialEq, PartialOrd, Passive};
    matches!(StdTrait::of(&name), Some(Index | Ord | Other | PartialEq | PartialOrd | Passive))
        || matches!(name.as_str(), "Sized" | "Pointee" | "Send" | "Sync" | "Borrow")
}

/// What has these bounds is not a value with a type that the compiler needs.
fn is_opaque<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound> + Clone) -> bool {
    let is_unsized = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(bound) if !matches!(bound.modifier, syn::TraitBoundModifier::None));
    is_closure(bounds.clone())
        || has_bound(
            bounds.clone(),
            &["Iterator", "IntoIterator", "DoubleEndedIterator", "ExactSizeIterator", "__Item"],
        )
        || (bounds.clone().into_iter().any(is_unsized) && bounds.into_iter().all(suits_slices))
}

/// `T: Reflect` for each type parameter that stands for values: one that occurs in `uses`, or
/// can be copied. A parameter that only selects an impl may be any type.
pub fn value_bounds(generics: &Generics, uses: &TokenStream) -> Vec<WherePredicate> {
    if generics.params.is_empty() {
        return Vec::new();
    }
    let private = private();
    let clauses = || generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let all_bounds = generics.type_params().flat_map(|parameter| &parameter.bounds);
    let uses = quote!(#uses #(#all_bounds)*);
    let bounded = generics.type_params().filter(|parameter| {
        let name = parameter.ident.to_string();
        let stated = clauses().filter_map(|predicate| match predicate {
            WherePredicate::Type(it) if it.bounded_ty.to_token_stream().to_string() == name => {
                Some(&it.bounds)
            }
            _ => None,
        });
        let bounds: Vec<_> = parameter.bounds.iter().chain(stated.flatten()).collect();
        !is_opaque(bounds.iter().copied())
            && (mentions_whole(&uses, &name) || has_bound(bounds, &["Copy", "Clone", "Default"]))
    });
    bounded.map(|parameter| &parameter.ident).map(|name| parse_quote!(#name: #private::Reflect)).collect()
}

/// `I::Item: Reflect` and `<T as Add>::Output: Reflect`, for each such type of a type parameter that `visit` reaches.
pub fn projection_bounds(generics: &Generics, visit: impl FnOnce(&mut Projections)) -> Vec<WherePredicate> {
    let (private, parameters) = (private(), generics.type_params().map(|it| it.ident.to_string()).collect());
    let mut projections = Projections { parameters, found: Vec::new() };
    if !projections.parameters.is_empty() {
        visit(&mut projections);
    }
    projections.found.iter().map(|ty| parse_quote!(#ty: #private::Reflect)).collect()
}

pub struct Projections {
    parameters: Vec<String>,
    found: Vec<syn::TypePath>,
}

impl Visit<'_> for Projections {
    fn visit_type_path(&mut self, ty: &syn::TypePath) {
        let root = match (&ty.qself, ty.path.segments.len()) {
            (Some(qself), _) => qself.ty.to_token_stream().to_string(),
            (None, 2) => ty.path.segments[0].ident.to_string(),
            _ => String::new(),
        };
        if self.parameters.contains(&root)
            && ty.path.segments.last().is_some_and(|it| it.ident == "Item" || it.ident == "Output")
        {
            self.found.push(ty.clone());
        }
        visit::visit_type_path(self, ty);
    }

    /// What a reference leads to may have no size.
    fn visit_type_reference(&mut self, _: &syn::TypeReference) {}
}

struct ReflectImplTrait;

impl VisitMut for ReflectImplTrait {
    fn visit_type_impl_trait_mut(&mut self, ty: &mut TypeImplTrait) {
        if !is_opaque(&ty.bounds) {
            let private = private();
            ty.bounds.push(parse_quote!(#private::Reflect));
        }
        visit_mut::visit_type_impl_trait_mut(self, ty);
    }

    fn visit_type_reference_mut(&mut self, ty: &mut syn::TypeReference) {
        visit_mut::visit_type_reference_mut(self, ty);
        if let Type::ImplTrait(inner) = &*ty.elem {
            ty.elem = parse_quote!((#inner));
        }
    }
}

/// What a function returns, as a type that can stand anywhere.
pub fn output(signature: &Signature) -> Type {
    let private = private();
    match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) if matches!(bare(ty), Type::Never(_)) => parse_quote!(#private::Never),
        ReturnType::Type(_, ty) => Type::clone(ty),
    }
}

/// The name that a sibling gives the parameter at this position.
pub fn parameter(position: usize) -> Ident {
    hidden("argument", position)
}

/// The sibling's signature, under the name `name`. The library states the bounds on items itself, since some of its
/// adapters take items that are iterators.
pub fn signature(original: &Signature, name: Ident, is_builtin: bool) -> Signature {
    let (private, context) = (private(), context());
    let mut inputs: Punctuated<FnArg, Token![,]> = original.inputs.clone();
    for (position, input) in inputs.iter_mut().enumerate() {
        if let FnArg::Typed(input) = input {
            let name = parameter(position);
            (input.attrs, input.pat) = (Vec::new(), parse_quote!(#name));
            ReflectImplTrait.visit_type_mut(&mut input.ty);
        }
    }
    let mut output = output(original);
    ReflectImplTrait.visit_type_mut(&mut output);
    let mut generics = original.generics.clone();
    let mut bounds = value_bounds(&generics, &quote!(#inputs #output));
    if !is_builtin {
        bounds.extend(projection_bounds(&generics, |it| it.visit_signature(original)));
    }
    generics.make_where_clause().predicates.extend(bounds);
    inputs.push(parse_quote!(#context: impl #private::Context));
    let output = parse_quote!(-> #private::Call<impl #private::Describes, #output>);
    Signature { constness: None, abi: None, ident: name, generics, inputs, output, ..original.clone() }
}

/// A method that forwards to the sibling of `original`, under another name.
///
/// Rust prefers `f32`'s own `sqrt` to that of a user's trait, but both siblings come from traits.
/// With `yields`, a `self` receiver becomes `&self`, which method lookup tries later.
pub fn forwarder(
    original: &Signature,
    sibling: &Signature,
    name: Ident,
    yields: bool,
) -> (Signature, TokenStream) {
    let (private, context, target) = (private(), context(), &sibling.ident);
    let mut signature = Signature { ident: name, ..sibling.clone() };
    let arguments = original.inputs.iter().enumerate().map(|(position, input)| match input {
        FnArg::Receiver(receiver) if yields && receiver.reference.is_none() => {
            let this = receiver.self_token;
            signature.inputs[0] = parse_quote!(&#this);
            quote!(#private::read(#this, false))
        }
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(_) => parameter(position).to_token_stream(),
    });
    let arguments: Vec<_> = arguments.collect();
    let generics = original.generics.params.iter().filter_map(|parameter| match parameter {
        syn::GenericParam::Type(parameter) => Some(&parameter.ident),
        syn::GenericParam::Const(parameter) => Some(&parameter.ident),
        syn::GenericParam::Lifetime(_) => None,
    });
    (signature, quote!(#target::<#(#generics),*>(#(#arguments,)* #context)))
}

/// The lints that an item allows, which the code that is made from it allows too.
pub fn allowances(attributes: &[Attribute]) -> TokenStream {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let lints =
        lists.filter(|it| it.path.is_ident("allow") || it.path.is_ident("expect")).map(|it| &it.tokens);
    quote!(#(#[allow(#lints)])*)
}
