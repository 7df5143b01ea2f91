//! Each operation on each pair of edge values, against the same function on the host.

#![allow(clippy::neg_cmp_op_on_partial_ord, reason = "drivers fold these as if there were no NaN")]

use isokern::prelude::*;
use isokern::{DeviceOptions, MathMode};

use super::compiles;
use crate::support;

/// Defines the kernel `each` for the function `results`, and a test that compares the two.
macro_rules! agree_with_the_host {
    ($ty:ty, $count:literal, $modes:expr) => {
        #[kernel]
        fn each(edges: &[$ty], out: &mut Global<[u64; $count]>) {
            let i = get_global_id(0);
            if i < out.len() {
                out[i] = results(edges[i / edges.len()], edges[i % edges.len()]);
            }
        }

        #[test]
        fn every_device_agrees_with_the_host() -> isokern::Result<()> {
            let edges = edges();
            for mode in $modes {
                for device in support::devices_with(&DeviceOptions::default().math(mode)) {
                    if stringify!($ty) == "f64" && !support::has_f64(&device) {
                        continue;
                    }
                    let mut out = device.zeros(edges.len() * edges.len())?;
                    each::launch(&device, Grid::covering(out.len()), &device.upload(&edges)?, &mut out)?;
                    for (i, found) in out.to_vec()?.into_iter().enumerate() {
                        let (x, y) = (edges[i / edges.len()], edges[i % edges.len()]);
                        assert_eq!(found, results(x, y), "{x:?}, {y:?} on {} in {mode:?}", device.info().id);
                    }
                }
            }
            compiles(each::kernel());
            Ok(())
        }
    };
}

macro_rules! integers {
    ($($module:ident: $ty:ty),*) => {$(
        mod $module {
            use super::*;

            fn edges() -> Vec<$ty> {
                // The last two round the wrong way if they are converted to a float in two steps.
                let bits: [i128; 12] =
                    [0, 1, 3, -1, -7, 8, 33, 64, 1 << 32, 0x1234_5678_9ABC_DEF1, 0x8000_0080_0000_0001, 0x20_0000_2000_0001];
                bits.map(|bits| bits as $ty).into_iter().chain([<$ty>::MIN, <$ty>::MAX]).collect()
            }

            #[device]
            fn results(x: $ty, y: $ty) -> [u64; 18] {
                let divisor = if y == 0 { 7 } else { y };
                [
                    x.wrapping_add(y) as u64,
                    x.wrapping_sub(y) as u64,
                    x.wrapping_mul(y) as u64,
                    x.wrapping_div(divisor) as u64,
                    x.wrapping_rem(divisor) as u64,
                    x.wrapping_shl(y as u32) as u64,
                    x.wrapping_shr(y as u32) as u64,
                    x.wrapping_neg() as u64,
                    (!x ^ (x & y)) as u64,
                    x.min(y) as u64,
                    x.max(y) as u64,
                    (x < y) as u64,
                    x.count_ones() as u64,
                    x.leading_zeros() as u64,
                    x.trailing_zeros() as u64,
                    x.reverse_bits() as u64,
                    x as i8 as u16 as u64,
                    (x as f32).to_bits() as u64,
                ]
            }

            agree_with_the_host!($ty, 18, [MathMode::Precise]);
        }
    )*};
}

macro_rules! floats {
    ($($module:ident: $ty:ty),*) => {$(
        mod $module {
            use super::*;

            fn edges() -> Vec<$ty> {
                let values = [0.0, 0.3, 2.5, 127.5, 2147483648.0, 4294967296.0, 1.5e13 + 0.5, 1.1e17, 1e20, <$ty>::INFINITY, <$ty>::NAN];
                values.into_iter().flat_map(|x| [x, -x]).collect()
            }

            /// A NaN's sign and payload are not promised.
            #[device]
            fn bits(x: $ty) -> u64 {
                if x.is_nan() { u64::MAX } else { x.to_bits() as u64 }
            }

            #[device]
            fn results(x: $ty, y: $ty) -> [u64; 22] {
                [
                    bits((x + y) - x),
                    bits(x - x),
                    bits(x * 0.0),
                    bits(x + 0.0),
                    bits(x - -0.0),
                    bits(x * <$ty>::NEG_INFINITY),
                    bits(-x),
                    // The host leaves open which of two zeros is the greater.
                    bits(x.max(y).abs()),
                    bits(x.floor()),
                    bits(x.ceil()),
                    bits(x.trunc()),
                    bits(x.round_ties_even()),
                    bits(if x < y { x } else { y }),
                    (x != y) as u64,
                    (x != x) as u64,
                    !(x <= y) as u64,
                    x as i8 as u64,
                    x as u16 as u64,
                    x as i32 as u64,
                    x as u32 as u64,
                    x as i64 as u64,
                    x as u64,
                ]
            }

            agree_with_the_host!($ty, 22, [MathMode::Precise, MathMode::Strict]);
        }
    )*};
}

integers!(of_u8: u8, of_i8: i8, of_u16: u16, of_i16: i16, of_u32: u32, of_i32: i32, of_u64: u64, of_i64: i64);
floats!(of_f32: f32, of_f64: f64);
