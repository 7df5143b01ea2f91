//! The parameters of a kernel.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, GenericArgument, Pat, PathArguments, Type};

use crate::errors::Errors;
use crate::names::{self, hidden, private_at};
use crate::sibling::{self, bare, mentions};

/// How one parameter gets from the host to the kernel.
pub struct Parameter {
    pub name: Ident,
    /// Its type in `launch`.
    pub host_type: TokenStream,
    /// Makes an `Argument` of it.
    pub pack: TokenStream,
    /// Takes it from the `Threads` of a launch on the CPU.
    pub unpack: TokenStream,
    pub marker: Option<Marker>,
}

impl Parameter {
    /// One whose type is wrong. `launch` takes what the caller is likely to pass, so that one mistake
    /// gives one error.
    fn refused(name: Ident, ty: &Type) -> Self {
        let isokern = names::isokern(ty.span());
        // A `&mut Buffer` coerces to this too.
        let host_type = element_of(ty)
            .map_or(quote!(impl ::core::marker::Sized), |it| quote!(&#isokern::DeviceSlice<#it>));
        Self { name, host_type, pack: quote!(), unpack: quote!(), marker: None }
    }
}

/// The element of a type that was probably meant for a buffer.
fn element_of(ty: &Type) -> Option<&Type> {
    let element = match bare(ty) {
        Type::Reference(reference) => return element_of(&reference.elem),
        Type::Slice(slice) => &slice.elem,
        Type::Ptr(pointer) => &pointer.elem,
        _ => wrapped(ty, &["Global", "View", "Vec"])?,
    };
    Some(wrapped(element, &["Atomic"]).unwrap_or(element))
}

/// The `T` of `name<T>`.
fn wrapped<'a>(ty: &'a Type, names: &[&str]) -> Option<&'a Type> {
    let Type::Path(path) = bare(ty) else { return None };
    let last = path.path.segments.last().filter(|last| names.iter().any(|it| last.ident == it))?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    Specialize,
    Shared,
}

fn take_marker(attributes: &mut Vec<Attribute>) -> Option<Marker> {
    let marker = |attribute: &Attribute| match attribute.path().get_ident()?.to_string().as_str() {
        "specialize" => Some(Marker::Specialize),
        "shared" => Some(Marker::Shared),
        _ => None,
    };
    let position = attributes.iter().position(|attribute| marker(attribute).is_some())?;
    marker(&attributes.remove(position))
}

/// Takes the parameter's marker off it.
pub fn parameter(position: usize, input: &mut FnArg, errors: &mut Errors) -> Option<Parameter> {
    let FnArg::Typed(input) = input else {
        errors.add(input, "a kernel is a free function: pass the struct as a parameter");
        return None;
    };
    let marker = take_marker(&mut input.attrs);
    let (span, ty) = (input.ty.span(), &*input.ty);
    let (isokern, private, threads) = (names::isokern(span), private_at(span), hidden("threads", 0));
    let name =
        if let Pat::Ident(name) = &*input.pat { name.ident.clone() } else { sibling::parameter(position) };
    let buffer = |element: &Type, mutability: TokenStream| quote_spanned!(span=> &#mutability #isokern::DeviceSlice<#element>);
    let mut in_type = Errors::default();
    in_type.check_type(ty);
    let (host_type, pack, unpack) = match bare(ty) {
        // The body's expansion reports these.
        _ if !in_type.is_empty() => return Some(Parameter::refused(name, ty)),
        _ if mentions(ty, "impl") => {
            errors.add(ty, "a kernel's parameter cannot be `impl Trait`: use a type parameter");
            return Some(Parameter::refused(name, ty));
        }
        Type::Reference(reference) => {
            match (bare(&reference.elem), wrapped(&reference.elem, &["Global", "View"]), reference.mutability)
            {
                (_, Some(element), Some(_)) => {
                    (buffer(element, quote!(mut)), quote!(write(#name)), quote!(global))
                }
                (Type::Slice(slice), _, None) => match wrapped(&slice.elem, &["Atomic"]) {
                    Some(element) => (buffer(element, quote!(mut)), quote!(write(#name)), quote!(slice)),
                    None => (buffer(&slice.elem, quote!()), quote!(read(#name)), quote!(slice)),
                },
                (value, None, None) => (quote!(&#value), quote!(value(#name)), quote!(reference)),
                _ => {
                    errors
                        .add(ty, "a kernel takes `&[T]` to read a buffer, and `&mut Global<T>` to write one");
                    return Some(Parameter::refused(name, ty));
                }
            }
        }
        _ => (ty.to_token_stream(), quote!(value(&#name)), quote!(value)),
    };
    if marker != Some(Marker::Shared) {
        let pack = quote_spanned!(span=> #private::Argument::#pack);
        return Some(Parameter {
            name,
            host_type,
            pack,
            unpack: quote!(#threads.#unpack(#position)),
            marker,
        });
    }
    if !pack.to_string().starts_with("write") {
        errors.add(ty, "a `#[shared]` parameter is a `&mut View<T>` or a `&[Atomic<T>]`");
    }
    let (pack, memory) = (quote!(#private::Argument::value(&#name)), hidden("shared", position));
    Some(Parameter { name, host_type: quote!(usize), pack, unpack: quote!(#memory.#unpack()), marker })
}
