//! The float operations that have one right result, computed without the host's C library.
//!
//! Where the target has no instruction for `mul_add`, `floor` or `%`, std calls that library, and some get them
//! wrong: mingw's `fma` does. So these come from the crate `libm`, which uses the instruction if it finds one.

use std::hint::black_box;
use std::sync::LazyLock;

use libm::Libm;

/// Whether std's own are always single instructions, which the optimiser can also vectorise.
const ARE_INSTRUCTIONS: bool =
    cfg!(any(target_arch = "aarch64", all(target_arch = "x86_64", target_feature = "fma")));

/// `f32` or `f64`. Each method means what std's of the like name does.
#[allow(missing_docs)]
pub trait Exact: Copy {
    fn exact_floor(self) -> Self;
    fn exact_ceil(self) -> Self;
    fn exact_trunc(self) -> Self;
    fn exact_round_ties_even(self) -> Self;
    fn exact_mul_add(self, a: Self, b: Self) -> Self;
    fn exact_rem(self, divisor: Self) -> Self;
}

macro_rules! exact {
    ($($real:ident)*) => {$(
        impl Exact for $real {
            exact!(@method $real, exact_floor(): floor or floor);
            exact!(@method $real, exact_ceil(): ceil or ceil);
            exact!(@method $real, exact_trunc(): trunc or trunc);
            exact!(@method $real, exact_round_ties_even(): round_ties_even or roundeven);
            exact!(@method $real, exact_mul_add(a, b): mul_add or fma);

            #[inline(always)]
            fn exact_rem(self, divisor: Self) -> Self {
                Libm::<$real>::fmod(self, divisor)
            }
        }
    )*};
    (@method $real:ident, $name:ident($($operand:ident),*): $in_std:ident or $in_libm:ident) => {
        #[inline(always)]
        fn $name(self $(, $operand: Self)*) -> Self {
            if ARE_INSTRUCTIONS { self.$in_std($($operand),*) } else { Libm::<$real>::$in_libm(self $(, $operand)*) }
        }
    };
}

exact!(f32 f64);

/// Whether std's `mul_add` and roundings give these results on operands that show the usual mistakes.
pub fn std_agrees() -> bool {
    static AGREES: LazyLock<bool> = LazyLock::new(|| {
        single::agrees(f32::mul_add, [f32::floor, f32::ceil, f32::trunc, f32::round_ties_even])
            && double::agrees(f64::mul_add, [f64::floor, f64::ceil, f64::trunc, f64::round_ties_even])
    });
    *AGREES
}

macro_rules! comparisons {
    ($($module:ident: $real:ident;)*) => {$(
        mod $module {
            use super::*;

            pub fn agrees(mul_add: fn($real, $real, $real) -> $real, roundings: [fn($real) -> $real; 4]) -> bool {
                const EPSILON: $real = $real::EPSILON;
                let magnitudes = [
                    0.0, $real::from_bits(3), $real::MIN_POSITIVE, EPSILON / 2.0, 0.1, $real::next_down(0.5), 0.5,
                    1.0 + EPSILON, 1.5, 2.5, 4.0 / 3.0, 0.5 / EPSILON + 0.5, 1.0 / EPSILON + 1.0, 1e19, $real::MAX,
                    $real::INFINITY,
                ];
                let values = || black_box(magnitudes).into_iter().flat_map(|x| [x, -x]);
                let same = |a: $real, b: $real| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
                let ours = [$real::exact_floor, $real::exact_ceil, $real::exact_trunc, $real::exact_round_ties_even];
                // A product less its own rounding leaves just what a second rounding would lose.
                let fuses = |a: $real, b: $real| {
                    let addends = [-a * b, a, 1.0, -$real::MIN_POSITIVE];
                    addends.into_iter().all(|c| same(mul_add(a, b, c), a.exact_mul_add(b, c)))
                };
                values().all(|a| {
                    roundings.iter().zip(ours).all(|(theirs, ours)| same(theirs(a), ours(a))) && values().all(|b| fuses(a, b))
                })
            }
        }
    )*};
}

comparisons! {
    single: f32;
    double: f64;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_mistakes_are_noticed() {
        let right: [fn(f32) -> f32; 4] =
            [f32::exact_floor, f32::exact_ceil, f32::exact_trunc, f32::exact_round_ties_even];
        assert!(single::agrees(f32::exact_mul_add, right));
        assert!(!single::agrees(|a, b, c| a * b + c, right));
        assert!(!single::agrees(|a, b, c| (f64::from(a) * f64::from(b) + f64::from(c)) as f32, right));
        assert!(!single::agrees(f32::exact_mul_add, [right[0], right[1], |x| x as i32 as f32, right[3]]));
        assert!(!single::agrees(
            f32::exact_mul_add,
            [right[0], right[1], right[2], |x| (x + 0.5).exact_floor()]
        ));
    }
}
