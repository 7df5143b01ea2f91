//! The inherent functions of numbers that the library has. Rust prefers them to those of a user's trait, so their
//! siblings need names of their own.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Primitive;

const FLOAT: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil clamp copysign cos cosh div_euclid exp \
    exp2 exp_m1 floor fract from_be_bytes from_bits from_le_bytes from_ne_bytes hypot is_finite \
    is_infinite is_nan is_normal is_sign_negative is_sign_positive is_subnormal ln ln_1p log \
    log10 log2 max midpoint min mul_add next_down next_up powf powi recip rem_euclid round \
    round_ties_even signum sin sin_cos sinh sqrt tan tanh to_be_bytes to_bits to_degrees \
    to_le_bytes to_ne_bytes to_radians total_cmp trunc";
const HALF: &str = "copysign from_bits from_f32 from_f64 is_finite is_infinite is_nan is_sign_negative \
    is_sign_positive max min to_bits to_f32 to_f64";
const INTEGER: &str = "abs_diff checked_add checked_div checked_div_euclid checked_ilog checked_ilog10 \
    checked_ilog2 checked_mul checked_neg checked_pow checked_rem checked_rem_euclid \
    checked_shl checked_shr checked_sub count_ones count_zeros div_euclid from_be from_be_bytes \
    from_le from_le_bytes from_ne_bytes ilog ilog10 ilog2 isqrt leading_ones leading_zeros \
    \
    max_value midpoint min_value overflowing_add overflowing_div overflowing_mul overflowing_neg overflowing_pow \
    overflowing_rem overflowing_shl overflowing_shr overflowing_sub pow rem_euclid reverse_bits \
    rotate_left rotate_right saturating_add saturating_div saturating_mul saturating_pow \
    saturating_sub swap_bytes to_be to_be_bytes to_le to_le_bytes to_ne_bytes trailing_ones \
    trailing_zeros unbounded_shl unbounded_shr wrapping_add wrapping_div wrapping_div_euclid \
    wrapping_mul wrapping_neg wrapping_pow wrapping_rem wrapping_rem_euclid wrapping_shl \
    wrapping_shr wrapping_sub";
const SIGNED: &str = "abs cast_unsigned checked_abs checked_add_unsigned checked_isqrt checked_sub_unsigned \
    is_negative is_positive overflowing_abs saturating_abs saturating_add_unsigned \
    saturating_neg saturating_sub_unsigned signum unsigned_abs wrapping_abs \
    wrapping_add_unsigned wrapping_sub_unsigned";
const UNSIGNED: &str = "cast_signed checked_add_signed checked_next_multiple_of checked_next_power_of_two \
    checked_sub_signed div_ceil is_multiple_of is_power_of_two next_multiple_of \
    next_power_of_two saturating_add_signed saturating_sub_signed wrapping_add_signed \
    wrapping_sub_signed";
const BYTE: &str = "eq_ignore_ascii_case is_ascii is_ascii_alphabetic is_ascii_alphanumeric is_ascii_control \
    is_ascii_digit is_ascii_graphic is_ascii_hexdigit is_ascii_lowercase is_ascii_punctuation \
    is_ascii_uppercase is_ascii_whitespace make_ascii_lowercase make_ascii_uppercase \
    to_ascii_lowercase to_ascii_uppercase";
const WIDE: &str = "checked_add checked_sub count_ones from_be_bytes from_le_bytes from_ne_bytes leading_zeros \
    overflowing_add overflowing_sub pow rotate_left rotate_right swap_bytes to_be_bytes \
    to_le_bytes to_ne_bytes trailing_zeros wrapping_add wrapping_mul wrapping_neg wrapping_shl \
    wrapping_shr wrapping_sub";

const NUMBERS: [&str; 16] = [
    "f16", "bf16", "f32", "f64", "u8", "u16", "u32", "u64", "usize", "u128", "i8", "i16", "i32", "i64",
    "isize", "i128",
];

/// For each function, the numbers that have it.
static OWNERS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut owners = HashMap::<_, Vec<_>>::new();
    for number in NUMBERS {
        let lists: &[&str] = match Primitive::of(number) {
            Some(Primitive::Float) => &[FLOAT],
            Some(Primitive::Half) => &[HALF],
            Some(Primitive::Byte) => &[INTEGER, UNSIGNED, BYTE],
            Some(Primitive::Unsigned) => &[INTEGER, UNSIGNED],
            Some(Primitive::Signed) => &[INTEGER, SIGNED],
            _ => &[WIDE],
        };
        lists
            .iter()
            .flat_map(|list| list.split_whitespace())
            .for_each(|name| owners.entry(name).or_default().push(number));
    }
    owners
});

/// The numbers that have an inherent function of this name.
pub fn numbers_with(name: &str) -> &'static [&'static str] {
    OWNERS.get(name).map_or(&[], Vec::as_slice)
}
