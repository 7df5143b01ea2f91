//! The methods of std's numbers, on the values where implementations go wrong.

use isokern::prelude::*;

use super::{Cases, Outcome, Verdict, cases};
use crate::selftest::accuracy::function::Precision;
use crate::selftest::exact;

pub(super) const CASES: Cases = cases![
    methods_of_u8,
    methods_of_i16,
    methods_of_u32,
    methods_of_i32,
    methods_of_i64,
    methods_of_usize,
    methods_of_f32,
    methods_of_f64,
    methods_of_f16,
    methods_of_bf16,
];

macro_rules! first {
    ($first:expr $(, $other:expr)?) => {
        $first
    };
}

/// Compares `results` between the host and a device, on all pairs of `values`. Where std would ask the C library,
/// `=> reference` gives the host's side.
macro_rules! on_all_pairs {
    ($test:ident: $ty:ty, $values:expr, |$a:ident, $b:ident| [$($result:expr $(=> $reference:expr)?),* $(,)?]) => {
        fn $test(device: &Device) -> Outcome {
            const COUNT: usize = [$(stringify!($result)),*].len();

            #[device]
            #[allow(clippy::unnecessary_cast)]
            fn results($a: $ty, $b: $ty) -> [u64; COUNT] {
                [$($result.word()),*]
            }

            #[allow(clippy::unnecessary_cast)]
            fn references($a: $ty, $b: $ty) -> [u64; COUNT] {
                [$(first!($($reference,)? $result).word()),*]
            }

            #[kernel(math = precise)]
            fn apply(values: &[u64], outputs: &mut Global<[u64; COUNT]>) {
                let (a, b) = (get_group_id(0), get_local_id(0));
                outputs[get_global_id(0)] = results(<$ty>::of(values[a]), <$ty>::of(values[b]));
            }

            let values: Vec<$ty> = $values.into();
            let inputs = device.upload(&values.iter().map(|value| value.word()).collect::<Vec<_>>())?;
            let mut outputs = device.zeros(values.len().pow(2))?;
            apply::launch(device, Grid::new(values.len(), values.len()), &inputs, &mut outputs)?;
            let pairs = values.iter().flat_map(|a| values.iter().map(move |b| (*a, *b)));
            for ((a, b), found) in pairs.zip(outputs.to_vec()?) {
                let mut results = [$(stringify!($result)),*].into_iter().zip(found).zip(references(a, b));
                if let Some(((text, found), right)) = results.find(|((_, found), right)| found != right) {
                    return Err(Verdict::Failed(format!("`{text}` has the bits {found:#x}, not {right:#x}, for a = {a:?} and b = {b:?}")));
                }
            }
            Ok(())
        }
    };
}

#[device]
trait Word: Copy {
    fn word(self) -> u64;

    fn of(_word: u64) -> Self {
        unreachable!("only numbers are inputs")
    }
}

macro_rules! words {
    ($($ty:ty: |$value:ident| $word:expr, |$bits:ident| $back:expr;)*) => {$(
        #[device]
        #[allow(clippy::unnecessary_cast)]
        impl Word for $ty {
            fn word(self) -> u64 {
                let $value = self;
                $word
            }

            fn of($bits: u64) -> Self {
                $back
            }
        }
    )*};
    ($($ty:ty)*) => { words! { $($ty: |value| value as u64, |bits| bits as $ty;)* } };
}

words!(u8 i8 i16 u32 i32 u64 i64 usize);
words! {
    bool: |value| value as u64, |bits| bits != 0;
    // Canonicalise NaNs as integer bits: in a choice between floats, an optimiser may swap one NaN for
    // another.
    f32: |value| if value.is_nan() { f32::NAN.to_bits() } else { value.to_bits() }.into(), |bits| f32::from_bits(bits as u32);
    f64: |value| if value.is_nan() { f64::NAN.to_bits() } else { value.to_bits() }, |bits| f64::from_bits(bits);
    f16: |value| value.to_f32().word(), |bits| f16::from_f32(f32::of(bits));
    bf16: |value| value.to_f32().word(), |bits| bf16::from_f32(f32::of(bits));
}

#[device]
impl<T: Word> Word for Option<T> {
    fn word(self) -> u64 {
        self.map_or(0xDEAD_BEEF, |value| value.word())
    }
}

#[device]
impl<T: Word> Word for (T, bool) {
    fn word(self) -> u64 {
        self.0.word().rotate_left(1) ^ self.1 as u64
    }
}

macro_rules! integers {
    ($($test:ident: $ty:ty, |$a:ident, $b:ident| [$($more:expr),*];)*) => {$(
        on_all_pairs!($test: $ty, [0, 1, 2, 3, 10, 65, 127, !0, !1, !6, <$ty>::MIN, <$ty>::MAX, <$ty>::MAX / 2 + 1], |$a, $b| [
            $a.wrapping_add($b), $a.wrapping_mul($b), $a.wrapping_neg(), $a.overflowing_add($b), $a.overflowing_sub($b),
            $a.overflowing_mul($b), $a.checked_div($b), $a.checked_rem($b), $a.checked_rem_euclid($b), $a.checked_div_euclid($b),
            $a.saturating_add($b), $a.saturating_sub($b), $a.saturating_mul($b), $a.checked_pow($b as u32 % 70),
            $a.wrapping_shl($b as u32), $a.wrapping_shr($b as u32), $a.checked_shl($b as u32), $a.rotate_left($b as u32),
            $a.rotate_right($b as u32), $a.count_ones(), $a.leading_zeros(), $a.trailing_zeros(), $a.reverse_bits(), $a.to_be(), $a.unbounded_shr($b as u32), $a.unbounded_shl($b as u32),
            $a.abs_diff($b) as u64, $a.midpoint($b), $a.min($b), $a.clamp(2, 100), $a.checked_ilog2(), $a.max(1).ilog10(),
            $a.max(0).isqrt(), i16::try_from($a as i64).ok(), <$ty>::from_be_bytes($a.to_le_bytes()), $a as f32, $a as f64, $a as i8,
            $($more),*
        ]);
    )*};
}

integers! {
    methods_of_u8: u8, |a, b| [a.div_ceil(b.max(1)), a.checked_next_power_of_two(), a.saturating_add_signed(b as i8)];
    methods_of_i16: i16, |a, b| [a.wrapping_abs(), a.signum(), a.saturating_neg(), a.unsigned_abs() as u32];
    methods_of_u32: u32, |a, b| [a.is_multiple_of(b), a.is_power_of_two(), a.checked_add_signed(b as i32)];
    methods_of_i32: i32, |a, b| [a.checked_abs(), a.saturating_pow(b as u32 % 40), a.wrapping_div(b | 1)];
    methods_of_i64: i64, |a, b| [a.wrapping_rem(b | 1), a.is_negative(), a.checked_neg()];
    methods_of_usize: usize, |a, b| [a.div_ceil(b.max(1)), a.wrapping_pow(b as u32)];
}

macro_rules! floats {
    ($($test:ident: $ty:ty, $precision:ident;)*) => {$(
        on_all_pairs!($test: $ty, [0.0, -0.0, <$ty>::next_down(0.5), 1.0, -1.5, 2.5, -5.5, 3.0, 1e20, -8388609.0, 1e12 + 0.5, <$ty>::INFINITY, <$ty>::NEG_INFINITY, <$ty>::NAN], |a, b| [
            a.round() => exact::round(a as f64) as $ty,
            a.round_ties_even() => exact::round_ties_even(a as f64) as $ty,
            a.floor() => exact::floor(a as f64) as $ty,
            a.ceil() => exact::ceil(a as f64) as $ty,
            a.trunc() => exact::trunc(a as f64) as $ty,
            a.fract() => a - exact::trunc(a as f64) as $ty,
            a.mul_add(b, 0.1) => exact::mul_add(a as f64, b as f64, 0.1 as $ty as f64, Precision::$precision) as $ty,
            a % b => exact::remainder(a as f64, b as f64) as $ty,
            a.rem_euclid(b) => match exact::remainder(a as f64, b as f64) as $ty {
                rest if rest < 0.0 => rest + b.abs(),
                rest => rest,
            },
            a.div_euclid(b) => match exact::trunc((a / b) as f64) as $ty {
                quotient if exact::remainder(a as f64, b as f64) < 0.0 => quotient - b.signum(),
                quotient => quotient,
            },
            a + b, a - b, a * b, a / b, -a, a < b, a == b, a != b, a >= b, a.sqrt(), a.abs(), a.signum(), a.copysign(b),
            a.min(b) + 0.0, a.max(b) + 0.0, a.clamp(-2.0, 2.0), a.recip(), a.to_degrees(), a.to_radians(), a.midpoint(b), a.is_finite(),
            a.is_normal(), a.next_up(), a.next_down(), a.total_cmp(&b) as i8, a.partial_cmp(&b).map(|order| order as i8), a as u8, a as i32, a as u32, a as i64, a as usize, a as f32,
        ]);
    )*};
}

floats! {
    methods_of_f32: f32, Single;
    methods_of_f64: f64, Double;
}

macro_rules! halves {
    ($($test:ident: $ty:ty;)*) => {$(
        on_all_pairs!($test: $ty, [0.0, -0.0, 0.1, 1.0, -2.5, 300.0, 65504.0, f32::INFINITY, f32::NAN].map(<$ty>::from_f32), |a, b| [
            a + b, a - b, a * b, a / b, -a, a < b, a == b, a != b, a >= b, f32::from(a), a.is_finite(), <$ty>::from_f64(a.to_f64() / 3.0), a * <$ty>::PI,
        ]);
    )*};
}

halves! {
    methods_of_f16: f16;
    methods_of_bf16: bf16;
}
