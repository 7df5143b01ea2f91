//! Results are right on a host whose C library is not. This program plants wrong functions in its place.

// Elsewhere std uses instructions, or the linker does not let a program replace these.
#![cfg(all(target_os = "linux", target_arch = "x86_64", not(target_feature = "sse4.1")))]

use std::hint::black_box;

use isokern::prelude::*;
use isokern::{DeviceOptions, MathMode, Result};
use isokern_kernels::primitives::{Binning, EvenBins};
use isokern_kernels::selftest::accuracy;
use isokern_kernels::selftest::conformance::{self, Verdict};

macro_rules! plant {
    ($($double:ident, $single:ident: |$($operand:ident),*| $wrong:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $double($($operand: f64),*) -> f64 {
            $wrong
        }

        #[unsafe(no_mangle)]
        extern "C" fn $single($($operand: f32),*) -> f32 {
            $wrong
        }
    )*};
}

plant! {
    fma, fmaf: |a, b, c| a * b + c;
    round, roundf: |a| a + 0.5;
    rint, rintf: |a| a + 0.5;
    roundeven, roundevenf: |a| a + 0.5;
    floor, floorf: |a| a - 0.5;
    ceil, ceilf: |a| a + 0.5;
    trunc, truncf: |a| a - 0.5;
    fmod, fmodf: |a, b| a - b;
}

fn devices(math: MathMode) -> [Device; 2] {
    let options = DeviceOptions::default().math(math).check_overflow(false).stop_at_nan(false);
    ["cpu", "check"].map(|name| Device::open_with(name, &options).unwrap())
}

/// Its square needs more digits than it has.
const ODD: f64 = 1.0 + f64::EPSILON;

#[device]
fn results(odd: f64, tie: f32) -> [f64; 8] {
    let mut rest = tie;
    rest %= 0.75;
    let whole = [tie.round(), tie.round_ties_even(), tie.floor(), tie.ceil(), tie.trunc()].map(|x| x as f64);
    let lost = odd.mul_add(odd, -(1.0 + 2.0 * f64::EPSILON));
    [lost, whole[0], whole[1], whole[2], whole[3], whole[4], rest as f64, tie as f64 % 0.75]
}

const RIGHT: [f64; 8] = [f64::EPSILON * f64::EPSILON, 3.0, 2.0, 2.0, 3.0, 2.0, 0.25, 0.25];

#[test]
fn kernels_and_constant_folding_are_right_where_std_is_wrong() -> Result<()> {
    #[kernel]
    fn both_ways(odd: f64, tie: f32, found: &mut Global<[[f64; 8]; 2]>) {
        let i = get_global_id(0);
        if i < found.len() {
            found[i] = [results(odd, tie), results(ODD, 2.5)];
        }
    }

    let by_std = results(black_box(ODD), black_box(2.5 + f32::EPSILON * 2.0));
    assert!(
        by_std.iter().zip(RIGHT).all(|(wrong, right)| *wrong != right),
        "the plant has not taken: {by_std:?}"
    );
    // `cpu` runs a large launch in another way than a small one.
    for (device, threads) in
        devices(MathMode::Precise).iter().flat_map(|device| [(device, 1), (device, 4096)])
    {
        let mut found = device.zeros(threads)?;
        both_ways::launch(device, Grid::covering(threads), ODD, 2.5, &mut found)?;
        assert_eq!(found.to_vec()?, vec![[RIGHT; 2]; threads], "{device}");
    }
    Ok(())
}

#[test]
fn the_self_test_passes_since_neither_side_asks_the_library() -> Result<()> {
    for device in devices(MathMode::Strict) {
        let accuracy = accuracy::measure(&device)?;
        assert!(accuracy.passed(), "{device}: {accuracy}");
        for case in conformance::run(&device) {
            assert!(!matches!(case.verdict, Verdict::Failed(_)), "{device}: {case:?}");
        }
    }
    Ok(())
}

#[test]
fn even_bins_keep_their_edges() -> Result<()> {
    for bins in 1..200 {
        let binning = EvenBins::new(0.0, 49.0 * bins as f32)?;
        assert!((0..bins).all(|bin| binning.bin(49.0 * bin as f32, bins) == Some(bin)), "{bins} bins");
    }
    Ok(())
}
