//! `#[derive(DeviceType)]`, and `#[device]` on a struct or an enum.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Generics, Meta, Token, TypeParamBound, parse_quote};

use super::reflect::{self, Layout};
use super::stored_enum;
use crate::errors::Errors;
use crate::names::{self, private};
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
    let bounds: Punctuated<TypeParamBound, Token![+]> = parse_quote!(#bound);
    generics.type_params_mut().for_each(|parameter| parameter.bounds.extend(bounds.clone()));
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
    let mut needs_zero = None;
    let (layout, (write, validity)) = match &input.data {
        Data::Struct(it) => {
            let is_ordered = has(&reprs, "C") || has(&reprs, "transparent") || it.fields.is_empty();
            if !is_ordered || has(&reprs, "packed") {
                errors.add(name, "a `DeviceType` needs `#[repr(C)]`, and cannot be packed");
            }
            (Layout::Host, stored_struct(&it.fields))
        }
        Data::Enum(it) => {
            let layout = stored_enum::layout(name, it, &reprs, errors);
            let (Layout::Own(tag) | Layout::Overlaid { tag, .. }) = &layout else {
                unreachable!("it has a tag")
            };
            needs_zero = Some(stored_enum::require_zero(name, it, tag));
            let bytes = stored_enum::bytes(it, tag);
            (layout, bytes)
        }
        Data::Union(_) => {
            errors.add(name, "a union cannot be a `DeviceType`");
            return TokenStream::new();
        }
    };
    // An atomic cannot be in a variant, which another thread may replace.
    let copy = matches!(input.data, Data::Enum(_)).then(|| quote!(+ ::core::marker::Copy));
    let (storable, element) =
        (bounded(input, &quote!(#private::Storable #copy)), bounded(input, &quote!(#isokern::Element #copy)));
    let ((parameters, arguments, clause), of_element) =
        (storable.split_for_impl(), element.split_for_impl().0);
    let forbids_drop = forbids_drop(name, &storable);
    let reflect = reflect::expand(
        input,
        &bounded(input, &quote!(#private::Reflect)),
        &listed(input, "isokern_derives"),
        &layout,
    );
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
        fn validate(__bytes: &[u8]) -> ::core::result::Result<(), #private::Flaw> {
            use #private::NoOwnFlaw as _;
            let __worst = Self::__own_flaw(__bytes);
            #(let __worst = ::core::cmp::max(__worst, #stored::validate(&__bytes[#offsets..]).err());)*
            __worst.map_or(::core::result::Result::Ok(()), ::core::result::Result::Err)
        }
    };
    (write, validity)
}
