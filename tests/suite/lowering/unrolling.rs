//! `#[unroll]` changes a loop's code, and never its result.

#![allow(clippy::needless_range_loop, reason = "counted loops are under test")]

use isokern::prelude::*;
use isokern::{Kernel, Result, Target};

use super::compiles;
use crate::support;

#[device]
mod loops {
    macro_rules! thrice {
        ($step:expr) => {
            #[unroll]
            for _ in 0..3 {
                $step;
            }
        };
    }

    pub fn of_every_kind(x: &[u32], n: usize) -> u32 {
        let mut hash = 1_u32;
        #[unroll]
        'rows: for i in 0..5 {
            #[unroll(2)]
            for j in 0..n {
                if x[j] % 7 == i {
                    continue 'rows;
                }
                hash = hash.wrapping_mul(31) ^ x[j];
            }
            if hash.is_multiple_of(11) {
                break;
            }
        }
        #[unroll(4)]
        for &value in &x[..n] {
            hash = hash.wrapping_mul(33) ^ value;
        }
        #[unroll(3)]
        for i in (0..n as u32).step_by(2) {
            hash = hash.rotate_left(3) ^ i;
        }
        let mut left = n;
        #[cfg_attr(all(), unroll(never))]
        while left > 0 {
            left /= 2;
            hash = hash.rotate_left(1);
        }
        thrice!(hash = hash.wrapping_mul(5));
        #[unroll]
        loop {
            hash /= 3;
            if hash < 1 << 24 {
                break hash;
            }
        }
    }
}

#[kernel]
fn hashes(x: &[u32], out: &mut Global<u32>) {
    let i = get_global_id(0);
    out[i] = loops::of_every_kind(x, i);
}

#[isokern::test]
fn hinted_loops_give_the_hosts_result(device: &Device) -> Result<()> {
    let x = Vec::from_iter((0..32).map(|i| i * i + 5));
    let mut out = device.zeros(32)?;
    hashes::launch(device, Grid::new(1, 32), &device.upload(&x)?, &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..32).map(|n| loops::of_every_kind(&x, n))));
    Ok(())
}

#[test]
fn the_compilers_take_the_pragmas() {
    compiles(hashes::kernel());
}

/// A kernel whose one loop has a `tanh` in its body.
macro_rules! looping {
    ($(#[$($hint:tt)*])? $trips:literal) => {{
        #[kernel]
        fn looping(n: u32, out: &mut Global<f32>) {
            let mut own = [out[0]; 8];
            let trips = if $trips == 0 { n } else { $trips };
            $(#[$($hint)*])?
            for i in 0..trips {
                own[i as usize % 8] += own[(i as usize + 7) % 8].tanh();
            }
            out[0] = own[0] + own[3] + own[7];
        }
        looping::kernel()
    }};
}

#[test]
fn a_hint_decides_the_copies_of_the_body_and_the_pragmas() {
    let cases: [(Kernel, usize, &[&str]); 7] = [
        (looping!(8), 8, &[]),
        (
            looping!(
                #[unroll(never)]
                8
            ),
            1,
            &["#pragma unroll 1"],
        ),
        (looping!(100), 1, &[]),
        (
            looping!(
                #[unroll]
                100
            ),
            100,
            &[],
        ),
        (
            looping!(
                #[unroll]
                0
            ),
            1,
            &["#pragma unroll"],
        ),
        (
            looping!(
                #[unroll(4)]
                0
            ),
            4 + 1,
            &["#pragma unroll 1"; 2],
        ),
        (
            looping!(
                #[unroll(8)]
                8
            ),
            8,
            &[],
        ),
    ];
    for (case, (kernel, copies, pragmas)) in cases.into_iter().enumerate() {
        for target in [Target::Cuda, Target::Hip] {
            let Some(source) = support::emit(kernel, target) else { continue };
            let found =
                Vec::from_iter(source.lines().map(str::trim).filter(|line| line.contains("#pragma unroll")));
            assert_eq!(
                (source.matches("tanhf(").count(), &found[..]),
                (copies, pragmas),
                "case {case}:\n{source}"
            );
        }
    }
}
