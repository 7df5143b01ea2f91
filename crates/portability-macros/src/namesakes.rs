//! Asks rustc which inherent functions of a type have the name of a trait's function.
//!
//! Rust prefers the inherent one, but without `#[device]` it has no sibling, and a kernel would call the trait's.
//! The path `<Type>::name` tells. It is written in a module in which no trait is in scope but one that gives every
//! type that name, so it leads either to that stand-in or to an inherent function.
//!
//! A type asks for the names of std's traits. An impl of a `#[device]` trait asks for the trait's, which it gets from
//! a macro that has the trait's name and so travels with `use`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{
    DeriveInput, GenericParam, Generics, ItemImpl, ItemTrait, Path, PathArguments, Signature, Token,
    TraitItem, Type, TypeParamBound, Visibility, WherePredicate, parse_quote,
};

use crate::names::{self, StdTrait, private};
use crate::sibling::{bare, mentions};

/// The methods of std's traits that the library has for a user's types.
pub const OF_STD: [&str; 14] = [
    "clamp",
    "clone",
    "clone_from",
    "cmp",
    "eq",
    "ge",
    "gt",
    "into",
    "le",
    "lt",
    "max",
    "min",
    "ne",
    "partial_cmp",
];

/// Whether a macro of this name would hide std's derive.
fn is_derive(name: &Ident) -> bool {
    use StdTrait::{Clone, Default, Ord, PartialEq, PartialOrd, Passive};
    matches!(StdTrait::of(&name.to_string()), Some(Clone | Default | Ord | PartialEq | PartialOrd | Passive))
}

/// Whether it is a generic inherent method of `Option`, `Result`, arrays or `bool`.
fn is_generic_in_std(name: &str) -> bool {
    let families = ["and", "inspect", "map", "ok_or", "or", "then"];
    families
        .iter()
        .any(|it| name.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('_')))
        || matches!(name, "filter" | "get_or_insert_with" | "take_if" | "unwrap_or_else" | "zip")
        || matches!(name, "is_err_and" | "is_none_or" | "is_ok_and" | "is_some_and")
}

/// The path of such a function cannot be written without its type arguments.
fn is_generic(signature: &Signature) -> bool {
    signature.generics.params.iter().any(|it| !matches!(it, GenericParam::Lifetime(_)))
        || mentions(&signature.inputs, "impl")
}

fn mark(name: &Ident, fact: &str) -> Ident {
    format_ident!("{}__{fact}", name.unraw())
}

/// The constants by which a `#[device]` inherent function tells the probe what it cannot find out.
pub fn marks(signature: &Signature) -> TokenStream {
    let (name, quiet) = (&signature.ident, names::quiet());
    let borrows =
        names::is_number_method(name) && signature.receiver().is_some_and(|it| it.reference.is_some());
    let facts = [is_generic(signature).then_some("is_generic"), borrows.then_some("borrows")];
    facts.into_iter().flatten().map(|fact| mark(name, fact)).fold(
        TokenStream::new(),
        |marks, mark| quote!(#marks #[doc(hidden)] #quiet pub const #mark: bool = true;),
    )
}

/// Puts a number in place of each generic parameter.
struct Instantiate(Vec<(Ident, TokenStream)>);

impl Instantiate {
    /// `None` if no number is sure to meet the bounds.
    fn of(generics: &Generics) -> Option<Self> {
        let mut bounds = Vec::from_iter(generics.type_params().flat_map(|it| &it.bounds));
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            let WherePredicate::Type(predicate) = predicate else { continue };
            let bounded = predicate.bounded_ty.to_token_stream().to_string();
            generics.type_params().find(|it| it.ident == bounded)?;
            bounds.extend(&predicate.bounds);
        }
        let are_among = |own: &[&str]| {
            bounds.iter().all(|bound| {
                let TypeParamBound::Trait(bound) = bound else { return true };
                bound.path.segments.last().is_some_and(|last| {
                    let (name, arguments) =
                        (last.ident.to_string(), last.arguments.to_token_stream().to_string());
                    let is_common = matches!(
                        name.trim_end_matches("Assign"),
                        "Add"
                            | "Sub"
                            | "Mul"
                            | "Div"
                            | "Neg"
                            | "PartialEq"
                            | "PartialOrd"
                            | "Clone"
                            | "Copy"
                            | "Debug"
                    ) || matches!(
                        name.as_str(),
                        "Default" | "DeviceType" | "Reflect" | "Send" | "Sized" | "Sync"
                    );
                    let has_plain_arguments = arguments.is_empty()
                        || generics.type_params().any(|it| arguments == format!("< Output = {} >", it.ident));
                    has_plain_arguments && (is_common || own.contains(&name.as_str()))
                })
            })
        };
        let number = [(&["Eq", "Ord"][..], quote!(i32)), (&["Real"], quote!(f32))]
            .into_iter()
            .find(|(own, _)| are_among(own))?
            .1;
        let mut arguments =
            Vec::from_iter(generics.type_params().map(|it| (it.ident.clone(), number.clone())));
        for parameter in generics.const_params() {
            let ty = parameter.ty.to_token_stream().to_string();
            let value =
                if ty == "bool" { quote!(true) } else { names::is_integer(&ty).then(|| quote!(1))? };
            arguments.push((parameter.ident.clone(), value));
        }
        Some(Self(arguments))
    }

    fn apply(&self, tokens: TokenStream) -> TokenStream {
        let replace = |token| match token {
            TokenTree::Ident(name) => self
                .0
                .iter()
                .find(|(it, _)| *it == name)
                .map_or(quote!(#name), |(_, argument)| argument.clone()),
            TokenTree::Group(group) => {
                proc_macro2::Group::new(group.delimiter(), self.apply(group.stream())).into_token_stream()
            }
            other => other.into(),
        };
        tokens.into_iter().flat_map(replace).collect()
    }
}

struct MakeStatic;

impl VisitMut for MakeStatic {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = parse_quote!('static);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        visit_mut::visit_type_reference_mut(self, reference);
    }
}

/// The type behind any references, with no generic parameter left, unless it cannot be probed.
fn subject(ty: &Type, generics: &Generics) -> Option<TokenStream> {
    match bare(ty) {
        Type::Reference(reference) => subject(&reference.elem, generics),
        Type::Path(path) if generics.type_params().any(|it| path.path.is_ident(&it.ident)) => None,
        // `T::Item` has no meaning once `T` is a number.
        ty if generics
            .type_params()
            .any(|it| ty.to_token_stream().to_string().contains(&format!("{} ::", it.ident))) =>
        {
            None
        }
        Type::Path(_) | Type::Array(_) => {
            let mut ty = ty.clone();
            MakeStatic.visit_type_mut(&mut ty);
            Some(Instantiate::of(generics)?.apply(ty.into_token_stream()))
        }
        _ => None,
    }
}

/// The method of `Concrete` for a struct or an enum.
pub fn of_type(input: &DeriveInput) -> Option<TokenStream> {
    let (private, name, (_, arguments, _)) = (private(), &input.ident, input.generics.split_for_impl());
    let subject = subject(&parse_quote!(#name #arguments), &input.generics)?;
    let names = OF_STD.map(|name| format_ident!("{name}"));
    Some(quote!(fn __namesakes() -> #private::Namesakes { #private::namesakes!(#subject; #(#names)*) }))
}

/// The hidden method of a `#[device]` trait.
pub fn declared() -> TokenStream {
    let private = private();
    quote!(#[doc(hidden)] fn __trait_namesakes() -> #private::Namesakes where Self: ::core::marker::Sized {
        #private::Namesakes::new()
    })
}

/// The same in an impl of the trait at `path`.
pub fn implemented(path: &Path, block: &ItemImpl) -> Option<TokenStream> {
    let (private, quiet, mut list) = (private(), names::quiet(), path.clone());
    let last = list.segments.last_mut().filter(|last| !is_derive(&last.ident))?;
    last.arguments = PathArguments::None;
    let subject = subject(&block.self_ty, &block.generics)?;
    Some(quote!(#quiet fn __trait_namesakes() -> #private::Namesakes where Self: ::core::marker::Sized {
        #list!([#private::namesakes] #subject)
    }))
}

/// For the functions of the user's trait at `path`: its name, and an expression for their namesakes.
pub fn of_trait(path: &Path) -> (String, TokenStream) {
    let name = path.segments.last().map(|last| last.ident.unraw().to_string());
    (name.unwrap_or_default(), quote!(<Self as #path>::__trait_namesakes()))
}

/// An expression for those inherent functions of an impl's type that have one of these names.
pub fn among(names: impl IntoIterator<Item = Ident>, block: &ItemImpl) -> Option<TokenStream> {
    let (private, subject, names) = (private(), subject(&block.self_ty, &block.generics)?, names.into_iter());
    Some(quote!(#private::namesakes!(#subject; #(#names)*)))
}

/// The macro that hands the names of a trait's functions to `namesakes!`.
pub fn list_of_names(declaration: &ItemTrait) -> Option<TokenStream> {
    /// Exported macros share the root of their crate, and one `macro_rules!` may declare a trait many times.
    static DECLARED: AtomicU64 = AtomicU64::new(0);

    let (name, visibility, quiet) = (&declaration.ident, &declaration.vis, names::quiet());
    if is_derive(name) {
        return None;
    }
    let names = declaration.items.iter().filter_map(|item| {
        let TraitItem::Fn(syn::TraitItemFn { sig: signature, .. }) = item else { return None };
        let takes_self = signature.receiver().is_some_and(|it| it.reference.is_none());
        let (name, yields) = (&signature.ident, takes_self && names::is_number_method(&signature.ident));
        (!is_generic(signature)).then(|| if yields { quote!(#name?) } else { quote!(#name) })
    });
    let mut hasher = DefaultHasher::new();
    (DECLARED.fetch_add(1, Ordering::Relaxed), declaration.to_token_stream().to_string()).hash(&mut hasher);
    let list = format_ident!("__functions_of_{}_{:x}", name.unraw(), hasher.finish());
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    Some(quote! {
        #[doc(hidden)] #quiet #[allow(unused_macros, non_local_definitions)] #export
        macro_rules! #list {
            ([$($probe:tt)*] $($subject:tt)*) => { $($probe)*!($($subject)*; #(#names)*) };
        }
        #[doc(hidden)] #quiet #visibility use #list as #name;
    })
}

/// `namesakes!(Type; name other?)`. A `?` marks a method that takes `self`, and whose sibling takes `&self` so that
/// it yields to that of a number.
pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let parse = |input: ParseStream<'_>| {
        let (subject, _): (Type, Token![;]) = (input.parse()?, input.parse()?);
        let mut names = Vec::new();
        while !input.is_empty() {
            names.push((input.call(Ident::parse_any)?, input.parse::<Option<Token![?]>>()?.is_some()));
        }
        Ok((subject, names))
    };
    let (subject, mut names) = parse.parse2(input)?;
    let is_of_std = match bare(&subject) {
        Type::Path(it) => it
            .path
            .segments
            .last()
            .is_some_and(|it| matches!(it.ident.to_string().as_str(), "Option" | "Result" | "bool")),
        _ => true,
    };
    names.retain(|(name, _)| !(is_of_std && is_generic_in_std(&name.to_string())));

    let (private, quiet) = (private(), names::quiet());
    let yielding = names.iter().filter(|(_, yields)| *yields).map(|(name, _)| name);
    let (borrows, clashes): (Vec<_>, Vec<_>) = yielding
        .map(|name| {
            let clash = format!(
                "a kernel cannot tell this trait's `{name}(self)` from the type's own `{name}`, which takes a reference: rename one"
            );
            (mark(name, "borrows"), clash)
        })
        .unzip();
    let names = Vec::from_iter(names.into_iter().map(|(name, _)| name));
    let texts = names.iter().map(|name| name.unraw().to_string());
    let are_generic = Vec::from_iter(names.iter().map(|name| mark(name, "is_generic")));
    Ok(quote!({
        #quiet
        #[no_implicit_prelude]
        mod __probe {
            use #private::probes::*;
            pub(super) enum Subject {}
            type It = <Subject as #private::Names>::Type;
            trait StandIn {
                #(const #names: #private::Absent = #private::Absent; const #are_generic: bool = false;)*
                #(const #borrows: bool = false;)*
            }
            impl<T> StandIn for T {}
            #(const _: () = ::core::assert!(!It::#borrows, #clashes);)*
            // The trait of an impl is in scope in all that the impl holds, except for another impl.
            impl Subject {
                pub(super) fn namesakes() -> #private::Namesakes {
                    let mut found = #private::Namesakes::new();
                    #((&#private::Slot::of(&<<#private::Unless<It, { It::#are_generic }> as #private::Names>::Type>::#names))
                        .add_namesake(#texts, ::core::any::type_name::<It>(), &mut found);)*
                    found
                }
            }
        }
        impl #private::Names for __probe::Subject {
            type Type = #subject;
        }
        __probe::Subject::namesakes()
    }))
}
