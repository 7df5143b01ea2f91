//! Expands each kind of item that a qualifier can stand on.

mod declaration;
mod function;
mod implementation;
mod kernel;
mod overload;
mod parameter;
mod reflect;
mod test;
mod types;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{DeriveInput, Item};

use crate::errors::Errors;
use crate::grouping::{self, KeepGrouping};
use crate::names;
use crate::options::{DeviceOptions, KernelOptions};

fn parse(item: TokenStream) -> syn::Result<Item> {
    let mut item = syn::parse2(item)?;
    KeepGrouping.visit_item_mut(&mut item);
    Ok(item)
}

fn with_errors(expand: impl FnOnce(&mut Errors) -> Option<TokenStream>) -> TokenStream {
    names::find_crate();
    let mut errors = Errors::default();
    let expansion = expand(&mut errors);
    quote!(#errors #expansion)
}

pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    with_errors(|errors| {
        let options =
            errors.keep(KernelOptions::parse(grouping::keep_in_tokens(options))).unwrap_or_default();
        match errors.keep(parse(item))? {
            Item::Fn(function) => Some(kernel::expand(&function, &options, errors)),
            other => {
                errors.add(&other, "`#[kernel]` goes on a function");
                Some(quote!(#other))
            }
        }
    })
}

pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    with_errors(|errors| {
        let options = errors.keep(DeviceOptions::parse(options)).unwrap_or_default();
        Some(match errors.keep(parse(item))? {
            Item::Fn(it) if it.sig.receiver().is_some() => {
                errors.add(&it.sig, "put `#[device]` on the `impl` or the trait that holds this method");
                quote!(#it)
            }
            Item::Fn(it) => function::expand(it, &options, errors),
            Item::Impl(it) => implementation::expand(it, &options, errors),
            Item::Trait(it) => declaration::expand(it, &options, errors),
            Item::Struct(it) => types::local(it.into(), errors),
            Item::Enum(it) => types::local(it.into(), errors),
            other => {
                errors.add(&other, "`#[device]` goes on a function, an `impl`, a trait, a struct or an enum");
                quote!(#other)
            }
        })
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
