//! `#[device]` on an impl of one of std's traits, which cannot take a sibling.
//!
//! Generic code knows no more than `T: Add`, so the method itself must lead to all three forms.
//! It asks the library who is calling: the host, a kernel on the CPU, or the compiler.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit::Visit;
use syn::{FnArg, GenericArgument, ImplItem, ImplItemFn, ItemImpl, Path, PathArguments, parse_quote};

use super::function::Parts;
use super::implementation::{bounds, methods};
use crate::body::{Expansion, Function, Owner, OwnerKind};
use crate::errors::Errors;
use crate::names::{self, StdTrait, context, hidden, private};
use crate::options::{DeviceOptions, Inlining};
use crate::sibling::{self, allowances};
use crate::{namesakes, wrappers};

/// Methods of slices, numbers and `Option` that a type with a `Deref` to one often has too. A macro may have made them,
/// so that they are not in the source.
const OFTEN_WRAPPED: &str = "abs as_slice as_mut_slice contains fill first get get_mut is_empty is_none is_some iter \
    iter_mut last len reverse sort sqrt swap to_bits unwrap";

/// The methods that may stand between a call and this impl.
fn namesakes_of(block: &ItemImpl, of_std: StdTrait) -> Option<TokenStream> {
    let own = block
        .items
        .iter()
        .filter_map(|it| if let ImplItem::Fn(it) = it { Some(it.sig.ident.clone()) } else { None });
    match of_std {
        StdTrait::Operator => namesakes::among(own, block),
        StdTrait::Deref => {
            let written = listed(wrappers::host_methods(&block.self_ty));
            let often_wrapped = OFTEN_WRAPPED.split_whitespace().map(|it| format_ident!("{it}"));
            let probed = namesakes::among(often_wrapped, block).into_iter();
            Some(quote!([#written #(, #probed)*].concat()))
        }
        // Here they are the provided methods that the impl overrides.
        StdTrait::Iterator => {
            Some(listed(own.filter(|it| !is_required(it) && it != "size_hint").map(|it| it.to_string())))
        }
        _ => None,
    }
}

fn listed(names: impl IntoIterator<Item = String>) -> TokenStream {
    let (private, names) = (private(), names.into_iter());
    quote!(#private::Namesakes::from([
        #(#private::syntax::Namesake { name: #names, receiver: ::core::option::Option::None }),*
    ]))
}

fn is_required(method_of_iterator: &Ident) -> bool {
    method_of_iterator == "next" || method_of_iterator == "next_back"
}

/// The `Rhs` of `Add<Rhs>`.
fn operand(path: &Path) -> TokenStream {
    match path.segments.last().map(|last| &last.arguments) {
        Some(PathArguments::AngleBracketed(it))
            if matches!(it.args.first(), Some(GenericArgument::Type(_))) =>
        {
            it.args[0].to_token_stream()
        }
        _ => quote!(Self),
    }
}

fn owner_of(block: &ItemImpl) -> Owner {
    Owner::new(OwnerKind::Trait(String::new()), &block.generics, Some(&block.self_ty))
}

fn expansion(
    method: &mut ImplItemFn,
    owner: &Owner,
    options: &DeviceOptions,
    errors: &mut Errors,
) -> (Expansion, Inlining) {
    let mut parts = Parts { attributes: &mut method.attrs, signature: &method.sig, block: &method.block };
    let options = &parts.options(options, errors);
    method.attrs.retain(|attribute| !attribute.path().is_ident("inline"));
    let expansion = Function { signature: &method.sig, block: &method.block, owner, options }.expand(errors);
    (expansion.apart(), options.inlining.unwrap_or(Inlining::Hinted))
}

pub fn operator(
    mut block: ItemImpl,
    path: &Path,
    of_std: StdTrait,
    options: &DeviceOptions,
    errors: &mut Errors,
) -> TokenStream {
    let (private, context, quiet, operand) = (private(), context(), names::quiet(), operand(path));
    let mut bounds = bounds(&block);
    let types =
        block.items.iter().filter_map(|it| if let ImplItem::Type(it) = it { Some(&it.ty) } else { None });
    bounds.extend(sibling::projection_bounds(&block.generics, |it| types.for_each(|ty| it.visit_type(ty))));
    block.generics.make_where_clause().predicates.extend(bounds);
    // Clippy does not recognise the user's body inside ours.
    block.attrs.push(parse_quote!(#[allow(clippy::non_canonical_partial_ord_impl)]));
    let mut owner = owner_of(&block);
    if !options.is_builtin {
        owner.namesakes = namesakes_of(&block, of_std).map(|it| (String::new(), it));
    }
    for method in
        methods(&mut block.items).filter(|it| of_std != StdTrait::Iterator || is_required(&it.sig.ident))
    {
        let sought = if method.sig.ident == "default" { quote!(Default) } else { quote!(Operator) };
        let (Expansion { native, twin }, inline) = expansion(method, &owner, options, errors);
        let mut bindings = Vec::new();
        for (position, input) in method.sig.inputs.iter_mut().enumerate() {
            if let FnArg::Typed(input) = input {
                let (pattern, name) = (&input.pat, sibling::parameter(position));
                bindings.push(quote!(let #pattern = #name;));
                input.pat = parse_quote!(#name);
            }
        }
        let (name, original, output) = (method.sig.ident.to_string(), &method.block, &method.sig.output);
        let native = quote!({ let #context = #private::Careful::current(); #native });
        // A closure has its own location, so a panic inside is not blamed on the caller.
        let native =
            if options.is_builtin { native } else { quote!(#private::apply(move || #output #native)) };
        let host = quote!(#private::apply(move || #output { #(#bindings)* #original }));
        // There is no stand-in for an iterator of std, so the host's body makes the result.
        let (announce, caller) =
            (quote!(#private::announce::<Self, #operand, _, _>(#name, #twin)), hidden("caller", 0));
        let (before, compiler) = match of_std != StdTrait::IntoIterator {
            true => (None, quote!(#quiet #private::Caller::Compiler => #announce, _ => #host)),
            false => (
                Some(quote!(#quiet if let #private::Caller::Compiler = #caller { let () = #announce; })),
                quote!(_ => #host),
            ),
        };
        let body = quote!({
            let #caller = #private::caller(#private::Sought::#sought);
            #before
            match #caller {
                #quiet
                #private::Caller::Kernel => #native,
                #compiler
            }
        });
        method.block.stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(body), None)];
        method.attrs.extend([
            parse_quote!(#[track_caller]),
            parse_quote!(#inline),
            parse_quote!(#[allow(unused_braces)]),
        ]);
    }
    block.into_token_stream()
}

/// Has the methods of an impl of `Clone`, which have siblings, lead the compiler to those.
pub fn announce_clones(block: &mut ItemImpl) {
    // More bounds would take `Clone` from some of the host's types. Such an impl is then found only where it is named.
    if !bounds(block).is_empty() {
        return;
    }
    let (private, quiet) = (private(), names::quiet());
    for method in methods(&mut block.items) {
        let (name, sibling) = (method.sig.ident.to_string(), names::sibling(&method.sig.ident));
        let nevers = method.sig.inputs.iter().map(|_| quote!(#private::never()));
        let Some(this) = method.sig.receiver().map(|it| it.self_token) else { continue };
        // A search only looks at where the call leads, so a copy serves as the result.
        let result = (name == "clone").then(|| quote!(#private::read(#this, false)));
        method.block.stmts.insert(0, parse_quote! {
            #quiet
            if #private::announce_clone::<Self>(#name, #private::describe_call(|| Self::#sibling(#(#nevers,)* #private::Outside))) {
                return #result;
            }
        });
    }
}

/// A kernel indexes with `Native(index)`, for which there is a second impl.
pub fn index(mut block: ItemImpl, path: &Path, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    let (private, context, quiet, index) = (private(), context(), names::quiet(), operand(path));
    let mut generics = block.generics.clone();
    generics.make_where_clause().predicates.extend(bounds(&block));
    let (parameters, _, clause) = generics.split_for_impl();
    let (owner, argument, allowances) =
        (block.self_ty.clone(), sibling::parameter(1), allowances(&block.attrs));
    let impl_owner = owner_of(&block);
    let Some(method) = methods(&mut block.items).next() else { return block.into_token_stream() };
    // `Self::Output` would be ambiguous in the other impls.
    let output = quote!(<Self as ::core::ops::Index<#index>>::Output);
    let is_mutable = method.sig.ident == "index_mut";
    let mutability = is_mutable.then(|| quote!(mut));
    method.sig.output = parse_quote!(-> &#mutability #output);
    let (Expansion { native, twin }, inline) = expansion(method, &impl_owner, options, errors);
    let (receiver, name, caller) =
        (method.sig.receiver(), &method.sig.ident, options.is_builtin.then(|| quote!(#[track_caller])));
    let native = quote! {
        #inline #caller
        fn #name(#receiver, #private::Native(#argument): #private::Native<#index>) -> &#mutability #output {
            let #context = #private::Careful::current();
            #native
        }
    };
    let impls = if is_mutable {
        quote! {
            impl #parameters ::core::ops::IndexMut<#private::Native<#index>> for #owner #clause { #native }
            impl #parameters #private::MutableSubscript<#index> for #owner #clause {
                fn describe() -> #private::syntax::Describe { #private::describe(#twin) }
            }
        }
    } else {
        quote! {
            impl #parameters ::core::ops::Index<#private::Native<#index>> for #owner #clause { type Output = #output; #native }
            impl #parameters #private::Subscript<#index> for #owner #clause {
                type Checked = #private::Native<#index>;

                #[inline(always)]
                fn __subscript(&self, index: #index, _: &'static str, _: impl #private::Context)
                    -> #private::Call<impl #private::Describes, Self::Checked>
                {
                    let twin = || {
                        use #private::methods::*;
                        let mutable = (&#private::Slot::<(*const Self, #index)>::new()).mutable_subscript();
                        #private::syntax::Twin::Subscript(#private::describe(#twin), mutable)
                    };
                    #private::Call::new(twin, #private::Native(index))
                }
            }
        }
    };
    quote!(#block #allowances #quiet const _: () = { #impls };)
}
