//! The names that expansions use.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

const FLOATS: &str = "f16 bf16 f32 f64";
const INTEGERS: &str = "u8 u16 u32 u64 usize i8 i16 i32 i64 isize";

/// Types whose names are lower-case, as those of modules are.
const OTHER_TYPES: &str = "bool f32 f64 f16 bf16 float2 float3 float4 uchar2 short2 ushort2 int2 int3 int4 \
    uint1 uint2 uint3 uint4 dim3 double2 half2";

const FLOAT_METHODS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil clamp copysign cos cosh \
    div_euclid exp exp2 exp_m1 floor fract hypot is_finite is_infinite is_nan is_normal is_sign_negative \
    is_sign_positive is_subnormal ln ln_1p log log10 log2 max midpoint min mul_add powf powi recip rem_euclid \
    round round_ties_even signum sin sin_cos sinh sqrt tan tanh to_bits to_degrees to_radians trunc from_bits \
    next_down next_up total_cmp from_be_bytes from_le_bytes to_be_bytes to_le_bytes \
    from_ne_bytes to_ne_bytes";

const HALF_METHODS: &str = "copysign from_bits from_f32 from_f64 is_finite is_infinite is_nan is_sign_negative \
    is_sign_positive max min to_bits to_f32 to_f64";

const INTEGER_METHODS: &str = "abs_diff checked_add checked_div checked_div_euclid checked_ilog2 \
    checked_mul checked_neg checked_pow checked_rem checked_rem_euclid checked_shl checked_shr checked_sub \
    count_ones count_zeros div_euclid from_be_bytes from_le_bytes ilog ilog10 ilog2 isqrt leading_ones \
    leading_zeros midpoint overflowing_add overflowing_div overflowing_mul overflowing_neg overflowing_pow \
    overflowing_rem overflowing_shl overflowing_shr overflowing_sub pow rem_euclid reverse_bits rotate_left \
    rotate_right saturating_add saturating_div saturating_mul saturating_pow saturating_sub swap_bytes to_be \
    to_be_bytes to_le to_le_bytes trailing_ones trailing_zeros unbounded_shl unbounded_shr wrapping_add \
    wrapping_div wrapping_div_euclid wrapping_mul wrapping_neg wrapping_pow wrapping_rem wrapping_rem_euclid \
    wrapping_shl wrapping_shr wrapping_sub from_be from_le from_ne_bytes to_ne_bytes checked_ilog checked_ilog10";

const SIGNED_METHODS: &str = "abs cast_unsigned checked_abs is_negative is_positive overflowing_abs \
    saturating_abs saturating_neg signum unsigned_abs wrapping_abs wrapping_add_unsigned \
    checked_add_unsigned checked_isqrt checked_sub_unsigned saturating_add_unsigned saturating_sub_unsigned \
    wrapping_sub_unsigned";

const UNSIGNED_METHODS: &str = "cast_signed checked_add_signed checked_next_power_of_two div_ceil \
    is_multiple_of is_power_of_two next_multiple_of next_power_of_two saturating_add_signed \
    wrapping_add_signed checked_next_multiple_of checked_sub_signed saturating_sub_signed wrapping_sub_signed";

pub fn is_in(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| entry == name)
}

pub fn is_integer(name: &str) -> bool {
    is_in(INTEGERS, name)
}

/// Whether a segment of a path names a type, a trait or a variant, going by Rust's conventions.
pub fn is_type_like(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
        || is_integer(name)
        || is_in(OTHER_TYPES, name)
        || is_in("real float scalar", name)
        || name.ends_with("_t")
}

/// Whether numbers have an inherent method of this name, which must win over a user's trait.
pub fn is_number_method(name: &Ident) -> bool {
    numbers_with(name).next().is_some()
}

/// The numbers that have an inherent function of this name.
pub fn numbers_with(name: &Ident) -> impl Iterator<Item = &'static str> {
    FLOATS.split(' ').chain(INTEGERS.split(' ')).filter(|owner| is_inherent(owner, name))
}

pub fn is_number(name: &str) -> bool {
    is_integer(name) || is_in(FLOATS, name)
}

/// Whether `owner::name` is an inherent function of a number.
pub fn is_inherent(owner: &str, name: &Ident) -> bool {
    let lists = match owner {
        "f32" | "f64" => [FLOAT_METHODS, ""],
        "f16" | "bf16" => [HALF_METHODS, ""],
        _ if !is_integer(owner) => return false,
        _ if owner.starts_with('i') => [INTEGER_METHODS, SIGNED_METHODS],
        _ => [INTEGER_METHODS, UNSIGNED_METHODS],
    };
    let name = name.to_string();
    lists.iter().any(|list| is_in(list, &name))
}

/// The module and the number of arguments, if the library has a form of a free function of std by this name.
pub fn function_of_std(name: &str) -> Option<(&'static str, usize)> {
    match name {
        "swap" | "replace" => Some(("mem", 2)),
        "take" => Some(("mem", 1)),
        "min" | "max" => Some(("cmp", 2)),
        "from_fn" => Some(("array", 1)),
        _ => None,
    }
}

/// Which arguments of this method or `module::function` of the library are closures, and of how many values.
pub fn closure_parameters(callee: &str) -> impl Iterator<Item = (usize, usize)> {
    let shapes = [
        ("then then_with unwrap_or_else or_else ok_or_else map_or_else get_or_insert_with fill_with", (0, 0)),
        (
            "map filter any all find position for_each and_then is_some_and is_none_or is_ok_and map_err",
            (0, 1),
        ),
        ("filter_map find_map min_by_key max_by_key sort_by_key sort_unstable_by_key", (0, 1)),
        ("binary_search_by partition_point array::from_fn", (0, 1)),
        ("reduce min_by max_by sort_by sort_unstable_by Matrix::from_fn SymmetricMatrix::from_fn", (0, 2)),
        ("map_or map_or_else binary_search_by_key block::sort", (1, 1)),
        ("fold block::reduce block::inclusive_scan warp::reduce warp::inclusive_scan", (1, 2)),
        ("block::exclusive_scan_and_total", (2, 2)),
    ];
    shapes.into_iter().filter_map(|(callees, shape)| is_in(callees, callee).then_some(shape))
}

/// The sibling of an associated function. rustc shows this name when `#[device]` is missing.
pub fn sibling(name: &Ident) -> Ident {
    format_ident!("{}__needs_the_device_attribute", name.unraw(), span = name.span())
}

/// The sibling that `receiver.name()` calls.
pub fn method_sibling(name: &Ident) -> Ident {
    if is_number_method(name) {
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
    is_in("std core alloc isokern", &name) || crate_name(&name).is_ok()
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
    quote! {
        #[allow(
            warnings, dead_code, unused_assignments, unused_braces, unused_imports, unused_labels, unused_mut,
            unused_parens, unused_unsafe, unused_variables, unreachable_code, unreachable_patterns,
            nonstandard_style, overflowing_literals, arithmetic_overflow, unconditional_panic,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}
