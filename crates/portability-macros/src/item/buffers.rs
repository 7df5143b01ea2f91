//! `#[device(host = Name)]` on a struct: it can be a kernel's parameter, and the host gets a struct to pass for it.
//!
//! ```text
//! struct Event<'a> { x: &'a [f32], n: u32 }    ⇒    struct Name<__x = Buffer<f32>> { x: __x, n: u32 }
//! ```

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericParam, Generics, ItemStruct, Lifetime, Member, Type, parse_quote};

use super::parameter::wrapped;
use crate::errors::Errors;
use crate::names::{self, private, private_at};
use crate::options::DeviceOptions;
use crate::sibling::{allowances, bare, has_bound, mentions};

/// Whether a type shows a reference or a lifetime, as a buffer and a struct of buffers do, and no plain value.
pub fn borrows(ty: &Type) -> bool {
    struct Search(bool);

    impl Visit<'_> for Search {
        fn visit_lifetime(&mut self, _: &Lifetime) {
            self.0 = true;
        }

        fn visit_type_reference(&mut self, _: &syn::TypeReference) {
            self.0 = true;
        }

        fn visit_expr(&mut self, _: &syn::Expr) {}
    }

    let mut search = Search(false);
    search.visit_type(ty);
    search.0
}

struct MakeStatic;

impl VisitMut for MakeStatic {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(Lifetime::new("'static", reference.span()));
        visit_mut::visit_type_reference_mut(self, reference);
    }
}

/// The type by which the host's traits know it.
pub fn made_static(ty: &Type) -> Type {
    let mut ty = ty.clone();
    MakeStatic.visit_type_mut(&mut ty);
    ty
}

/// Whether the host lends it mutably, and a statement that confirms this. Where the syntax tells, rustc is not asked,
/// since it has no answer before it has inferred the elements.
pub fn mode(ty: &Type) -> (TokenStream, TokenStream) {
    let (span, private) = (ty.span(), private_at(ty.span()));
    let mode = match bare(wrapped(ty, &["TensorView"]).unwrap_or(ty)) {
        Type::Reference(it) if it.mutability.is_some() || mentions(&it.elem, "Atomic") => {
            quote!(#private::Writes)
        }
        Type::Reference(_) => quote!(#private::Reads),
        _ => quote_spanned!(span=> <#ty as #private::Parameter>::Mode),
    };
    let check = quote_spanned!(span=> #private::has_mode::<#ty, #mode>(););
    (mode, check)
}

enum Kind {
    /// The host's field has this type parameter, so that it can own or borrow.
    Buffers(Ident),
    /// A `T`, or a `&T` that stays in the argument block. The host's field is a `T`.
    Value { is_reference: bool },
}

struct Field {
    member: Member,
    /// Made static; and for a value, without its reference.
    ty: Type,
    kind: Kind,
}

impl Field {
    fn new(member: Member, ty: &Type, errors: &mut Errors) -> Self {
        let name = match &member {
            Member::Named(name) => format_ident!("__{}", name.unraw()),
            Member::Unnamed(position) => format_ident!("__{}", position.index),
        };
        let (ty, kind) = match bare(ty) {
            Type::Reference(it) => {
                match (bare(&it.elem), wrapped(&it.elem, &["Global", "View"]), it.mutability) {
                    (Type::Slice(_), _, None) | (_, Some(_), Some(_)) => (ty, Kind::Buffers(name)),
                    (value, None, None) => (value, Kind::Value { is_reference: true }),
                    _ => {
                        errors.add(
                            ty,
                            "a kernel takes `&[T]` to read a buffer, and `&mut Global<T>` to write one",
                        );
                        (ty, Kind::Buffers(name))
                    }
                }
            }
            _ if borrows(ty) => (ty, Kind::Buffers(name)),
            _ => (ty, Kind::Value { is_reference: false }),
        };
        Self { member, ty: made_static(ty), kind }
    }

    fn holder(&self) -> Option<&Ident> {
        if let Kind::Buffers(holder) = &self.kind { Some(holder) } else { None }
    }
}

pub fn expand(item: &ItemStruct, options: &DeviceOptions, errors: &mut Errors) -> Option<TokenStream> {
    let name = &item.ident;
    let at = options.host.as_ref().or(options.owner.as_ref().map(|_| name))?;
    let fields =
        item.fields.members().zip(&item.fields).map(|(member, it)| Field::new(member, &it.ty, errors));
    let fields = Vec::from_iter(fields);
    if item.generics.lifetimes().next().is_none() {
        errors.add(at, "a struct of buffers has a lifetime: for plain values alone, derive `DeviceType`");
    }
    if !errors.is_empty() {
        return None;
    }
    let (private, quiet, allowances) = (private(), names::quiet(), allowances(&item.attrs));
    let generics = bounded(&item.generics);
    let unpack = unpack(name, &generics, &fields);

    let (_, arguments, _) = generics.split_for_impl();
    let whole = made_static(&parse_quote!(#name #arguments));
    let mut generics = generics.clone();
    generics.params =
        generics.params.into_iter().filter(|it| !matches!(it, GenericParam::Lifetime(_))).collect();
    MakeStatic.visit_generics_mut(&mut generics);
    let (parameters, arguments, clause) = generics.split_for_impl();

    let (modes, checks): (Vec<_>, Vec<_>) =
        fields.iter().filter(|it| it.holder().is_some()).map(|it| mode(&it.ty)).unzip();
    let owner = options.owner.as_ref().map_or_else(|| quote!(#at #arguments), ToTokens::to_token_stream);
    let host = options.host.as_ref().map(|host| {
        let vis = if options.owner.is_some() { parse_quote!(pub(crate)) } else { item.vis.clone() };
        host_struct(
            ItemStruct { vis, ident: host.clone(), generics: generics.clone(), ..item.clone() },
            &whole,
            &fields,
        )
    });
    let mode = joined(&modes);
    Some(quote! {
        #host
        #allowances #quiet
        const _: () = {
            #unpack
            #[doc(hidden)]
            unsafe impl #parameters #private::Parameter for #whole #clause {
                type Owner = #owner;
                type Mode = #mode;
            }
            fn __confirm #parameters() #clause { #(#checks)* }
        };
    })
}

/// The mode of a struct with fields of these. It halves the list, since rustc limits how deeply types nest.
fn joined(modes: &[TokenStream]) -> TokenStream {
    let private = private();
    match modes {
        [] => quote!(#private::Reads),
        [only] => only.clone(),
        _ => {
            let (first, second) = modes.split_at(modes.len() / 2);
            let (first, second) = (joined(first), joined(second));
            quote!(<#first as #private::Mode>::With<#second>)
        }
    }
}

/// A type parameter is taken for a `DeviceType`, unless its bounds say how it gets to the device.
fn bounded(generics: &Generics) -> Generics {
    let (mut generics, isokern) = (generics.clone(), names::isokern(Span::call_site()));
    for parameter in generics.type_params_mut().filter(|it| !has_bound(&it.bounds, &["Element", "Value"])) {
        parameter.bounds.push(parse_quote!(#isokern::DeviceType));
    }
    generics
}

fn unpack(name: &Ident, generics: &Generics, fields: &[Field]) -> TokenStream {
    let (private, (parameters, arguments, clause)) = (private(), generics.split_for_impl());
    let (list, visit) = (names::hidden("fields", 0), names::hidden("visit", 0));
    let values = fields.iter().map(|Field { member, ty, kind }| {
        let (span, private) = (ty.span(), private_at(ty.span()));
        match kind {
            Kind::Buffers(_) => quote_spanned!(span=> #member: #private::Unpack::unpack(#list)),
            Kind::Value { is_reference: true } => quote_spanned!(span=> #member: #list.value::<#ty>()),
            Kind::Value { is_reference: false } => quote_spanned!(span=> #member: *#list.value::<#ty>()),
        }
    });
    let buffers = fields.iter().filter(|it| it.holder().is_some()).map(|Field { member, ty, .. }| {
        let private = private_at(ty.span());
        quote_spanned!(ty.span()=> #private::Unpack::lengths(&self.#member, #visit);)
    });
    quote! {
        #[doc(hidden)]
        unsafe impl #parameters #private::Unpack for #name #arguments #clause {
            unsafe fn unpack(#list: &mut #private::Fields<'_>) -> Self { unsafe { Self { #(#values),* } } }
            #[inline(always)]
            fn lengths(&self, #visit: &mut impl ::core::ops::FnMut(usize)) { #(#buffers)* }
        }
    }
}

/// `host` still has the attributes and the fields of `whole`, the kernel's struct.
fn host_struct(mut host: ItemStruct, whole: &Type, fields: &[Field]) -> TokenStream {
    let (private, quiet, list) = (private(), names::quiet(), names::hidden("list", 0));
    let mut mentioned = Vec::from_iter(host.generics.type_params().map(|it| it.ident.clone()));
    let (mut generics, mut lends) = (host.generics.clone(), Vec::new());
    for (declared, Field { member, ty, kind }) in host.fields.iter_mut().zip(fields) {
        declared.attrs.retain(|it| it.path().is_ident("doc"));
        let (span, at) = (ty.span(), private_at(ty.span()));
        let Kind::Buffers(holder) = kind else {
            declared.ty = ty.clone();
            lends.push(quote_spanned!(span=> #list.value::<#ty>(&self.#member);));
            continue;
        };
        declared.ty = match &std::mem::take(&mut mentioned)[..] {
            [] => parse_quote!(#holder),
            others => parse_quote!(#private::Mentioning<#holder, (#(#others,)*)>),
        };
        host.generics.params.push(syn::parse_quote_spanned!(span=> #holder = <#ty as #at::Parameter>::Owner));
        generics.params.push(parse_quote!(#holder: #private::Argument<#ty>));
        lends.push(quote!(<#holder as #private::Argument<#ty>>::lend(&self.#member, #list);));
    }
    let (name, allowances) = (&host.ident, allowances(&std::mem::take(&mut host.attrs)));
    let Type::Path(path) = whole else { unreachable!("a struct has a path") };
    let documentation = format!(
        "What the host passes for a [`{}`]. Each field owns or borrows its buffers; by default they all own.",
        path.path.segments[0].ident
    );
    let (parameters, arguments, clause) = generics.split_for_impl();
    quote! {
        #[doc = #documentation]
        #allowances #quiet
        #[allow(missing_debug_implementations)]
        #host

        #allowances #quiet
        unsafe impl #parameters #private::Argument<#whole> for #name #arguments #clause {
            fn lend<'__a>(&'__a self, #list: &mut #private::Arguments<'__a>) { #(#lends)* }
        }
    }
}
