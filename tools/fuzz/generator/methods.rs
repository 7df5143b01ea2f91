//! The methods of integers and floats.
//!
//! A row is a name, a signature, and a template if it is not a plain method call. In a template, `$` is an
//! operand and `@` the type. The signature has a letter for the result and then one for each operand, so
//! `"OTw"` is `fn(T, u32) -> Option<T>`:
//!
//! ```text
//! T  the number's type      D  a divisor              w  a u32          O  an Option<T>
//! U  its unsigned form      P  a T above zero         s  a small u32    F  a (T, bool)
//!                           N  a T that is not NaN    b  a bool
//! ```

use super::Generator;
use super::types::{Type, U32};

type Row = (&'static str, &'static str, &'static str);

const INTEGER: &[Row] = &[
    ("wrapping_add", "TTT", ""),
    ("wrapping_sub", "TTT", ""),
    ("wrapping_mul", "TTT", ""),
    ("wrapping_div", "TTD", ""),
    ("wrapping_rem", "TTD", ""),
    ("wrapping_neg", "TT", ""),
    ("wrapping_shl", "TTw", ""),
    ("wrapping_shr", "TTw", ""),
    ("wrapping_pow", "TTs", ""),
    ("saturating_add", "TTT", ""),
    ("saturating_sub", "TTT", ""),
    ("saturating_mul", "TTT", ""),
    ("saturating_pow", "TTs", ""),
    ("checked_add", "OTT", ""),
    ("checked_sub", "OTT", ""),
    ("checked_mul", "OTT", ""),
    ("checked_div", "OTT", ""),
    ("checked_rem", "OTT", ""),
    ("checked_neg", "OT", ""),
    ("checked_shl", "OTw", ""),
    ("checked_shr", "OTw", ""),
    ("checked_pow", "OTs", ""),
    ("overflowing_add", "FTT", ""),
    ("overflowing_sub", "FTT", ""),
    ("overflowing_mul", "FTT", ""),
    ("count_ones", "wT", ""),
    ("count_zeros", "wT", ""),
    ("leading_zeros", "wT", ""),
    ("trailing_zeros", "wT", ""),
    ("leading_ones", "wT", ""),
    ("trailing_ones", "wT", ""),
    ("rotate_left", "TTw", ""),
    ("rotate_right", "TTw", ""),
    ("reverse_bits", "TT", ""),
    ("swap_bytes", "TT", ""),
    (
        "loop that gathers bytes",
        "TT",
        "({ let (x, mut all) = ($, 0_u64); for k in 0..@::BITS / 8 { all = all << 8 | (x >> (8 * k)) as u8 as u64; } all as @ })",
    ),
    (
        "loop that places bytes",
        "TT",
        "({ let (x, mut all) = ($, 0_@); for k in 0..@::BITS / 8 { all |= (x.rotate_left(8 * k + 8) as u8 as @) << (8 * k); } all })",
    ),
    ("div_euclid", "TTD", ""),
    ("rem_euclid", "TTD", ""),
    ("pow", "TTs", ""),
    ("abs_diff", "UTT", ""),
    ("ilog2", "wP", ""),
    ("isqrt", "TP", ""),
    ("min", "TTT", ""),
    ("max", "TTT", ""),
    ("clamp", "TTTT", "$.clamp($.min(3), $.max(3))"),
];

const SIGNED: &[Row] = &[
    ("abs", "TT", ""),
    ("wrapping_abs", "TT", ""),
    ("checked_abs", "OT", ""),
    ("saturating_abs", "TT", ""),
    ("saturating_neg", "TT", ""),
    ("unsigned_abs", "UT", ""),
    ("signum", "TT", ""),
    ("is_negative", "bT", ""),
    ("is_positive", "bT", ""),
    ("checked_add_unsigned", "OTU", ""),
    ("checked_sub_unsigned", "OTU", ""),
];

const UNSIGNED: &[Row] = &[
    ("div_ceil", "TTD", ""),
    ("next_multiple_of", "TTD", ""),
    ("is_multiple_of", "bTT", ""),
    ("is_power_of_two", "bT", ""),
    ("next_power_of_two", "TT", ""),
    ("checked_next_multiple_of", "OTT", ""),
];

/// Rust leaves open which zero `min` and `max` return, so adding zero makes both positive.
const FLOAT: &[Row] = &[
    ("float abs", "TT", ""),
    ("float signum", "TT", ""),
    ("copysign", "TTN", ""),
    ("floor", "TT", ""),
    ("ceil", "TT", ""),
    ("trunc", "TT", ""),
    ("fract", "TT", ""),
    ("round", "TT", ""),
    ("round_ties_even", "TT", ""),
    ("sqrt", "TT", ""),
    ("recip", "TT", ""),
    ("mul_add", "TTTT", ""),
    ("to_degrees", "TT", ""),
    ("to_radians", "TT", ""),
    ("float div_euclid", "TTT", ""),
    ("float rem_euclid", "TTT", ""),
    ("float min", "TTT", "($.min($) + 0.0)"),
    ("float max", "TTT", "($.max($) + 0.0)"),
    ("float clamp", "TTT", "$.clamp(-1.5, $.max(2.0))"),
    ("to_bits", "UN", ""),
    ("from_bits", "TU", "plain_@(@::from_bits($))"),
    ("is_nan", "bT", ""),
    ("is_finite", "bT", ""),
    ("is_infinite", "bT", ""),
    ("is_normal", "bT", ""),
    ("is_sign_negative", "bN", ""),
    ("is_sign_positive", "bN", ""),
];

const TRANSCENDENTAL: &[Row] = &[
    ("sin", "TT", ""),
    ("cos", "TT", ""),
    ("tan", "TT", ""),
    ("sin_cos", "TT", "({ let (s, c) = $.sin_cos(); s - 2.0 * c })"),
    ("asin", "TT", ""),
    ("acos", "TT", ""),
    ("atan", "TT", ""),
    ("atan2", "TTT", ""),
    ("sinh", "TT", ""),
    ("cosh", "TT", ""),
    ("tanh", "TT", ""),
    ("asinh", "TT", ""),
    ("acosh", "TT", ""),
    ("atanh", "TT", ""),
    ("exp", "TT", ""),
    ("exp2", "TT", ""),
    ("exp_m1", "TT", ""),
    ("ln", "TT", ""),
    ("log2", "TT", ""),
    ("log10", "TT", ""),
    ("ln_1p", "TT", ""),
    ("cbrt", "TT", ""),
    ("hypot", "TTT", ""),
    ("powf", "TTT", ""),
    ("powi", "TTs", "$.powi($ as i32 - 3)"),
];

impl Generator {
    /// A method call, converted to `wanted`: a number, a `bool`, or an `Option` of an integer.
    pub fn method_for(&mut self, wanted: &Type, depth: u32) -> String {
        let (ty, results) = match wanted {
            Type::Bool => (self.number_type(), "bF"),
            Type::Option(inner) => ((**inner).clone(), "O"),
            _ if self.chance(15) => (self.number_type(), "TUwOF"),
            _ => (wanted.clone(), "TUwOF"),
        };
        let mut rows = match ty {
            Type::Float(_) if self.allows_transcendentals && wanted.is_number() && self.chance(60) => {
                self.is_transcendental = true;
                TRANSCENDENTAL.to_vec()
            }
            Type::Float(_) => FLOAT.to_vec(),
            _ => [INTEGER, if ty.is_signed() { SIGNED } else { UNSIGNED }].concat(),
        };
        rows.retain(|(_, letters, _)| results.contains(&letters[..1]));
        let (name, letters, template) = self.random.pick(&rows);
        self.note(name);
        let mut operands: Vec<_> =
            letters[1..].chars().map(|letter| self.operand(letter, &ty, depth)).collect();
        let call = if template.is_empty() {
            format!("{}.{}({})", operands.remove(0), name.trim_start_matches("float "), operands.join(", "))
        } else {
            let template = template.replace('@', &ty.to_string());
            operands.push(String::new());
            template.split('$').zip(&operands).map(|(text, operand)| format!("{text}{operand}")).collect()
        };
        match (&letters[..1], wanted) {
            ("F", Type::Bool) => format!("{call}.1"),
            (_, Type::Bool | Type::Option(_)) => call,
            ("T", _) if ty == *wanted => call,
            ("F", _) => format!("({call}.0 as {wanted})"),
            ("O", _) => format!("({call}.unwrap_or(5) as {wanted})"),
            _ => format!("({call} as {wanted})"),
        }
    }

    fn operand(&mut self, letter: char, ty: &Type, depth: u32) -> String {
        match letter {
            'U' => self.expression(&ty.unsigned(), depth),
            'D' => self.divisor(ty, depth),
            'P' => format!("{}.max(1)", self.expression(ty, depth)),
            'N' => format!("plain_{ty}({})", self.expression(ty, depth)),
            'w' => self.expression(&U32, depth),
            's' => format!("({} % 9)", self.expression(&U32, depth)),
            _ => self.expression(ty, depth),
        }
    }
}
