//! `#[derive(Columns)]`: two structs of buffers with a field for each of the row's, and the names of the columns.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Field, Fields, Generics, parse_quote};

use crate::errors::Errors;
use crate::names::{self, private, private_at};

struct Row<'a> {
    input: &'a DeriveInput,
    /// With the bounds that a column needs.
    generics: Generics,
    fields: Vec<&'a Field>,
}

pub fn expand(input: &DeriveInput, errors: &mut Errors) -> Option<TokenStream> {
    let fields = match &input.data {
        Data::Struct(DataStruct { fields: Fields::Named(it), .. }) => Vec::from_iter(&it.named),
        _ => Vec::new(),
    };
    if fields.is_empty() || input.generics.lifetimes().next().is_some() {
        errors.add(&input.ident, "a row is a struct with named fields, and no references");
        return None;
    }
    let (isokern, mut generics) = (names::isokern(Span::call_site()), input.generics.clone());
    generics
        .type_params_mut()
        .for_each(|parameter| parameter.bounds.push(parse_quote!(#isokern::DeviceType)));
    let row = Row { input, generics, fields };
    let (host, shared, mutable) = (row.for_host(), row.view(false), row.view(true));
    Some(quote!(#host #shared #mutable))
}

fn name_of(field: &Field) -> &Ident {
    field.ident.as_ref().expect("the fields have names")
}

fn is_atomic(field: &Field) -> bool {
    field.attrs.iter().any(|it| it.path().is_ident("atomic"))
}

impl Row<'_> {
    fn for_host(&self) -> TokenStream {
        let (isokern, private, quiet) = (names::isokern(Span::call_site()), private(), names::quiet());
        let (name, (parameters, arguments, clause)) = (&self.input.ident, self.generics.split_for_impl());
        let constants = self.fields.iter().enumerate().map(|(number, field @ Field { vis, ty, .. })| {
            let name = name_of(field).unraw();
            let constant = Ident::new(&name.to_string().to_uppercase(), name.span());
            let documentation = format!("The column of `{name}`.");
            quote!(#[doc = #documentation] #vis const #constant: #isokern::Column<Self, #ty> = unsafe { #private::column(#number) };)
        });
        let fields = self.fields.iter().map(|field @ Field { ty, .. }| {
            let (private, name) = (private_at(ty.span()), name_of(field));
            quote_spanned!(ty.span()=> #private::Field::new::<#ty>(::core::mem::offset_of!(Self, #name)))
        });
        quote! {
            #quiet
            impl #parameters #name #arguments #clause { #(#constants)* }
            #quiet
            unsafe impl #parameters #isokern::Columns for #name #arguments #clause {
                const __FIELDS: &'static [#private::Field<Self>] = &unsafe { [#(#fields),*] };
            }
        }
    }

    fn view(&self, is_mutable: bool) -> TokenStream {
        let (isokern, private, quiet) = (names::isokern(Span::call_site()), private(), names::quiet());
        let DeriveInput { vis, ident, .. } = self.input;
        let (name, verb) = match is_mutable {
            true => (format_ident!("{ident}ColumnsMut"), "read and write"),
            false => (format_ident!("{ident}Columns"), "read"),
        };
        let documentation = format!("The columns of some [`{ident}`]s, for a kernel to {verb}.");
        let (own_parameters, arguments, clause) = self.generics.split_for_impl();
        let (row, mut generics) = (quote!(#ident #arguments), self.generics.clone());
        let rest = Vec::from_iter(generics.params.iter().map(|parameter| match parameter {
            syn::GenericParam::Type(it) => it.ident.clone(),
            syn::GenericParam::Const(it) => it.ident.clone(),
            syn::GenericParam::Lifetime(_) => unreachable!("a row has no lifetime"),
        }));
        generics.params.insert(0, parse_quote!('a));
        let (parameters, _, _) = generics.split_for_impl();

        let fields = self.fields.iter().map(|field @ Field { vis, ty, attrs, .. }| {
            let (name, documentation) = (name_of(field), attrs.iter().filter(|it| it.path().is_ident("doc")));
            let (span, isokern) = (ty.span(), names::isokern(ty.span()));
            let lifetime = quote!('a);
            let column = match (is_mutable, is_atomic(field)) {
                (false, _) => quote_spanned!(span=> &#lifetime [#ty]),
                (true, false) => quote_spanned!(span=> &#lifetime mut #isokern::Global<#ty>),
                (true, true) => quote_spanned!(span=> &#lifetime [#isokern::Atomic<#ty>]),
            };
            quote!(#(#documentation)* #vis #name: #column)
        });
        let derives = (!is_mutable).then(|| quote!(#[derive(Clone, Copy)]));
        let methods = self.methods(is_mutable, &row, &name, &rest);
        quote! {
            #[#isokern::device(__owner = #isokern::ColumnBuffer<#row>, __one_allocation)]
            #[doc = #documentation]
            #derives #quiet
            #[allow(missing_debug_implementations)]
            #vis struct #name #generics #clause { #(#fields),* }

            #quiet
            unsafe impl #own_parameters #private::ViewOfColumns for #name<'static, #(#rest),*> #clause { type Row = #row; }

            #[#isokern::device(__builtin)]
            #quiet
            impl #parameters #name<'a, #(#rest),*> #clause { #methods }
        }
    }

    /// `rest` are the view's generic arguments after its lifetime.
    fn methods(&self, is_mutable: bool, row: &TokenStream, view: &Ident, rest: &[Ident]) -> TokenStream {
        let (ident, names) = (&self.input.ident, Vec::from_iter(self.fields.iter().copied().map(name_of)));
        let first = names[0];
        let each = |plain: fn(&Ident) -> TokenStream, atomic: fn(&Ident) -> TokenStream| {
            let form = |field: &Field| if is_mutable && is_atomic(field) { atomic } else { plain };
            Vec::from_iter(self.fields.iter().map(|field| form(field)(name_of(field))))
        };
        // A fault names what is indexed, and the user's code has no `self`.
        let loads = each(|it| quote!(columns.#it[index]), |it| quote!(columns.#it[index].load()));
        let stores =
            each(|it| quote!(columns.#it[index] = row.#it), |it| quote!(columns.#it[index].store(row.#it)));
        let shared: fn(&Ident) -> TokenStream = |it| quote!(&self.#it[rows.start..rows.end]);
        let own = if is_mutable {
            let ranges = each(|it| quote!(&mut self.#it[rows.start..rows.end]), shared);
            quote! {
                /// Writes every column at `index`.
                pub fn set_row(&mut self, index: usize, row: #row) { let columns = self; #(#stores;)* }

                /// A range of the rows.
                pub fn slice_mut(&mut self, rows: ::core::ops::Range<usize>) -> #view<'_, #(#rest),*> {
                    #view { #(#names: #ranges),* }
                }
            }
        } else {
            let ranges = each(shared, shared);
            quote! {
                /// A range of the rows.
                pub fn slice(&self, rows: ::core::ops::Range<usize>) -> Self { #view { #(#names: #ranges),* } }
            }
        };
        quote! {
            /// The number of rows.
            pub fn len(&self) -> usize { self.#first.len() }

            /// Whether there are no rows.
            pub fn is_empty(&self) -> bool { self.#first.is_empty() }

            /// The row at `index`. A GPU loads only those of its fields that are used.
            pub fn row(&self, index: usize) -> #row { let columns = self; #ident { #(#names: #loads),* } }

            #own
        }
    }
}
