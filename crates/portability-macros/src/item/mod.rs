//! Expands each kind of item that a qualifier can stand on.

mod declaration;
mod function;
mod implementation;
mod kernel;
mod overload;
mod reflect;
mod types;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Item, ItemFn};

use crate::errors::Errors;
use crate::names;
use crate::options::{DeviceOptions, KernelOptions};

fn with_errors(expand: impl FnOnce(&mut Errors) -> Option<TokenStream>) -> TokenStream {
    names::find_crate();
    let mut errors = Errors::default();
    let expansion = expand(&mut errors);
    quote!(#errors #expansion)
}

pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    with_errors(|errors| {
        let options = errors.keep(KernelOptions::parse(options)).unwrap_or_default();
        let function = syn::parse2::<ItemFn>(item)
            .map_err(|error| syn::Error::new(error.span(), "`#[kernel]` goes on a function"));
        Some(kernel::expand(&errors.keep(function)?, &options, errors))
    })
}

pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    with_errors(|errors| {
        let options = errors.keep(DeviceOptions::parse(options)).unwrap_or_default();
        Some(match errors.keep(syn::parse2(item))? {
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

pub fn device_type(item: TokenStream) -> TokenStream {
    with_errors(|errors| Some(types::stored(&errors.keep(syn::parse2::<DeriveInput>(item))?, errors)))
}
