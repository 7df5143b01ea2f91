//! The names that expansions use.

mod known;
mod numbers;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::ext::IdentExt;

pub use known::{Macro, OperatorMethod, Primitive, StdTrait, is_constructor_of_prelude};
pub use numbers::numbers_with;

pub fn is_integer(name: &str) -> bool {
    Primitive::of(name).is_some_and(Primitive::is_integer)
}

/// Whether a segment of a path names a type, a trait or a variant, going by Rust's conventions.
pub fn is_type_like(name: &str) -> bool {
    let is_vector = |stem| name.strip_prefix(stem).is_some_and(|rest| matches!(rest, "1" | "2" | "3" | "4"));
    name.starts_with(char::is_uppercase)
        || Primitive::of(name).is_some()
        || ["float", "double", "half", "int", "uint", "uchar", "short", "ushort", "dim"]
            .into_iter()
            .any(is_vector)
        || matches!(name, "real" | "float" | "scalar")
        || name.ends_with("_t")
}

/// A macro cannot ask what a name means, so it goes by convention: `NAME`, `Name` and `kName`.
pub fn is_constant_like(name: &str) -> bool {
    name.strip_prefix('k').unwrap_or(name).starts_with(char::is_uppercase)
}

/// Whether numbers have an inherent method of this name, which must win over a user's trait.
pub fn is_number_method(name: &Ident) -> bool {
    !numbers_with(&name.to_string()).is_empty()
}

/// Whether `receiver.name()` calls another sibling than `Type::name()`, so that the two can differ in priority.
pub fn has_method_sibling(name: &Ident) -> bool {
    is_number_method(name)
        || matches!(
            OperatorMethod::of(&name.to_string()),
            Some(OperatorMethod::Unary | OperatorMethod::Binary)
        )
}

/// Whether `owner::name` is an inherent function of a number.
pub fn is_inherent(owner: &str, name: &Ident) -> bool {
    numbers_with(&name.to_string()).contains(&owner)
}

/// The module and the number of arguments, if the library has a form of a free function of std by this name.
pub fn function_of_std(name: &str) -> Option<(&'static str, usize)> {
    match name {
        "swap" | "replace" => Some(("mem", 2)),
        "take" | "transmute" => Some(("mem", 1)),
        "once" | "repeat" => Some(("iter", 1)),
        "min" | "max" => Some(("cmp", 2)),
        "from_fn" => Some(("array", 1)),
        _ => None,
    }
}

/// Which arguments of this method or `module::function` of the library are closures, and of how many values.
pub fn closure_parameters(callee: &str) -> &'static [(usize, usize)] {
    match callee {
        "then" | "then_with" | "unwrap_or_else" | "or_else" | "ok_or_else" | "get_or_insert_with"
        | "fill_with" => &[(0, 0)],
        "map"
        | "filter"
        | "any"
        | "all"
        | "find"
        | "rfind"
        | "position"
        | "rposition"
        | "for_each"
        | "and_then"
        | "is_some_and"
        | "is_none_or"
        | "is_ok_and"
        | "map_err"
        | "filter_map"
        | "find_map"
        | "flat_map"
        | "take_while"
        | "skip_while"
        | "map_while"
        | "min_by_key"
        | "max_by_key"
        | "sort_by_key"
        | "sort_unstable_by_key"
        | "binary_search_by"
        | "partition_point"
        | "array::from_fn" => &[(0, 1)],
        "reduce"
        | "min_by"
        | "max_by"
        | "sort_by"
        | "sort_unstable_by"
        | "Matrix::from_fn"
        | "SymmetricMatrix::from_fn" => &[(0, 2)],
        "map_or_else" => &[(0, 0), (1, 1)],
        "map_or" | "binary_search_by_key" | "block::sort" => &[(1, 1)],
        "fold"
        | "block::sort_by"
        | "block::reduce"
        | "block::inclusive_scan"
        | "warp::reduce"
        | "warp::inclusive_scan" => &[(1, 2)],
        "block::exclusive_scan_and_total" => &[(2, 2)],
        _ => &[],
    }
}

/// The struct that carries a free function's sibling. Under a primitive's name it would hide that type.
pub fn carrier(function: &Ident) -> Ident {
    match Primitive::of(&function.to_string()) {
        Some(_) => format_ident!("{function}__function", span = function.span()),
        None => function.clone(),
    }
}

/// The sibling of an associated function. rustc shows this name when `#[device]` is missing.
pub fn sibling(name: &Ident) -> Ident {
    format_ident!("{}__needs_the_device_attribute", name.unraw(), span = name.span())
}

/// The sibling that `receiver.name()` calls.
pub fn method_sibling(name: &Ident) -> Ident {
    if has_method_sibling(name) {
        format_ident!("{}__method_needs_the_device_attribute", name.unraw(), span = name.span())
    } else {
        sibling(name)
    }
}

/// The sibling that `f32::name()` calls, which no user's trait has.
pub fn inherent_sibling(name: &Ident) -> Ident {
    format_ident!("{}__of_std", name.unraw(), span = name.span())
}

/// A local that the user's code cannot see.
pub fn hidden(name: &str, number: usize) -> Ident {
    format_ident!("__{name}{number}", span = Span::mixed_site())
}

/// The last parameter of every sibling.
pub fn context() -> Ident {
    hidden("context", 0)
}

thread_local! {
    /// Reading the manifest is too slow to do for each expression.
    static CRATE_NAME: std::cell::RefCell<String> = const { std::cell::RefCell::new(String::new()) };
}

/// Finds what the crate that is being compiled calls `isokern`.
pub fn find_crate() {
    CRATE_NAME.set(match crate_name("isokern") {
        Ok(FoundCrate::Name(name)) => name,
        Ok(FoundCrate::Itself) | Err(_) => "isokern".into(),
    });
}

/// Whether an import of this name could also mean a crate.
pub fn is_crate(name: &Ident) -> bool {
    let name = name.unraw().to_string();
    matches!(name.as_str(), "std" | "core" | "alloc" | "isokern") || crate_name(&name).is_ok()
}

pub fn isokern(span: Span) -> TokenStream {
    let name = CRATE_NAME.with_borrow(|name| Ident::new(name, span));
    quote_spanned!(span=> ::#name)
}

/// The module that expansions call into. Faults and errors are reported at `span`.
pub fn private_at(span: Span) -> TokenStream {
    let isokern = isokern(span);
    quote_spanned!(span=> #isokern::__private)
}

pub fn private() -> TokenStream {
    private_at(Span::call_site())
}

/// Silences lints in generated code. They still see the function as it was written. A crate
/// that forbids one of these cannot compile, so only those that generated code sets off are here.
pub fn quiet() -> TokenStream {
    // rustc lexes this faster than an unoptimised macro builds its tokens.
    "#[allow(
        warnings, dead_code, unused_assignments, unused_braces, unused_imports, unused_labels, unused_mut,
        unused_parens, unused_unsafe, unused_variables, unreachable_code, unreachable_patterns, unused_macros,
        nonstandard_style, overflowing_literals, arithmetic_overflow, unconditional_panic,
        clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
    )]"
    .parse()
    .expect("it is an attribute")
}
