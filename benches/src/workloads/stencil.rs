//! One step of the seven-point stencil on a cube of `f32`.

use isokern_kernels::benchmark::{stencil, stencil_grid};
use rayon::prelude::*;

use super::harness::*;

/// Multiples of 16, the most planes that a thread of the tuned rival marches through.
const SIDES: Sizes<usize> = Sizes { gpu: 512, host: 256, check: 64, quick: 16 };
const RATE: f32 = 0.1;

pub fn measure(setup: &mut Setup) -> Result<()> {
    let bytes = |side: usize| side.pow(3) * size_of::<f32>();
    let side = SIDES.choose(setup, bytes);
    let (cells, grid) = (random(side.pow(3), 1, signed), stencil_grid(side, side, side));
    Contest::new(
        (side, side, side, RATE, setup.input(&cells)?, setup.output(cells.len(), f32::NAN)?),
        |device, (.., old, new)| stencil::launch(device, grid, side, side, side, RATE, old, new),
        |(.., new)| check(side, &cells, &new.to_vec()?),
    )
    .cuda_rivals("stencil", &["plain", "tuned"])
    .rayon(|(side, _, _, rate, old, new)| with_rayon(side, rate, old, new))
    .size(format!("{side} × {side} × {side}"))
    .bytes(2 * bytes(side))
    .measure(setup)
}

fn with_rayon(side: usize, rate: f32, old: &[f32], new: &mut [f32]) {
    par_for_each!(new.par_chunks_mut(side).enumerate(), |(row, new)| {
        let (first, plane, inside) = (row * side, side * side, 1..side - 1);
        if !inside.contains(&(row % side)) || !inside.contains(&(row / side)) {
            return new.copy_from_slice(&old[first..][..side]);
        }
        (new[0], new[side - 1]) = (old[first], old[first + side - 1]);
        let (i, new) = (first + 1, &mut new[inside]);
        let len = new.len();
        let from = |i: usize| &old[i..][..len];
        let (here, west, east) = (from(i), from(i - 1), from(i + 1));
        let (south, north, below, above) = (from(i - side), from(i + side), from(i - plane), from(i + plane));
        for x in 0..len {
            let around = west[x] + east[x] + south[x] + north[x] + below[x] + above[x];
            new[x] = here[x] + rate * (around - 6.0 * here[x]);
        }
    });
}

fn check(side: usize, cells: &[f32], found: &[f32]) -> Result<()> {
    let (strides, old) = ([1, side, side * side], |i: usize| f64::from(cells[i]));
    ensure_near(found, cells.len(), 1e-6, |i| {
        if strides.iter().any(|stride| !(1..side - 1).contains(&(i / stride % side))) {
            return old(i);
        }
        let bend = |stride: usize| old(i - stride) + old(i + stride) - 2.0 * old(i);
        old(i) + f64::from(RATE) * strides.into_iter().map(bend).sum::<f64>()
    })
}
