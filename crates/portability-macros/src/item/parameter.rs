//! The parameters of a kernel.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, GenericArgument, Pat, PathArguments, Type};

use super::buffers::{self, borrows, made_static};
use crate::errors::Errors;
use crate::names::{self, hidden, private_at};
use crate::sibling::{self, bare, mentions};

/// How one parameter gets from the host to the kernel.
pub struct Parameter {
    pub name: Ident,
    /// Its type in `launch`.
    pub host_type: TokenStream,
    pub pack: Pack,
    /// Takes it from the `Threads` of a launch on the CPU.
    pub unpack: TokenStream,
    /// A statement that makes what `unpack` borrows from, if anything.
    pub prepare: TokenStream,
    /// The `&` or `&mut` by which the kernel takes a struct of buffers, if any.
    pub borrow: TokenStream,
    pub marker: Option<Marker>,
}

pub enum Pack {
    /// Makes an `Erased` of it.
    One(TokenStream),
    /// Adds the fields of a struct of buffers to the launch's `Arguments`.
    Fields(TokenStream),
}

impl Parameter {
    fn new(name: Ident, host_type: TokenStream, pack: Pack, unpack: TokenStream) -> Self {
        Self { name, host_type, pack, unpack, prepare: quote!(), borrow: quote!(), marker: None }
    }

    /// A struct of buffers, or a reference to one.
    fn of_struct(position: usize, name: Ident, ty: &Type) -> Option<Self> {
        let (borrow, whole) = match bare(ty) {
            Type::Reference(syn::TypeReference { mutability, elem, .. }) => {
                (quote!(&#mutability), bare(elem))
            }
            whole => (quote!(), whole),
        };
        if !matches!(whole, Type::Path(_)) || !borrows(whole) || wrapped(whole, &["Global", "View"]).is_some()
        {
            return None;
        }
        let (span, whole) = (ty.span(), made_static(whole));
        let (private, (mode, check)) = (private_at(span), buffers::mode(&whole));
        let (threads, list, unpacked) =
            (hidden("threads", 0), hidden("list", 0), hidden("unpacked", position));
        let host_type = quote_spanned!(span=> <#mode as #private::Mode>::Lent<'_, #whole>);
        let pack = quote_spanned!(span=> #check #private::Argument::<#whole>::lend(&*#name, &mut #list););
        let prepare = quote_spanned!(span=> let #unpacked = #threads.unpack::<#whole>(#position););
        Some(Self { prepare, borrow, ..Self::new(name, host_type, Pack::Fields(pack), quote!(&#unpacked)) })
    }

    /// One whose type is wrong. `launch` takes what the caller is likely to pass, so that one mistake
    /// gives one error.
    fn refused(name: Ident, ty: &Type) -> Self {
        let isokern = names::isokern(ty.span());
        // A `&mut Buffer` coerces to this too.
        let host_type = element_of(ty)
            .map_or(quote!(impl ::core::marker::Sized), |it| quote!(&#isokern::DeviceSlice<#it>));
        Self::new(name, host_type, Pack::One(quote!()), quote!())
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
pub fn wrapped<'a>(ty: &'a Type, names: &[&str]) -> Option<&'a Type> {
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
        _ if let Some(parameter) = Parameter::of_struct(position, name.clone(), ty) => {
            if marker.is_some() {
                errors.add(ty, "a struct of buffers cannot have `#[shared]` or `#[specialize]`");
            }
            return Some(parameter);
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
                (Type::Path(_), None, Some(_)) if element_of(ty).is_none() => {
                    errors.add(ty, "a kernel writes only buffers: take a `&mut Global<T>`, or a struct of buffers with its lifetime, as in `&mut Event<'_>`");
                    return Some(Parameter::refused(name, ty));
                }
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
        let pack = Pack::One(quote_spanned!(span=> #private::Erased::#pack));
        let unpack = quote!(#threads.#unpack(#position));
        return Some(Parameter { marker, ..Parameter::new(name, host_type, pack, unpack) });
    }
    if !pack.to_string().starts_with("write") {
        errors.add(ty, "a `#[shared]` parameter is a `&mut View<T>` or a `&[Atomic<T>]`");
    }
    let (pack, memory) = (Pack::One(quote!(#private::Erased::value(&#name))), hidden("shared", position));
    let prepare = quote!(let #memory = #threads.shared(#position););
    Some(Parameter {
        prepare,
        marker,
        ..Parameter::new(name, quote!(usize), pack, quote!(#memory.#unpack()))
    })
}

/// The statements that list the arguments of a launch, and an expression for the list.
pub fn packed(parameters: &[Parameter]) -> (TokenStream, TokenStream) {
    let (private, list) = (names::private(), hidden("list", 0));
    let packs = parameters.iter().map(|it| &it.pack);
    let whole = packs.clone().map(|it| if let Pack::One(one) = it { Some(one) } else { None });
    if let Some(whole) = whole.collect::<Option<Vec<_>>>() {
        return (quote!(), quote!(&[#(#whole),*]));
    }
    let steps = packs.map(|pack| match pack {
        Pack::One(one) => quote!(#list.push(#one);),
        Pack::Fields(fields) => fields.clone(),
    });
    (quote!(let mut #list = #private::Arguments::default(); #(#steps)*), quote!(#list.as_slice()))
}
