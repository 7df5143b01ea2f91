//! `#[device] impl`

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{FnArg, ImplItem, ImplItemFn, ItemImpl, Path, Signature, WherePredicate};

use super::function::{Parts, Sibling};
use super::{declaration, overload};
use crate::body::{Owner, OwnerKind};
use crate::errors::Errors;
use crate::names::{Primitive, StdTrait};
use crate::options::DeviceOptions;
use crate::sibling::{self, allowances};
use crate::{names, namesakes};

/// A hidden method.
pub struct Method {
    pub attributes: TokenStream,
    pub signature: Signature,
    pub body: TokenStream,
}

impl ToTokens for Method {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, signature, body } = self;
        tokens.extend(quote!(#attributes #signature #body));
    }
}

pub fn methods(items: &mut [ImplItem]) -> impl Iterator<Item = &mut ImplItemFn> {
    items.iter_mut().filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
}

/// The bounds that the siblings need on the impl's own type parameters.
pub fn bounds(block: &ItemImpl) -> Vec<WherePredicate> {
    let signatures = block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(method) = item { Some(&method.sig) } else { None });
    let (owner, name) = (&block.self_ty, block.trait_.as_ref().map(|(_, name, _)| name));
    sibling::value_bounds(&block.generics, &quote!(#owner #name #(#signatures)*))
}

pub fn sibling_of(
    method: &mut ImplItemFn,
    owner: &Owner,
    options: &DeviceOptions,
    errors: &mut Errors,
) -> Method {
    let mut parts = Parts { attributes: &mut method.attrs, signature: &method.sig, block: &method.block };
    let Sibling { attributes, body, .. } = parts.sibling(owner, options, errors);
    Method {
        attributes,
        signature: sibling::signature(&method.sig, names::sibling(&method.sig.ident), options.is_builtin),
        body,
    }
}

/// The other names that a call of this method may use.
fn aliases(method: &ImplItemFn, sibling: &Method, owner: &TokenStream, is_builtin: bool) -> Vec<Method> {
    let name = &method.sig.ident;
    let as_method = method
        .sig
        .receiver()
        .filter(|_| names::has_method_sibling(name))
        .map(|_| names::method_sibling(name));
    let as_inherent = (is_builtin && names::is_number_method(name)).then(|| names::inherent_sibling(name));
    let (allowances, quiet, caller) =
        (allowances(&method.attrs), names::quiet(), is_builtin.then(|| quote!(#[track_caller])));
    let forwarders = as_method.into_iter().chain(as_inherent).map(|alias| {
        // The library's `add` yields to a user's method of that name, since `Add` may not be in scope.
        let yields = is_builtin && !names::is_number_method(name);
        let (signature, call) = sibling::forwarder(&method.sig, &sibling.signature, alias, yields);
        Method {
            attributes: quote!(#allowances #[doc(hidden)] #quiet #[inline(always)] #caller),
            signature,
            body: quote!({ #owner::#call }),
        }
    });
    forwarders.collect()
}

/// Whether the path starts with std, or with one of its modules.
pub fn is_rooted_in_std(path: &Path) -> bool {
    let root = path.segments[0].ident.to_string();
    path.segments.len() > 1
        && matches!(
            root.as_str(),
            "std" | "core" | "ops" | "cmp" | "convert" | "fmt" | "iter" | "hash" | "error" | "str"
        )
}

/// The trait of std that an impl is of, going by its name.
fn of_std(block: &ItemImpl, path: &Path) -> Option<StdTrait> {
    let has =
        |name| block.items.iter().any(|it| matches!(it, ImplItem::Fn(method) if method.sig.ident == name));
    StdTrait::of(&path.segments.last()?.ident.to_string()).filter(|of_std| match of_std {
        _ if path.segments.len() > 1 => is_rooted_in_std(path),
        StdTrait::Hasher => has("write") && has("finish"),
        other => *other != StdTrait::OfTheHost,
    })
}

pub fn expand(mut block: ItemImpl, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    if let Some(name) = &options.extends {
        return extension(block, name, options, errors);
    }
    let Some((_, path, _)) = block.trait_.clone() else {
        let siblings = inherent_siblings(&mut block, options, errors);
        return quote!(#block #siblings);
    };
    match of_std(&block, &path).filter(|_| !options.is_own_trait) {
        None => {}
        Some(StdTrait::Index) => return overload::index(block, &path, options, errors),
        Some(StdTrait::Clone) => {
            let siblings = inherent_siblings(&mut block, options, errors);
            overload::announce_clones(&mut block);
            return quote!(#block #siblings);
        }
        Some(StdTrait::Passive | StdTrait::OfTheHost) => return block.into_token_stream(),
        Some(StdTrait::Drop) => {
            errors.add(&path, "a kernel cannot use an impl of `Drop`: write an ordinary method, and call it");
            return block.into_token_stream();
        }
        Some(of_std) => return overload::operator(block, &path, of_std, options, errors),
    }
    if matches!(sibling::bare(&block.self_ty), syn::Type::Slice(_)) {
        errors.add(
            &block.self_ty,
            "a kernel's trait needs a sized type: implement it for a reference to the slice",
        );
        return block.into_token_stream();
    }
    let (bounds, marker) = (bounds(&block), declaration::marker());
    block.generics.make_where_clause().predicates.extend(bounds);
    let kind = OwnerKind::Trait(block.self_ty.to_token_stream().to_string());
    let mut owner = Owner::new(kind, &block.generics, Some(&block.self_ty));
    owner.namesakes = (!options.is_builtin).then(|| namesakes::of_trait(&path));
    let namesakes = owner.namesakes.as_ref().and_then(|_| namesakes::implemented(&path, &block));
    let siblings: Vec<_> =
        methods(&mut block.items).map(|method| sibling_of(method, &owner, options, errors)).collect();
    block.items.push(ImplItem::Verbatim(quote!(#(#siblings)* #namesakes #marker {})));
    block.into_token_stream()
}

/// The siblings go in an impl of their own, so that their bounds do not narrow the user's.
fn inherent_siblings(block: &mut ItemImpl, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    let (mut generics, is_of_trait) = (block.generics.clone(), block.trait_.is_some());
    generics.make_where_clause().predicates.extend(bounds(block));
    let kind = if is_of_trait { OwnerKind::Trait(String::new()) } else { OwnerKind::Inherent };
    let owner = Owner::new(kind, &block.generics, Some(&block.self_ty));
    let mut siblings = TokenStream::new();
    for method in methods(&mut block.items) {
        siblings.extend(namesakes::marks(&method.sig));
        let sibling = sibling_of(method, &owner, options, errors);
        let visibility = if is_of_trait { quote!(pub) } else { method.vis.to_token_stream() };
        for Method { attributes, signature, body } in
            aliases(method, &sibling, &quote!(Self), false).into_iter().chain([sibling])
        {
            siblings.extend(quote!(#attributes #visibility #signature #body));
        }
    }
    let (allowances, owner, (parameters, _, clause)) =
        (allowances(&block.attrs), &block.self_ty, generics.split_for_impl());
    quote!(#allowances impl #parameters #owner #clause { #siblings })
}

/// One of the numbers that this impl is for, if it is for any.
fn sample_number(block: &ItemImpl) -> Option<String> {
    match block.generics.type_params().collect::<Vec<_>>()[..] {
        [it] if sibling::has_bound(&it.bounds, &["Integer", "Signed", "Bytes"]) => Some("i32".into()),
        [it] if sibling::has_bound(&it.bounds, &["Unsigned"]) => Some("u32".into()),
        _ => Some(block.self_ty.to_token_stream().to_string())
            .filter(|name| Primitive::of(name).is_some_and(|it| it != Primitive::Bool)),
    }
}

/// The library's siblings for a type that has the methods already: a trait, and its one impl.
fn extension(mut block: ItemImpl, name: &Ident, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    let mut generics = block.generics.clone();
    generics.make_where_clause().predicates.extend(bounds(&block));
    let (parameters, arguments, clause) = generics.split_for_impl();
    let (owner, qualified) =
        (Owner::new(OwnerKind::Trait(String::new()), &generics, None), quote!(<Self as #name #arguments>));
    let (mut siblings, number) = (Vec::new(), sample_number(&block));
    for method in methods(&mut block.items) {
        if number.as_ref().is_some_and(|number| !names::is_inherent(number, &method.sig.ident)) {
            errors.add(
                &method.sig.ident,
                "add this method to its list in `names/numbers.rs`, so that it wins over a user's trait",
            );
        }
        let sibling = sibling_of(method, &owner, options, errors);
        siblings.extend(aliases(method, &sibling, &qualified, true));
        siblings.push(sibling);
    }
    let declarations = siblings.iter().map(|sibling| {
        let mut signature = sibling.signature.clone();
        if let Some(FnArg::Receiver(receiver)) = signature.inputs.first_mut() {
            receiver.mutability = receiver.mutability.filter(|_| receiver.reference.is_some());
        }
        signature
    });
    let (quiet, owner) = (names::quiet(), &block.self_ty);
    let sized = (!matches!(sibling::bare(owner), syn::Type::Slice(_)) && !sibling::mentions(owner, "Global"))
        .then(|| quote!(: Sized));
    quote! {
        #quiet
        pub trait #name #parameters #sized #clause { #(#[doc(hidden)] #declarations;)* }
        #quiet
        impl #parameters #name #arguments for #owner #clause { #(#siblings)* }
    }
}
