//! The names that expansions use.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

const INTEGERS: &str = "u8 u16 u32 u64 usize i8 i16 i32 i64 isize";

/// Types whose names are lower-case, as those of modules are.
const OTHER_TYPES: &str = "bool f32 f64 f16 bf16 float2 float3 float4 uchar2 short2 ushort2 int2 int3 int4 \
    uint1 uint2 uint3 uint4 dim3 double2 half2";

const FLOAT_METHODS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil clamp copysign cos cosh \
    div_euclid exp exp2 exp_m1 floor fract hypot is_finite is_infinite is_nan is_normal is_sign_negative \
    is_sign_positive is_subnormal ln ln_1p log log10 log2 max midpoint min mul_add powf powi recip rem_euclid \
    round round_ties_even signum sin sin_cos sinh sqrt tan tanh to_bits to_degrees to_radians trunc from_bits";

const INTEGER_METHODS: &str = "abs abs_diff count_ones count_zeros div_ceil div_euclid ilog2 is_negative \
    is_positive is_power_of_two isqrt leading_zeros midpoint pow rem_euclid reverse_bits rotate_left \
    rotate_right signum swap_bytes trailing_zeros unsigned_abs checked_add checked_div checked_mul checked_sub \
    overflowing_add overflowing_mul overflowing_sub saturating_add saturating_mul saturating_sub wrapping_add \
    wrapping_mul wrapping_neg wrapping_shl wrapping_shr wrapping_sub";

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
    is_in(FLOAT_METHODS, &name.to_string()) || is_in(INTEGER_METHODS, &name.to_string())
}

/// Whether `owner::name` is an inherent function of a primitive.
pub fn is_inherent(owner: &str, name: &Ident) -> bool {
    let methods = if owner == "f32" || owner == "f64" { FLOAT_METHODS } else { INTEGER_METHODS };
    (owner == "f32" || owner == "f64" || is_integer(owner)) && is_in(methods, &name.to_string())
}

/// Which argument of this method or `module::function` of the library is a closure, and of how many values.
pub fn closure_parameter(callee: &str) -> Option<(usize, usize)> {
    let shapes = [
        ("then unwrap_or_else or_else", (0, 0)),
        ("map filter any all find position for_each and_then is_some_and is_none_or", (0, 1)),
        ("min_by_key max_by_key partition_point array::from_fn", (0, 1)),
        ("reduce min_by max_by Matrix::from_fn SymmetricMatrix::from_fn", (0, 2)),
        ("map_or block::sort", (1, 1)),
        ("fold block::reduce block::inclusive_scan warp::reduce warp::inclusive_scan", (1, 2)),
        ("block::exclusive_scan_and_total", (2, 2)),
    ];
    shapes.into_iter().find_map(|(callees, shape)| is_in(callees, callee).then_some(shape))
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

/// Silences lints in generated code. They still see the function as it was written.
pub fn quiet() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, unreachable_code, overflowing_literals, arithmetic_overflow,
            unconditional_panic, unsafe_op_in_unsafe_fn, missing_docs, missing_debug_implementations,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}
