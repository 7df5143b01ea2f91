//! `#[device] impl`

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{FnArg, ImplItem, ImplItemFn, ItemImpl, Signature, WherePredicate};

use super::function::{Parts, Sibling};
use super::{declaration, overload};
use crate::body::{Owner, OwnerKind};
use crate::errors::{Errors, name_in_std};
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
    Method { attributes, signature: sibling::signature(&method.sig, names::sibling(&method.sig.ident)), body }
}

/// The other names that a call of this method may use.
fn aliases(method: &ImplItemFn, sibling: &Method, owner: &TokenStream, is_builtin: bool) -> Vec<Method> {
    let name = &method.sig.ident;
    let as_method = method.sig.receiver().map(|_| names::method_sibling(name));
    let aliases = as_method.into_iter().chain(is_builtin.then(|| names::inherent_sibling(name)));
    let (allowances, quiet, caller) =
        (allowances(&method.attrs), names::quiet(), is_builtin.then(|| quote!(#[track_caller])));
    let forwarders = aliases.filter(|_| names::is_number_method(name)).map(|alias| {
        let (signature, call) = sibling::forwarder(&method.sig, &sibling.signature, alias, false);
        Method {
            attributes: quote!(#allowances #[doc(hidden)] #quiet #[inline(always)] #caller),
            signature,
            body: quote!({ #owner::#call }),
        }
    });
    forwarders.collect()
}

pub fn expand(mut block: ItemImpl, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    if let Some(name) = &options.extends {
        return extension(block, name, options, errors);
    }
    let Some((_, path, _)) = block.trait_.clone() else {
        let siblings = inherent_siblings(&mut block, options, errors);
        return quote!(#block #siblings);
    };
    let name = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let is_of_std = name_in_std(&path, 0).is_some()
        || names::is_in("ops cmp convert fmt iter", &path.segments[0].ident.to_string());
    match name.as_str() {
        _ if !is_of_std => {}
        "Index" | "IndexMut" => return overload::index(block, &path, options, errors),
        name if overload::is_operator(name) => return overload::operator(block, &path, options, errors),
        "Clone" => {
            let siblings = inherent_siblings(&mut block, options, errors);
            overload::announce_clones(&mut block);
            return quote!(#block #siblings);
        }
        // The host runs `fmt` on a kernel's behalf.
        "Debug" | "Display" | "Copy" | "Eq" | "Hash" => return block.into_token_stream(),
        "Drop" | "Deref" | "DerefMut" | "Iterator" | "IntoIterator" | "Into" | "TryFrom" | "TryInto"
        | "AsRef" | "AsMut" | "Sum" | "Product" => {
            errors.add(&path, format!("a kernel cannot use an impl of `{name}`: write an ordinary method"));
            return block.into_token_stream();
        }
        _ => {}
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
    owner.device_trait = (!options.is_builtin).then(|| path.clone());
    let namesakes = owner.device_trait.as_ref().and_then(|path| namesakes::implemented(path, &block));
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
        [it] if sibling::has_bound(&it.bounds, "Integer Signed Bytes") => Some("i32".into()),
        [it] if sibling::has_bound(&it.bounds, "Unsigned") => Some("u32".into()),
        _ => Some(block.self_ty.to_token_stream().to_string()).filter(|name| names::is_number(name)),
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
                "add this method to its list in `names.rs`, so that it wins over a user's trait",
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
