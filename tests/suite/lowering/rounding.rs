//! `/`, `sqrt` and `mul_add` are correctly rounded where that is hardest, and `precise` fuses without losing anything.

use isokern::Result;
use isokern::prelude::*;
use isokern_compiler::ir::exact::Exact;

use crate::support;

/// Whether `root` is the `f32` nearest to the square root of the positive, finite `f32` with these bits.
#[device]
fn is_nearest_root(bits: u32, root: u32) -> bool {
    let parts = |bits: u32| {
        (u64::from(bits & 0x7f_ffff | u32::from(bits >> 23 != 0) << 23), (bits >> 23).max(1) as i32 - 150)
    };
    let ((x, x_exponent), (root, root_exponent)) = (parts(bits), parts(root));
    // The midpoints on either side, in quarters of the root's last place. The gap below a power of two is narrower.
    let (below, above) = (4 * root - if root == 1 << 23 { 1 } else { 2 }, 4 * root + 2);
    let shift = x_exponent - 2 * root_exponent + 4;
    (0..=x.leading_zeros() as i32).contains(&shift) && (below * below..above * above).contains(&(x << shift))
}

#[isokern::test]
fn every_square_root_of_an_f32_is_the_nearest(device: &Device) -> Result<()> {
    #[kernel]
    fn try_all(step: usize, wrong: &[Atomic<u32>]) {
        for bits in (get_global_id(0) * step..1 << 32).step_by(get_global_size(0) * step) {
            let (bits, x) = (bits as u32, f32::from_bits(bits as u32));
            let root = x.sqrt();
            let is_right = match bits {
                0 | 0x8000_0000 | 0x7f80_0000 => root.to_bits() == bits,
                1..0x7f80_0000 => is_nearest_root(bits, root.to_bits()),
                _ => root.is_nan(),
            };
            if !is_right {
                wrong[0].fetch_add(1);
                wrong[1].store(bits);
            }
        }
    }
    assert!(
        ![2_f32.sqrt().next_down(), 2_f32.sqrt().next_up()]
            .iter()
            .any(|it| is_nearest_root(2_f32.to_bits(), it.to_bits()))
    );
    let is_fast = device.info().is_hardware_gpu;
    if !is_fast {
        support::skip("a GPU", "other devices take the square root of only a sample of the `f32`s");
    }
    let (step, threads, mut wrong) =
        if is_fast { (1, 1 << 20, device.zeros(2)?) } else { (65_521, 1024, device.zeros(2)?) };
    try_all::launch(device, Grid::covering(threads), step, &mut wrong)?;
    assert_eq!(wrong.to_vec()?, [0, 0], "how many are wrong, and the bits of one");
    Ok(())
}

/// Integers of `digits` bits whose quotient lies as near to the midpoint of two floats as any can.
fn hard_pairs(digits: u32, count: usize) -> Vec<(u64, u64)> {
    let (mut random, mut pairs) = (Philox::new(digits.into(), 0), Vec::new());
    while pairs.len() < count {
        let divisor = random.next_u64() >> (64 - digits) | 1 << (digits - 1) | 1;
        let inverse =
            (0..6).fold(divisor, |x, _| x.wrapping_mul(2_u64.wrapping_sub(divisor.wrapping_mul(x))));
        for (miss, shift) in [(1_i64, digits), (-1, digits), (1, digits + 1), (-1, digits + 1)] {
            // `midpoint * divisor` misses a multiple of `2^shift` by one.
            let midpoint = inverse.wrapping_mul(miss as u64) & ((1 << shift) - 1) | 1 << digits;
            let dividend = (i128::from(midpoint) * i128::from(divisor) - i128::from(miss)) >> shift;
            pairs.extend((dividend >> digits == 0).then_some((dividend as u64, divisor)));
        }
    }
    pairs
}

macro_rules! cases {
    ($($module:ident: $real:ident),*) => {$(
        mod $module {
            use super::*;

            /// Both ends of the range, and both sides of the limits at which a routine changes its course.
            fn edges() -> Vec<$real> {
                let (least, most) = ($real::MIN_POSITIVE, $real::MAX);
                let scales = [least, least / $real::EPSILON * 8.0, 1.0, 1.0 / least, f32::MIN_POSITIVE as _, f32::MAX as _];
                let near = scales.into_iter().flat_map(|x| [x / 3.0, x.next_down(), x, x * 1.1, x * 2.7]);
                let all = near.chain([0.0, $real::from_bits(1), most, $real::INFINITY, $real::NAN]);
                all.flat_map(|x| [x, -x]).collect()
            }

            #[device]
            fn results([a, b, c]: [$real; 3]) -> [$real; 14] {
                [
                    a.mul_add(b, c), a / b, a.sqrt(), a / 3.0, a / 0.25, a / $real::MAX, a + b, a - b, a * b,
                    a.floor(), a.ceil(), a.trunc(), a.round_ties_even(), a as f32 as $real,
                ]
            }

            #[kernel]
            fn each(inputs: &[[$real; 3]], outputs: &mut Global<[$real; 14]>) {
                let i = get_global_id(0);
                if i < inputs.len() {
                    outputs[i] = results(inputs[i]);
                }
            }

            #[isokern::test]
            fn the_hard_cases_are_rounded_as_on_the_host(device: &Device) -> Result<()> {
                if stringify!($real) == "f64" && !support::has_f64(device) {
                    return Ok(());
                }
                let (digits, edges, mut random) = ($real::MANTISSA_DIGITS, edges(), Philox::new(1, 0));
                let mut inputs = Vec::new();
                for (a, b) in hard_pairs(digits, if device.info().is_hardware_gpu { 1 << 20 } else { 1 << 11 }) {
                    let [a, b] = [a, b].map(|it| it as $real * $real::EPSILON);
                    let mut any = || $real::from_bits(random.next_u64() as _);
                    let mut scaled = |x: $real| x * $real::from_bits(any().to_bits() >> (digits - 1) << (digits - 1));
                    inputs.extend([[a, b, -a * b], [scaled(a), scaled(b), any()]]);
                    // Their sums, products and narrowed values lie around the subnormals.
                    let fraction = (random.next_u32() >> (random.next_u32() % 32)) as $real / (1 << 30) as $real;
                    let tiny = fraction * $real::MIN_POSITIVE;
                    inputs.extend([[tiny, -b * $real::MIN_POSITIVE, 0.0], [tiny, a, -tiny]]);
                    inputs.push([a * fraction * f32::MIN_POSITIVE as $real, b, 0.0]);
                }
                for (i, (&a, &b)) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))).enumerate() {
                    inputs.extend([[a, b, 0.0], [a, b, edges[i * 7 / 5 % edges.len()]]]);
                }
                let mut outputs = device.zeros(inputs.len())?;
                each::launch(device, Grid::covering(inputs.len()), &device.upload(&inputs)?, &mut outputs)?;
                for (found, input @ [a, b, c]) in outputs.to_vec()?.into_iter().zip(inputs) {
                    // The host's own `mul_add` is not right on every platform.
                    let mut wanted = results(input);
                    wanted[0] = a.exact_mul_add(b, c);
                    let bits = |row: [$real; 14]| row.map(|x| (!x.is_nan()).then_some(x.to_bits()));
                    assert!(bits(found) == bits(wanted), "{input:?} gives {found:?}, not {wanted:?}");
                }
                Ok(())
            }

            #[isokern::test]
            fn a_sum_of_products_rounds_once_or_twice_and_keeps_its_order(device: &Device) -> Result<()> {
                #[kernel(math = precise)]
                fn combine(rows: &mut Global<[$real; 4]>) {
                    let [a, b, c, _] = rows[get_global_id(0)];
                    rows[get_global_id(0)] = [a * b + c, c - b * c * a, a * c - b, (a + 1e18) - 1e18];
                }
                if stringify!($real) == "f64" && !support::has_f64(device) {
                    return Ok(());
                }
                let tiny = $real::MIN_POSITIVE / 64.0;
                let inputs = [[0.1, 0.3, -0.03, 0.0], [3.3, -0.7, 2.31, 0.0], [tiny, 3.0, tiny, 0.0], [0.0, -1.0, -0.0, 0.0]];
                let mut rows = device.upload(&inputs)?;
                combine::launch(device, Grid::new(1, inputs.len()), &mut rows)?;
                for (found, [a, b, c, _]) in rows.to_vec()?.into_iter().zip(inputs) {
                    let terms = [[a, b, c], [b * c, -a, c], [a, c, -b], [0.0, 0.0, 0.0]];
                    for (found, [x, y, z]) in found.into_iter().zip(terms) {
                        let allowed = [x * y + z, x.exact_mul_add(y, z)];
                        assert!(allowed.map(<$real>::to_bits).contains(&found.to_bits()), "{found:?} for {allowed:?}");
                    }
                }
                Ok(())
            }
        }
    )*};
}

cases!(of_f32: f32, of_f64: f64);
