//! Bins of equal width.
//!
//! An item's bin is usually `(item - low) * scale`. Where the range is too extreme for that, or the bins too
//! many, it is computed in fixed point. Neither way depends on subnormal floats, which `fast` may flush to
//! zero.

use isokern::prelude::*;
use isokern::{Error, Reason, Result};

use super::Binning;

/// Bins of equal width that cover `low..high`, for `f32` or `f64`. NaNs are not counted.
///
/// A value on the edge between two bins counts in the upper one. An edge is only as sharp as the floats that
/// define it: of ten bins from 0 to 1, the eighth holds `0.7_f32`, which is a little under 0.7. A value that is under an edge by
/// more than `32 * EPSILON` of the range's width is always in the lower bin.
#[derive(Clone, Copy, Debug, DeviceType)]
#[repr(C)]
pub struct EvenBins<T> {
    low: T,
    high: T,
    /// Bins per unit. It is 0 until `fitted` sets it.
    scale: T,
}

impl<T: isokern::Real> EvenBins<T> {
    /// The bins from `low` up to `high`.
    ///
    /// # Errors
    /// `InvalidArgument` unless both are finite, and `low < high`.
    pub fn new(low: T, high: T) -> Result<Self> {
        if low.is_finite() && high.is_finite() && low < high {
            // Items are compared by their bits, where -0 is less than +0. An end of -0 keeps both zeros on
            // the same side.
            let [low, high] = [low, high].map(|end| if end == T::ZERO { -T::ZERO } else { end });
            return Ok(Self { low, high, scale: T::ZERO });
        }
        let message = format!("even bins need a finite range that is not empty, not {low:?}..{high:?}");
        Err(Error::new(Reason::InvalidArgument, message).logged())
    }
}

macro_rules! even_bins {
    ($($module:ident: $real:ident, $bits:ident, $signed:ident, fits $most_bins:expr;)*) => {$(
        mod $module {
            use super::*;

            const FRACTION_BITS: u32 = $real::MANTISSA_DIGITS - 1;
            const BIAS: u32 = $real::MAX_EXP as u32 - 1;
            /// With more bins, the product's rounding error is a sizeable part of a bin.
            const MOST_FITTED_BINS: u32 = $most_bins;
            /// While the larger end's exponent is within this of 0, no width or scale overflows or becomes
            /// subnormal.
            const FITTED_DOUBLINGS: u32 = BIAS / 2;

            /// An integer that sorts like the float, with the NaNs beyond the infinities.
            #[device(inline = always)]
            fn rank(x: $real) -> $signed {
                let bits = x.to_bits() as $signed;
                bits ^ ((bits >> ($bits::BITS - 1)) & $signed::MAX)
            }

            /// The biased exponent. A subnormal has that of the least normal number.
            #[device]
            fn exponent(x: $real) -> u32 {
                (((x.to_bits() << 1) >> (FRACTION_BITS + 1)) as u32).max(1)
            }

            /// The significand of `|x|` as an integer, including the implicit bit.
            #[device]
            fn significand(x: $real) -> $bits {
                ((x.to_bits() << 1) >> 1) - (((exponent(x) - 1) as $bits) << FRACTION_BITS)
            }

            /// `x` rounded down, in units of 2⁻⁶¹ times the power of two with the biased exponent `top`.
            #[device]
            fn fixed_point(x: $real, top: u32) -> i64 {
                let digits = (significand(x) as i64) << (61 - FRACTION_BITS);
                (if x.is_sign_negative() { -digits } else { digits }) >> (top - exponent(x)).min(63)
            }

            /// Whether the exact product `scale * width` is below `bins`. The two are nearly equal, so the
            /// low bits of their difference give its sign.
            #[device]
            fn falls_short(scale: $real, width: $real, bins: u32) -> bool {
                let places = 2 * (BIAS + FRACTION_BITS) - exponent(scale) - exponent(width);
                let product = significand(scale).wrapping_mul(significand(width));
                (product.wrapping_sub((bins as $bits).unbounded_shl(places)) as $signed) < 0
            }

            #[device]
            impl Binning<$real> for EvenBins<$real> {
                fn bin(&self, item: $real, bins: u32) -> Option<u32> {
                    if let Some(fitted) = self.fitted(bins) {
                        return fitted.fitted_bin(item, bins);
                    }
                    if rank(item) < rank(self.low) || rank(item) >= rank(self.high) {
                        return None;
                    }
                    // Round `item` up and the ends down, so that an item on an edge stays in the upper bin.
                    let top = exponent(self.low).max(exponent(self.high));
                    let low = fixed_point(self.low, top);
                    let item = -fixed_point($real::from_bits(item.to_bits() ^ (1 << ($bits::BITS - 1))), top);
                    Some(share_of_bins(item - low, fixed_point(self.high, top) - low, bins).min(bins.wrapping_sub(1)))
                }

                /// Computes `scale = bins / width`, rounded up just enough that an item on edge `k` gives a
                /// product of at least `k`.
                fn fitted(&self, bins: u32) -> Option<Self> {
                    let (low, high) = (self.low, self.high);
                    if bins > MOST_FITTED_BINS || exponent(low).max(exponent(high)).abs_diff(BIAS) > FITTED_DOUBLINGS {
                        return None;
                    }
                    let width = high - low;
                    let scale = bins as $real / width;
                    // With `2^k` bins, an edge's distance from `low` needs up to `k` more significant bits
                    // than `width`.
                    let has_spare_bits = width.to_bits().trailing_zeros() >= bins.trailing_zeros();
                    let subtracts_exactly = low == 0.0 || (has_spare_bits && high - width == low && width + low == high);
                    // Otherwise add three ulps, since that distance, the width and the scale may each have
                    // been rounded the wrong way.
                    let steps = if subtracts_exactly { falls_short(scale, width, bins) as $bits } else { 3 };
                    Some(Self { low, high, scale: $real::from_bits(scale.to_bits() + steps) })
                }

                fn fitted_bin(&self, item: $real, bins: u32) -> Option<u32> {
                    let bin = ((item - self.low) * self.scale) as u32;
                    let is_inside = rank(item) >= rank(self.low) && rank(item) < rank(self.high);
                    // Rounding may carry an item just under `high` past the last bin.
                    if is_inside { Some(bin.min(bins.wrapping_sub(1))) } else { None }
                }
            }
        }
    )*};
}

even_bins! {
    single: f32, u32, i32, fits 1 << 16;
    double: f64, u64, i64, fits u32::MAX - 1;
}

/// `part * bins / whole`, rounded down. A result within 2⁻¹⁶ below an integer may round up. `part` is at most
/// `whole`.
///
/// Integer division is slow on a GPU, so this estimates the quotient in `f32`, and corrects it from the
/// remainder.
#[device]
fn share_of_bins(part: i64, whole: i64, bins: u32) -> u32 {
    /// The first estimate is off by less than this. With `whole` cut to 50 bits, its remainder fits an `i64`.
    const MOST_ERROR: i64 = 1 << 12;
    let dropped = 14_u32.saturating_sub(whole.leading_zeros());
    let (part, whole) = (-(-part >> dropped), whole >> dropped);
    let inverse = 1.0 / whole as f32;
    let remainder = |guess: i64| part.wrapping_mul(bins as i64).wrapping_sub(guess.wrapping_mul(whole));

    let rough = (part as f32 * inverse * bins as f32) as u32 as i64;
    // The cast only rounds positive numbers down, so bias the correction by `MOST_ERROR`.
    let close = rough - MOST_ERROR + (remainder(rough) as f32 * inverse + MOST_ERROR as f32) as u32 as i64;
    let rest = remainder(close);
    (close + (rest >= whole) as i64 - (rest < 0) as i64).min(u32::MAX as i64) as u32
}
