//! `#[kernel]`: a struct of the function's name, with `launch` and `kernel`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, ItemFn, ReturnType};

use super::parameter::{Marker, Parameter, packed, parameter};
use crate::body::{Function, Owner};
use crate::errors::Errors;
use crate::names::{self, Macro, context, hidden, private};
use crate::options::{DeviceOptions, KernelOptions};
use crate::sibling::{self, allowances};

/// The length that a `#[shared]` parameter has in the kernel as a value, outside any launch.
const SAMPLE_SHARED_LENGTH: u64 = 256;

/// Whether the body calls a macro that rules out the proven loops, which then need not be compiled.
fn needs_block(tokens: TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens);
    tokens.iter().enumerate().any(|(i, token)| match (token, tokens.get(i + 1..i + 3)) {
        (TokenTree::Ident(name), Some([TokenTree::Punct(mark), TokenTree::Group(_)])) => {
            mark.as_char() == '!'
                && matches!(Macro::of(&name.to_string()), Some(Macro::Shared | Macro::Barrier))
        }
        (TokenTree::Group(group), _) => needs_block(group.stream()),
        _ => false,
    })
}

/// A closure that runs `thread` along a row. The loop is in a function that takes each argument as
/// a parameter, for only then does the optimiser know that no store reaches a slice.
fn proven_row(held: &[Ident], thread: &TokenStream) -> TokenStream {
    let (private, context, row, body) = (private(), context(), hidden("row", 0), hidden("thread", 0));
    let types: Vec<_> = (0..held.len()).map(|position| hidden("Held", position)).collect();
    let [narrow, wide] = ["avx2,fma", "avx512f,avx512vl,avx512dq,avx512bw"].map(|features| {
        quote!({
            #[cfg_attr(target_arch = "x86_64", target_feature(enable = #features))]
            #[inline(never)]
            unsafe fn __along<#(#types: ::core::marker::Copy),*>(
                #row: #private::ProvenRow<'_>,
                #(#held: #types,)*
                #body: impl ::core::ops::Fn(#(#types,)* #private::Proven),
            ) {
                #row.run(#[inline(always)] move |#context| #body(#(#held,)* #context))
            }
            unsafe { __along(#row, #(#held,)* #[inline(always)] |#(#held,)* #context| #thread) }
        })
    });
    quote!(move |#row: #private::ProvenRow<'_>| {
        if #private::ProvenRow::MAY_BE_WIDE {
            if #row.is_wide() {
                return #wide;
            }
        }
        #narrow
    })
}

pub fn expand(function: &ItemFn, options: &KernelOptions, errors: &mut Errors) -> TokenStream {
    let ItemFn { attrs, vis, sig, block } = function;
    let signature = &mut sig.clone();
    let mut own_errors = Errors::default();
    if let ReturnType::Type(_, ty) = &signature.output {
        own_errors.add(ty, "a kernel returns nothing: write its result to a `&mut Global<T>`");
    }
    let parameters = signature
        .inputs
        .iter_mut()
        .enumerate()
        .filter_map(|(position, input)| parameter(position, input, &mut own_errors));
    let (parameters, signature) = (parameters.collect::<Vec<_>>(), &*signature);
    let of_body = &DeviceOptions { macros: options.macros.clone(), ..DeviceOptions::default() };
    let call = Function { signature, block, owner: &Owner::default(), options: of_body }
        .expand(&mut own_errors)
        .into_call();

    let (isokern, private, quiet, allowances) =
        (names::isokern(Span::call_site()), private(), names::quiet(), allowances(attrs));
    let (name, unsafety, context, threads) =
        (&signature.ident, signature.unsafety, context(), hidden("threads", 0));
    let (documentation, attributes): (Vec<_>, Vec<_>) =
        attrs.iter().partition(|attribute| attribute.path().is_ident("doc"));
    let mut generics = signature.generics.clone();
    generics.params =
        generics.params.into_iter().filter(|it| !matches!(it, GenericParam::Lifetime(_))).collect();
    let bounds = sibling::value_bounds(&generics, &signature.inputs.to_token_stream());
    generics.make_where_clause().predicates.extend(bounds);
    let (declared, arguments, clause) = generics.split_for_impl();
    let arguments = arguments.as_turbofish();

    let (queue, grid) = (Ident::new("queue", Span::mixed_site()), Ident::new("grid", Span::mixed_site()));
    let (names, types) = (parameters.iter().map(|it| &it.name), parameters.iter().map(|it| &it.host_type));
    let (prepared, unpacked) =
        (parameters.iter().map(|it| &it.prepare), parameters.iter().map(|it| &it.unpack));
    let mut kernel = quote!(#private::never());
    let mut launch = kernel.clone();
    let mut body = None;
    if own_errors.is_empty() {
        let (text, sibling) = (
            name.unraw().to_string(),
            sibling::signature(signature, Ident::new("__body", Span::call_site()), false),
        );
        let option = |value: Option<TokenStream>| {
            value.map_or(quote!(::core::option::Option::None), |it| quote!(::core::option::Option::Some(#it)))
        };
        let count = |count: &Option<syn::Expr>| {
            option(count.as_ref().map(|count| quote!(const { #private::count((#count) as u64) })))
        };
        let (block, min_blocks) = (count(&options.block), count(&options.min_blocks));
        let math = option(options.math.as_ref().map(|mode| quote!(#isokern::MathMode::#mode)));
        let (held, nevers): (Vec<_>, Vec<_>) =
            (0..parameters.len()).map(|i| (sibling::parameter(i), quote!(#private::never()))).unzip();
        let borrows = parameters.iter().map(|it| &it.borrow);
        let thread =
            quote!(unsafe { Self::__body #arguments(#(#borrows #held.get(#context),)* #context).value });
        let proven = (!needs_block(function.block.to_token_stream())).then(|| proven_row(&held, &thread));
        let proven = option(proven.map(|closure| quote!(&#closure)));
        body = Some(quote!(#quiet #[cfg_attr(not(debug_assertions), inline(always))] #sibling #call));
        let marked = parameters.iter().enumerate().filter(|(_, it)| it.marker.is_some());
        let shared: Vec<_> = marked
            .clone()
            .filter(|(_, it)| it.marker == Some(Marker::Shared))
            .map(|(position, _)| position)
            .collect();
        let fixed =
            marked.map(|(position, Parameter { name, .. })| quote!(#private::fixed(#position, &#name)));
        let (pack, list) = packed(&parameters);
        launch =
            quote!(#pack #private::launch(#queue, Self::kernel #arguments(), &[#(#fixed),*], #grid, #list));
        kernel = quote!({
            #private::kernel(
                const {
                    &#private::Declaration {
                        name: #text,
                        path: ::core::concat!(::core::module_path!(), "::", #text),
                        block: #block,
                        min_blocks: #min_blocks,
                        math: #math,
                    }
                },
                #private::describe_call(|| unsafe { Self::__body #arguments(#(#nevers,)* #private::Outside) }),
                |#threads| {
                    #(#prepared)*
                    let (#(#held,)*) = (#(#unpacked,)*);
                    #threads.run(usize::MAX #(.min(#held.length()))*, #[inline(always)] move |#context| #thread, #proven)
                },
            )
        });
        if !shared.is_empty() {
            let length = SAMPLE_SHARED_LENGTH;
            let samples = quote!(#(#private::Fixed { parameter: #shared, bits: #length }),*);
            kernel = quote!(#private::with_samples(#kernel, &[#samples]));
        }
    }
    let original = own_errors
        .is_empty()
        .then(|| quote!(const _: () = { #(#attributes)* #[allow(dead_code, clippy::redundant_closure)] #signature #block };));
    errors.extend(own_errors);
    quote! {
        #(#documentation)*
        #allowances
        #[allow(non_camel_case_types, missing_debug_implementations)]
        #vis struct #name {}

        #allowances
        impl #name {
            /// Queues the kernel on a device or a stream, and returns without waiting for it.
            #quiet
            #vis #unsafety fn launch #declared(#queue: &impl #isokern::Queue, #grid: #isokern::Grid, #(#names: #types),*)
                -> #isokern::Result<()> #clause { #launch }

            /// The kernel as a value.
            #quiet
            #vis fn kernel #declared() -> #isokern::Kernel #clause { #kernel }

            #body
        }

        #original
    }
}
