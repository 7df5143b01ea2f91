//! `#[device] trait`

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{FnArg, ItemTrait, Signature, TraitItem, parse_quote};

use super::function::{Parts, Sibling};
use crate::body::{Owner, OwnerKind};
use crate::errors::Errors;
use crate::names::{self, private};
use crate::namesakes;
use crate::options::DeviceOptions;
use crate::sibling::{self, allowances, has_bound, mentions_whole};

/// An item that only `#[device]` adds to an impl. Without it, a kernel would run a default
/// method that the impl overrides.
pub fn marker() -> TokenStream {
    quote!(fn put_the_device_attribute_on_this_impl() where Self: ::core::marker::Sized)
}

/// Whether the trait passes values of `Self` around, and so could never be `dyn`.
fn is_for_values(declaration: &ItemTrait) -> bool {
    let passes_self = |signature: &Signature| {
        let types = signature.inputs.iter().filter(|input| matches!(input, FnArg::Typed(_)));
        let output = &signature.output;
        mentions_whole(quote!(#(#types)* #output), "Self")
    };
    has_bound(&declaration.supertraits, &["Copy"])
        || declaration.items.iter().any(|item| match item {
            TraitItem::Fn(method) => passes_self(&method.sig),
            TraitItem::Const(constant) => constant.ty.to_token_stream().to_string() == "Self",
            _ => false,
        })
}

pub fn expand(mut declaration: ItemTrait, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    let (private, quiet, name) = (private(), names::quiet(), declaration.ident.clone());
    if is_for_values(&declaration) {
        declaration.colon_token.get_or_insert_default();
        declaration.supertraits.push(parse_quote!(#private::Reflect));
    }
    let generics = declaration.generics.clone();
    let (_, arguments, _) = generics.split_for_impl();
    let marker = marker();
    let mut added = vec![quote!(#[doc(hidden)] #marker;)];
    let mut owner = Owner::new(OwnerKind::Trait(String::new()), &generics, None);
    let mut list_of_names = None;
    if !options.is_builtin {
        owner.namesakes = Some(namesakes::of_trait(&parse_quote!(#name #arguments)));
        added.push(namesakes::declared());
        list_of_names = namesakes::list_of_names(&declaration);
    }
    for item in &mut declaration.items {
        let method = match item {
            TraitItem::Type(associated) => {
                associated.colon_token.get_or_insert_default();
                associated.bounds.push(parse_quote!(#private::Reflect));
                continue;
            }
            TraitItem::Fn(method) => method,
            _ => continue,
        };
        let mut signature =
            sibling::signature(&method.sig, names::sibling(&method.sig.ident), options.is_builtin);
        let own_bound = if method.sig.receiver().is_some() {
            quote!(#private::Reflect)
        } else {
            quote!(::core::marker::Sized)
        };
        let bounds = sibling::value_bounds(&generics, &method.sig.to_token_stream());
        let clause = &mut signature.generics.make_where_clause().predicates;
        clause.extend(bounds.into_iter().chain([parse_quote!(Self: ::core::marker::Sized + #own_bound)]));

        let hidden = (allowances(&method.attrs), quote!(#[doc(hidden)] #quiet));
        let hidden = hidden.0.into_iter().chain(hidden.1).collect::<TokenStream>();
        added.push(match &method.default {
            Some(block) => {
                let mut parts = Parts { attributes: &mut method.attrs, signature: &method.sig, block };
                let Sibling { attributes, body, .. } = parts.sibling(&owner, options, errors);
                quote!(#attributes #signature #body)
            }
            None => quote!(#hidden #signature;),
        });
        if method.sig.receiver().is_some() && names::has_method_sibling(&method.sig.ident) {
            let (alias, yields) =
                (names::method_sibling(&method.sig.ident), names::is_number_method(&method.sig.ident));
            let (signature, call) = sibling::forwarder(&method.sig, &signature, alias, yields);
            added.push(quote!(#hidden #[inline(always)] #signature { <Self as #name #arguments>::#call }));
        }
    }
    declaration.items.extend(added.into_iter().map(TraitItem::Verbatim));
    quote!(#declaration #list_of_names)
}
