//! `#[kernel]`: a struct of the function's name, with `launch` and `kernel`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, GenericArgument, GenericParam, ItemFn, Pat, PathArguments, ReturnType, Type};

use crate::body::{Expansion, Function, Owner};
use crate::errors::Errors;
use crate::names::{self, context, hidden, private, private_at};
use crate::options::KernelOptions;
use crate::sibling::{self, bare, conditions, mentions};

/// How one parameter gets from the host to the kernel.
struct Parameter {
    name: Ident,
    /// Its type in `launch`.
    host_type: TokenStream,
    /// Makes an `Argument` of it.
    pack: TokenStream,
    /// Takes it from the `Threads` of a launch on the CPU.
    unpack: TokenStream,
}

/// The `T` of `name<T>`.
fn wrapped<'a>(ty: &'a Type, names: &str) -> Option<&'a Type> {
    let Type::Path(path) = bare(ty) else { return None };
    let last = path.path.segments.last().filter(|last| names::is_in(names, &last.ident.to_string()))?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
}

fn parameter(position: usize, input: &FnArg, errors: &mut Errors) -> Option<Parameter> {
    let FnArg::Typed(input) = input else {
        errors.add(input, "a kernel is a free function: pass the struct as a parameter");
        return None;
    };
    let (span, ty) = (input.ty.span(), &*input.ty);
    let (isokern, private, threads) = (names::isokern(span), private_at(span), hidden("threads", 0));
    let name =
        if let Pat::Ident(name) = &*input.pat { name.ident.clone() } else { sibling::parameter(position) };
    let buffer = |element: &Type, mutability: TokenStream| quote_spanned!(span=> &#mutability #isokern::Buffer<#element>);
    let (host_type, pack, unpack) = match bare(ty) {
        _ if mentions(ty, "impl") => {
            errors.add(ty, "a kernel's parameter cannot be `impl Trait`: use a type parameter");
            return None;
        }
        Type::Reference(reference) => {
            match (bare(&reference.elem), wrapped(&reference.elem, "Global View"), reference.mutability) {
                (_, Some(element), Some(_)) => {
                    (buffer(element, quote!(mut)), quote!(write(#name)), quote!(global))
                }
                (Type::Slice(slice), _, None) => match wrapped(&slice.elem, "Atomic") {
                    Some(element) => (buffer(element, quote!(mut)), quote!(write(#name)), quote!(slice)),
                    None => (buffer(&slice.elem, quote!()), quote!(read(#name)), quote!(slice)),
                },
                (value, None, None) => (quote!(&#value), quote!(value(#name)), quote!(reference)),
                _ => {
                    errors
                        .add(ty, "a kernel takes `&[T]` to read a buffer, and `&mut Global<T>` to write one");
                    return None;
                }
            }
        }
        _ => (ty.to_token_stream(), quote!(value(&#name)), quote!(value)),
    };
    let pack = quote_spanned!(span=> #private::Argument::#pack);
    Some(Parameter { name, host_type, pack, unpack: quote!(#threads.#unpack(#position)) })
}

pub fn expand(function: &ItemFn, options: &KernelOptions, errors: &mut Errors) -> TokenStream {
    let ItemFn { attrs, vis, sig: signature, block } = function;
    let mut own_errors = Errors::default();
    if let ReturnType::Type(_, ty) = &signature.output {
        own_errors.add(ty, "a kernel returns nothing: write its result to a `&mut Global<T>`");
    }
    let parameters = signature
        .inputs
        .iter()
        .enumerate()
        .filter_map(|(position, input)| parameter(position, input, &mut own_errors));
    let parameters: Vec<_> = parameters.collect();
    let Expansion { native, twin } =
        Function { signature, block, owner: &Owner::Module, is_builtin: false }.expand(&mut own_errors);

    let (isokern, private, quiet, conditions) =
        (names::isokern(Span::call_site()), private(), names::quiet(), conditions(attrs));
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
    let (packed, unpacked) = (parameters.iter().map(|it| &it.pack), parameters.iter().map(|it| &it.unpack));
    let mut kernel = quote!(#private::never());
    let mut launch = kernel.clone();
    let mut body = None;
    if own_errors.is_empty() {
        let (text, sibling) = (
            name.unraw().to_string(),
            sibling::signature(signature, Ident::new("__body", Span::call_site())),
        );
        let option = |value: Option<TokenStream>| {
            value.map_or(quote!(::core::option::Option::None), |it| quote!(::core::option::Option::Some(#it)))
        };
        let count = |count: &Option<syn::Expr>| {
            option(count.as_ref().map(|count| quote!(const { #private::count(#count as u64) })))
        };
        let (block, min_blocks) = (count(&options.block), count(&options.min_blocks));
        let math = option(options.math.as_ref().map(|mode| quote!(#isokern::MathMode::#mode)));
        let (held, nevers): (Vec<_>, Vec<_>) =
            (0..parameters.len()).map(|i| (sibling::parameter(i), quote!(#private::never()))).unzip();
        let thread = quote!(#[inline(always)] move |#context| unsafe { Self::__body #arguments(#(#held.get(),)* #context).value() });
        body = Some(quote!(#quiet #[inline(always)] #sibling { #private::Call::new(#twin, #native) }));
        launch = quote!(#private::launch(#queue, Self::kernel #arguments(), #grid, &[#(#packed),*]));
        kernel = quote!({
            #private::kernel(
                const { &#private::Declaration { name: #text, block: #block, min_blocks: #min_blocks, math: #math } },
                #private::describe_call(|| unsafe { Self::__body #arguments(#(#nevers,)* #private::Outside) }),
                |#threads| {
                    let (#(#held,)*) = (#(#unpacked,)*);
                    #threads.run(#thread, #thread)
                },
            )
        });
    }
    let original = own_errors
        .is_empty()
        .then(|| quote!(const _: () = { #(#attributes)* #[allow(dead_code)] #signature #block };));
    errors.extend(own_errors);
    quote! {
        #(#documentation)*
        #conditions
        #[allow(non_camel_case_types, missing_debug_implementations)]
        #vis struct #name {}

        #conditions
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

        #conditions
        #original
    }
}
