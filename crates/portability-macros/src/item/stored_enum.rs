//! What `#[derive(DeviceType)]` writes for an enum.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DataEnum, Variant};

use super::reflect::{Layout, discriminants, with_fields};
use crate::errors::Errors;
use crate::names::{self, private, private_at};

/// Its layout, given the names in its `repr`.
pub fn layout(name: &Ident, data: &DataEnum, reprs: &[Ident], errors: &mut Errors) -> Layout {
    let has = |wanted| reprs.iter().any(|repr| repr == wanted);
    let has_fields = data.variants.iter().any(|variant| !variant.fields.is_empty());
    let integer = reprs.iter().find(|repr| names::is_integer(&repr.to_string()));
    if integer.map_or(!(has_fields && has("C")), |it| {
        it.to_string().ends_with("size") || it.to_string().ends_with("128")
    }) {
        errors.add(name, "a stored enum needs an integer `repr`, such as `#[repr(u8)]`");
    } else if has("align") && !has_fields {
        errors.add(name, "a stored enum is exactly its integer: put `align` on a struct around it");
    }
    // C's `int` is the tag where the `repr` names none.
    let tag = integer.map_or(quote!(i32), |it| quote!(#it));
    if has_fields { Layout::Overlaid { tag, is_c: has("C") } } else { Layout::Own(tag) }
}

/// The item that fails to compile unless zeros are a value.
pub fn require_zero(name: &Ident, data: &DataEnum, tag: &TokenStream) -> TokenStream {
    let tags = discriminants(&quote!(#name), data, tag);
    quote_spanned! {name.span()=>
        const _: () = ::core::assert!(false #(|| #tags == 0)*, "a stored enum needs a variant equal to 0, which new buffers hold");
    }
}

/// The body of `write_bytes`, and the items of `Element`. rustc does not tell where a variant's fields lie, so
/// both measure that in a value.
pub fn bytes(data: &DataEnum, tag: &TokenStream) -> (TokenStream, TokenStream) {
    let private = private();
    let each = |(variant, value): (&Variant, TokenStream)| {
        let (name, members) = (&variant.ident, variant.fields.members());
        let (whole, fields) = with_fields(quote!(Self::#name), &variant.fields, 0);
        let stored = variant.fields.iter().map(|field| {
            let (ty, private) = (&field.ty, private_at(field.ty.span()));
            quote_spanned!(ty.span()=> #private::is_valid_in_variant::<#ty>)
        });
        let write = quote!(#whole => {
            #private::Storable::write_bytes(&(#value as #tag), __bytes);
            #(#private::Storable::write_bytes(#fields, &mut __bytes[#private::offset_in(self, #fields)..]);)*
        });
        let validate = quote!(if __bytes.starts_with(&(#value as #tag).to_ne_bytes()) {
            let __sample = &Self::#name { #(#members: unsafe { ::core::mem::zeroed() }),* };
            if ::core::matches!(__sample, #whole
                if true #(&& #stored(&__bytes[#private::offset_in(__sample, #fields)..]))*) {
                return ::core::result::Result::Ok(());
            }
        });
        (write, validate)
    };
    let (writes, validations): (Vec<_>, Vec<_>) =
        data.variants.iter().zip(discriminants(&quote!(Self), data, tag)).map(each).unzip();
    let validity = quote! {
        const IS_PLAIN: bool = false;
        #[inline]
        fn validate(__bytes: &[u8]) -> ::core::result::Result<(), #private::Flaw> {
            #(#validations)*
            ::core::result::Result::Err(#private::Flaw::NoValue)
        }
    };
    (quote!(match self { #(#writes)* _ => {} }), validity)
}
