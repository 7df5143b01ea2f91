//! `#[derive(DeviceType)]`, and `#[device]` on a struct or an enum.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Generics, Meta, Token, parse_quote};

use super::reflect::{self, Layout};
use crate::errors::Errors;
use crate::names::{self, private, private_at};
use crate::options::DeviceOptions;
use crate::sibling::{allowances, mentions};

/// The names inside the attributes called `name`.
fn listed(input: &DeriveInput, name: &str) -> Vec<Ident> {
    let lists = input.attrs.iter().filter(|attribute| attribute.path().is_ident(name));
    let metas = lists.flat_map(|list| {
        list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap_or_default()
    });
    metas.filter_map(|meta| meta.path().segments.last().map(|last| last.ident.clone())).collect()
}

fn has(names: &[Ident], name: &str) -> bool {
    names.iter().any(|it| it == name)
}

fn integer_repr(input: &DeriveInput) -> Option<Ident> {
    listed(input, "repr").into_iter().find(|repr| names::is_integer(&repr.to_string()))
}

fn bounded(input: &DeriveInput, bound: &TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#bound)));
    generics
}

/// The tag of an enum without a `repr`, whose discriminants are `isize`.
fn narrowest_tag(input: &DeriveInput) -> TokenStream {
    match &input.data {
        Data::Enum(data) if data.variants.iter().any(|variant| variant.discriminant.is_some()) => {
            let (private, name, variants) =
                (private(), &input.ident, data.variants.iter().map(|it| &it.ident));
            let fits = quote!(true #(&& #name::#variants as i64 == #name::#variants as i32 as i64)*);
            quote!(<#private::TagWidth<{ #fits }> as #private::HasTag>::Tag)
        }
        _ => quote!(i32),
    }
}

fn forbids_drop(name: &Ident, generics: &Generics) -> TokenStream {
    let (parameters, arguments, clause) = generics.split_for_impl();
    quote! {
        trait TypesInKernelsCannotImplementDrop {}
        impl<T: ::core::ops::Drop + ?::core::marker::Sized> TypesInKernelsCannotImplementDrop for T {}
        impl #parameters TypesInKernelsCannotImplementDrop for #name #arguments #clause {}
    }
}

/// A type for a thread's own use.
pub fn local(mut input: DeriveInput, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    let derives = listed(&input, "derive");
    if has(&derives, "DeviceType") {
        // A derive cannot see the others beside it.
        input.attrs.push(parse_quote!(#[isokern_derives(#(#derives),*)]));
        return input.into_token_stream();
    }
    let fields: Vec<_> = match &input.data {
        Data::Struct(it) => it.fields.iter().collect(),
        Data::Enum(it) => it.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    for field in fields {
        errors.check_type(&field.ty);
        if mentions(&field.ty, &input.ident.to_string()) || mentions(&field.ty, "Self") {
            errors.add(&field.ty, "a kernel's type cannot refer to itself: store an index");
        }
    }
    if !errors.is_empty() {
        return input.into_token_stream();
    }
    let (private, quiet, allowances) = (private(), names::quiet(), allowances(&input.attrs));
    let generics = bounded(&input, &quote!(#private::Reflect));
    let tag = integer_repr(&input).map_or_else(|| narrowest_tag(&input), |repr| quote!(#repr));
    let layout = match options.host.is_some() || options.owner.is_some() || options.is_flattened {
        true => Layout::Flattened { is_one_allocation: options.is_one_allocation },
        false => Layout::Own(tag),
    };
    let reflect = reflect::expand(&input, &generics, &derives, &layout);
    let forbids_drop = forbids_drop(&input.ident, &generics);
    quote! {
        #input
        #allowances #quiet
        const _: () = {
            #reflect
            #forbids_drop
        };
    }
}

/// A type whose bytes the host and the device share.
pub fn stored(input: &DeriveInput, errors: &mut Errors) -> TokenStream {
    let (private, quiet, name, reprs) = (private(), names::quiet(), &input.ident, listed(input, "repr"));
    let isokern = names::isokern(proc_macro2::Span::call_site());
    let (layout, (write, validity)) = match &input.data {
        Data::Struct(it) => {
            let is_ordered = has(&reprs, "C") || has(&reprs, "transparent") || it.fields.is_empty();
            if !is_ordered || has(&reprs, "packed") {
                errors.add(name, "a `DeviceType` needs `#[repr(C)]`, and cannot be packed");
            }
            (Layout::Host, stored_struct(&it.fields))
        }
        Data::Enum(it) => {
            let repr = integer_repr(input).filter(|repr| !repr.to_string().ends_with("size"));
            if it.variants.iter().any(|variant| !variant.fields.is_empty()) {
                errors.add(
                    name,
                    "an enum with fields cannot be stored: use a struct, or `#[device]` for a local type",
                );
                return TokenStream::new();
            } else if repr.is_none() {
                errors.add(name, "a stored enum needs an integer `repr`, such as `#[repr(u8)]`");
            } else if has(&reprs, "align") {
                errors.add(name, "a stored enum is exactly its integer: put `align` on a struct around it");
            }
            let repr = repr.map_or(quote!(i32), |repr| quote!(#repr));
            (Layout::Own(repr.clone()), stored_enum(name, it, &repr))
        }
        Data::Union(_) => {
            errors.add(name, "a union cannot be a `DeviceType`");
            return TokenStream::new();
        }
    };
    let (storable, element) =
        (bounded(input, &quote!(#private::Storable)), bounded(input, &quote!(#isokern::Element)));
    let ((parameters, arguments, clause), of_element) =
        (storable.split_for_impl(), element.split_for_impl().0);
    let forbids_drop = forbids_drop(name, &storable);
    let reflect = reflect::expand(
        input,
        &bounded(input, &quote!(#private::Reflect)),
        &listed(input, "isokern_derives"),
        &layout,
    );
    let needs_zero = matches!(input.data, Data::Enum(_))
        .then(|| quote!(const _: bool = <#name as #isokern::Element>::IS_PLAIN;));
    quote! {
        #quiet
        const _: () = {
            #reflect
            unsafe impl #parameters #private::Storable for #name #arguments #clause {
                #[inline]
                fn write_bytes(&self, __bytes: &mut [u8]) { #write }
            }
            unsafe impl #of_element #isokern::Element for #name #arguments #clause { #validity }
            #forbids_drop
            #needs_zero
        };
    }
}

/// The body of `write_bytes`, and the items of `Element`.
fn stored_struct(fields: &Fields) -> (TokenStream, TokenStream) {
    let private = private();
    let (members, types): (Vec<_>, Vec<_>) =
        fields.members().zip(fields.iter().map(|field| &field.ty)).unzip();
    let stored: Vec<_> = types
        .iter()
        .map(|ty| (ty, names::isokern(ty.span())))
        .map(|(ty, isokern)| quote_spanned!(ty.span()=> <#ty as #isokern::Element>))
        .collect();
    let offsets: Vec<_> =
        members.iter().map(|member| quote!(::core::mem::offset_of!(Self, #member))).collect();
    let write = quote!(#(#private::Storable::write_bytes(&self.#members, &mut __bytes[#offsets..]);)*);
    let validity = quote! {
        const IS_PLAIN: bool = ::core::mem::size_of::<Self>() == 0 #(+ ::core::mem::size_of::<#types>())* #(&& #stored::IS_PLAIN)*;
        #[inline]
        fn is_valid(__bytes: &[u8]) -> bool { true #(&& #stored::is_valid(&__bytes[#offsets..]))* }
    };
    (write, validity)
}

fn stored_enum(name: &Ident, data: &DataEnum, repr: &TokenStream) -> (TokenStream, TokenStream) {
    let private = private_at(name.span());
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let has_zero = quote_spanned! {name.span()=>
        ::core::assert!(false #(|| Self::#variants as #repr == 0)*, "a stored enum needs a variant equal to 0, which new buffers hold")
    };
    let validity = quote! {
        const IS_PLAIN: bool = { #has_zero; false };
        #[inline]
        fn is_valid(__bytes: &[u8]) -> bool {
            false #(|| __bytes.starts_with(&(Self::#variants as #repr).to_ne_bytes()))*
        }
    };
    (quote!(#private::Storable::write_bytes(&(*self as #repr), __bytes);), validity)
}
