//! Expands each kind of item that a qualifier can stand on.

mod buffers;
mod columns;
mod declaration;
mod function;
mod implementation;
mod kernel;
mod module;
mod overload;
mod parameter;
mod reflect;
mod stored_enum;
mod test;
mod types;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{DeriveInput, Item};

use crate::errors::Errors;
use crate::grouping::{self, KeepGrouping};
use crate::options::{DeviceOptions, KernelOptions};
use crate::{configure, fragments, names, unroll};

fn parse(item: TokenStream) -> syn::Result<Item> {
    let mut item = syn::parse2(fragments::write_out(item))?;
    KeepGrouping.visit_item_mut(&mut item);
    Ok(item)
}

/// Expands `#[qualifier(options)] item`, once the conditions inside the item are settled.
fn qualified(
    qualifier: &str,
    options: &TokenStream,
    item: TokenStream,
    expand: impl FnOnce(Item, &mut Errors) -> TokenStream,
) -> TokenStream {
    with_errors(|errors| {
        let (isokern, qualifier) =
            (names::isokern(Span::call_site()), Ident::new(qualifier, Span::call_site()));
        configure::fork(&quote!(#[#isokern::#qualifier(#options)]), &item).or_else(|| {
            let text = item.to_string();
            let mut item = errors.keep(parse(item))?;
            if text.contains("cfg") {
                errors.keep(configure::prune(&mut item));
            }
            let expansion = expand(item, errors);
            Some(if text.contains("unroll") { unroll::strip(expansion, errors) } else { expansion })
        })
    })
}

fn with_errors(expand: impl FnOnce(&mut Errors) -> Option<TokenStream>) -> TokenStream {
    names::find_crate();
    let mut errors = Errors::default();
    let expansion = expand(&mut errors);
    quote!(#errors #expansion)
}

pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let options = grouping::keep_in_tokens(options);
    qualified("kernel", &options, item, |item, errors| {
        let options = errors.keep(KernelOptions::parse(options.clone())).unwrap_or_default();
        match item {
            Item::Fn(function) => kernel::expand(&function, &options, errors),
            other => {
                errors.add(&other, "`#[kernel]` goes on a function");
                quote!(#other)
            }
        }
    })
}

pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    if item.clone().into_iter().any(|token| matches!(token, TokenTree::Ident(word) if word == "mod")) {
        return with_errors(|errors| Some(unroll::strip(module::expand(&options, item, errors)?, errors)));
    }
    qualified("device", &options, item, |item, errors| {
        let options = errors.keep(DeviceOptions::parse(options.clone())).unwrap_or_default();
        if let Some(host) = options.host.as_ref().filter(|_| !matches!(item, Item::Struct(_))) {
            errors.add(host, "`host` goes on a struct of buffers");
        }
        match item {
            Item::Fn(it) if it.sig.receiver().is_some() => {
                errors.add(&it.sig, "put `#[device]` on the `impl` or the trait that holds this method; a macro has to produce the whole of that");
                quote!(#it)
            }
            Item::Fn(it) => function::expand(it, &options, errors),
            Item::Impl(it) => implementation::expand(it, &options, errors),
            Item::Trait(it) => declaration::expand(it, &options, errors),
            Item::Struct(it) => {
                let as_parameter = buffers::expand(&it, &options, errors);
                let local = types::local(it.into(), &options, errors);
                quote!(#local #as_parameter)
            }
            Item::Enum(it) => types::local(it.into(), &DeviceOptions::default(), errors),
            other => {
                errors.add(
                    &other,
                    "`#[device]` goes on a function, an `impl`, a trait, a struct, an enum or a module",
                );
                quote!(#other)
            }
        }
    })
}

pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    with_errors(|errors| {
        if !options.is_empty() {
            errors.add(options, "`#[isokern::test]` takes no options");
        }
        match errors.keep(parse(item))? {
            Item::Fn(function) => Some(test::expand(function, errors)),
            other => {
                errors.add(&other, "`#[isokern::test]` goes on a function");
                None
            }
        }
    })
}

pub fn device_type(item: TokenStream) -> TokenStream {
    with_errors(|errors| {
        let mut input = errors.keep(syn::parse2::<DeriveInput>(item))?;
        KeepGrouping.visit_derive_input_mut(&mut input);
        Some(types::stored(&input, errors))
    })
}

pub fn columns(item: TokenStream) -> TokenStream {
    with_errors(|errors| {
        let mut input = errors.keep(syn::parse2::<DeriveInput>(item))?;
        KeepGrouping.visit_derive_input_mut(&mut input);
        columns::expand(&input, errors)
    })
}
