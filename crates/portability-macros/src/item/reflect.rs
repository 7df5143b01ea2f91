//! `impl Reflect`: how the compiler sees a struct or an enum.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Fields, Generics, Member};

use crate::names::private;
use crate::namesakes;
use crate::sibling::mentions;

pub enum Layout {
    /// The host's.
    Host,
    /// Any that suits the compiler. An enum has a tag of this type.
    Own(TokenStream),
    /// The same, for a struct of buffers.
    Flattened { is_one_allocation: bool },
    /// The host's, for an enum with fields. `is_c`: its `repr` has `C`.
    Overlaid { tag: TokenStream, is_c: bool },
}

/// Each field's name and type.
fn described(fields: &Fields) -> Vec<TokenStream> {
    let private = private();
    let described = fields.members().zip(fields).map(|(member, field)| {
        let name = match member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => position.index.to_string(),
        };
        let ty = &field.ty;
        quote!((#name, <#ty as #private::Reflect>::__ty()))
    });
    described.collect()
}

/// A pattern or a literal with every field, and the names that stand for them.
pub fn with_fields(path: TokenStream, fields: &Fields, prefix: usize) -> (TokenStream, Vec<Ident>) {
    let (members, names) =
        (fields.members(), (0..fields.len()).map(|i| format_ident!("__field{prefix}_{i}")));
    let names: Vec<_> = names.collect();
    (quote!(#path { #(#members: #names),* }), names)
}

pub fn expand(input: &DeriveInput, generics: &Generics, derives: &[Ident], layout: &Layout) -> TokenStream {
    let (private, name) = (private(), &input.ident);
    let [equality, order, total_order, default, clone, copy] =
        ["PartialEq", "PartialOrd", "Ord", "Default", "Clone", "Copy"]
            .map(|name| derives.iter().any(|derive| derive == name));
    let clone = clone && !(copy && input.generics.type_params().next().is_none());
    // The probe cannot tell for a type with parameters. A stored one is `Copy` unless it holds an atomic.
    let copy = matches!(layout, Layout::Host | Layout::Overlaid { .. })
        && input.generics.type_params().next().is_some();
    let derives = quote!(#private::syntax::Derives {
        equality: #equality, order: #order, total_order: #total_order, default: #default, clone: #clone,
        copy: #copy || (&#private::Slot::<Self>::new()).is_copy()
    });
    let has_repr = input
        .attrs
        .iter()
        .any(|it| it.path().is_ident("repr") && !mentions(it, "packed") && !mentions(it, "Rust"));
    let plain_default = default.then(|| {
        // The derived default of an enum is a variant without fields.
        let fields = if let Data::Struct(data) = &input.data { &data.fields } else { &Fields::Unit };
        let types = fields.iter().map(|field| &field.ty);
        quote!(const __HAS_PLAIN_DEFAULT: bool = true #(&& <#types as #private::Reflect>::__HAS_PLAIN_DEFAULT)*;)
    });
    let (compound, items) = match (&input.data, layout) {
        (Data::Enum(data), Layout::Own(tag)) => {
            enumeration(data, tag, derives, input.generics.params.is_empty())
        }
        (Data::Enum(data), Layout::Overlaid { tag, is_c }) => {
            let (compound, items) = enumeration(data, tag, derives, false);
            (quote!(#compound.overlaid(#is_c, ::core::mem::align_of::<Self>() as u64)), items)
        }
        (Data::Struct(data), _) => structure(&data.fields, layout, &derives),
        _ => Default::default(),
    };
    let has_host_layout = match &input.data {
        Data::Struct(data) => data.fields.len() <= 1 || has_repr,
        Data::Enum(data) => has_repr && data.variants.iter().all(|it| it.fields.is_empty()),
        Data::Union(_) => false,
    };
    let ty = quote!(fn __ty() -> #private::syntax::Type {
        use #private::methods::*;
        let (__own, __shared, __mutable) =
            (#private::Slot::<Self>::new(), #private::Slot::<&Self>::new(), #private::Slot::<&mut Self>::new());
        #private::described(#compound, #has_host_layout, [
            (&__own).implicit_deref(), (&__own).implicit_deref_mut(), (&__own).implicit_next(), (&__own).implicit_next_back(),
            (&__own).implicit_into_iter(), (&__shared).implicit_into_iter(), (&__mutable).implicit_into_iter(),
        ])
    });
    let (parameters, arguments, clause) = generics.split_for_impl();
    let namesakes = namesakes::of_type(input);
    quote! {
        unsafe impl #parameters #private::Reflect for #name #arguments #clause { #plain_default #ty #items }
        impl #parameters #private::Concrete for #name #arguments #clause { #namesakes }
    }
}

/// Its `Compound`, and the other items.
fn structure(fields: &Fields, layout: &Layout, derives: &TokenStream) -> (TokenStream, TokenStream) {
    let (private, described, members) = (private(), described(fields), fields.members().collect::<Vec<_>>());
    let (whole, names) = with_fields(quote!(Self), fields, 0);
    let (ty, copy) = match layout {
        Layout::Own(_) => (quote!(#private::local_struct::<Self>(#derives, [#(#described),*].into())), None),
        Layout::Flattened { is_one_allocation } => {
            let types = fields.iter().map(|field| &field.ty);
            let local = quote!(#private::local_struct::<Self>(#derives, [#(#described),*].into()));
            (
                quote!(#private::flattened(#local, &[#(::core::any::type_name::<#types>()),*], #is_one_allocation)),
                None,
            )
        }
        Layout::Host | Layout::Overlaid { .. } => (
            quote!(#private::stored_struct::<Self>(#derives, [#(#described),*].into(), &[#(::core::mem::offset_of!(Self, #members)),*])),
            Some(quote! {
                #[inline(always)]
                unsafe fn __copy_relaxed(__from: *const Self, __to: *mut Self) {
                    unsafe { #(#private::Reflect::__copy_relaxed(&raw const (*__from).#members, &raw mut (*__to).#members);)* }
                }
            }),
        ),
    };
    let items = quote! {
        fn __flatten(#whole: &Self, __scalars: &mut #private::Scalars) { #(#private::Reflect::__flatten(#names, __scalars);)* }
        fn __rebuild(__source: &mut #private::Source<'_>) -> Self {
            #(let #names = #private::Reflect::__rebuild(__source);)*
            #whole
        }
        #copy
    };
    (ty, items)
}

/// Each variant's, as a constant `u64`. `owner` names the enum.
pub fn discriminants(owner: &TokenStream, data: &DataEnum, tag: &TokenStream) -> Vec<TokenStream> {
    let private = private();
    // Only a fieldless enum can be cast. Another counts up from the last discriminant that it states.
    let is_fieldless = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    let (mut start, mut steps) = (quote!(0_u64), 0_u64);
    let tags = data.variants.iter().map(|variant| {
        let (name, stated) = (&variant.ident, variant.discriminant.as_ref().map(|(_, value)| value));
        if is_fieldless {
            return quote!(#owner::#name as i64 as u64);
        }
        if let Some(value) = stated {
            (start, steps) = (quote!((#private::identity::<#tag>(#value) as i64 as u64)), 0);
        }
        let tag = quote!(#start.wrapping_add(#steps));
        steps += 1;
        tag
    });
    tags.collect()
}

fn enumeration(
    data: &DataEnum,
    tag: &TokenStream,
    mut derives: TokenStream,
    is_concrete: bool,
) -> (TokenStream, TokenStream) {
    let private = private();
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let is_fieldless = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    let tags = discriminants(&quote!(Self), data, tag);
    let (wholes, names): (Vec<_>, Vec<_>) = data
        .variants
        .iter()
        .enumerate()
        .map(|(i, it)| {
            with_fields(
                {
                    let name = &it.ident;
                    quote!(Self::#name)
                },
                &it.fields,
                i,
            )
        })
        .unzip();
    let (texts, fields) = (
        variants.iter().map(|variant| variant.unraw().to_string()),
        data.variants.iter().map(|it| described(&it.fields)),
    );
    if is_fieldless && is_concrete && !variants.is_empty() {
        // The host can try every pair, so `==` needs no attribute.
        derives = quote!({
            let __all = #private::Variants([#((Self::#variants, Self::#variants as i128)),*]);
            #private::syntax::Derives { equality: (&__all).equal_as_tags(), order: (&__all).ordered_as_tags(),
                total_order: (&__all).totally_ordered_as_tags(), ..#derives }
        });
    }
    let first = wholes.first().map_or(quote!(#private::never()), |first| quote!(#first));
    let ty = quote!(#private::enumeration::<Self, #tag>(#derives, [#((#texts, #tags, [#(#fields),*].into())),*].into()));
    let items = quote! {
        fn __flatten(__this: &Self, __scalars: &mut #private::Scalars) {
            match __this {
                #(#wholes => {
                    #private::Reflect::__flatten(&((#tags) as #tag), __scalars);
                    #(#private::Reflect::__flatten(#names, __scalars);)*
                })*
                _ => {}
            }
        }
        fn __rebuild(__source: &mut #private::Source<'_>) -> Self {
            let __tag = <#tag as #private::Reflect>::__rebuild(__source);
            #(#(let #names = #private::Reflect::__rebuild(__source);)*)*
            #(if __tag == (#tags) as #tag { return #wholes; })*
            #first
        }
        #[inline(always)]
        unsafe fn __copy_relaxed(__from: *const Self, __to: *mut Self) {
            unsafe { #private::copy_enum::<Self, #tag>(__from, __to, #is_fieldless) }
        }
    };
    (ty, items)
}
