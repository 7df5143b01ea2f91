//! A dense matrix product through tiles in shared memory, with 8 × 8 results for each thread.

use isokern::prelude::*;

use crate::workloads::harness::*;

/// The product's rows and columns, which are multiples of `TILE`, and the terms of a sum, a multiple of `STEP`.
const SHAPES: Sizes<[usize; 3]> =
    Sizes { gpu: [4096, 4096, 2048], host: [512, 512, 512], check: [256, 256, 64], quick: [128, 256, 16] };
const TILE: usize = 128;
const STEP: usize = 8;
const OWN: usize = 8;
const THREADS: usize = (TILE / OWN) * (TILE / OWN);

#[kernel(block = THREADS)]
fn multiply(width: usize, depth: usize, a: &[f32], b: &[f32], c: &mut Global<f32>) {
    let mut a_tile = shared!([[f32; TILE]; STEP]);
    let mut b_tile = shared!([[f32; TILE]; STEP]);
    let (top, left, thread) = (get_group_id(1) * TILE, get_group_id(0) * TILE, get_local_id(0));
    let (row, column) = (thread / (TILE / OWN) * OWN, thread % (TILE / OWN) * OWN);

    let mut sums = [[0.0; OWN]; OWN];
    for start in (0..depth).step_by(STEP) {
        for part in 0..TILE * STEP / THREADS {
            let e = part * THREADS + thread;
            a_tile[e % STEP][e / STEP] = a[(top + e / STEP) * depth + start + e % STEP];
            b_tile[e / TILE][e % TILE] = b[(start + e / TILE) * width + left + e % TILE];
        }
        barrier!();
        for k in 0..STEP {
            for i in 0..OWN {
                for j in 0..OWN {
                    sums[i][j] += a_tile[k][row + i] * b_tile[k][column + j];
                }
            }
        }
        barrier!();
    }
    for i in 0..OWN {
        for j in 0..OWN {
            c[(top + row + i) * width + left + column + j] = sums[i][j];
        }
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let [height, width, depth] = SHAPES.choose(setup, |[height, width, _]| height * width * size_of::<f32>());
    let (a, b) = (random(height * depth, 1, signed), random(depth * width, 2, signed));
    let term = |i: usize, k: usize| f64::from(a[i / width * depth + k]) * f64::from(b[k * width + i % width]);
    let is_right = |i, found| is_near(found, (0..depth).map(|k| term(i, k)).sum::<f64>(), 1e-3);
    let grid = covering_2d(width / TILE * THREADS, height / TILE, [THREADS, 1]);
    Contest::new(
        (height, width, depth, setup.input(&a)?, setup.input(&b)?, setup.output(height * width, f32::NAN)?),
        |device, (.., a, b, c)| multiply::launch(device, grid, width, depth, a, b, c),
        |(.., c)| ensure_sample(&c.written()?, 2048, is_right),
    )
    .pocl(include_str!("matmul.cl"), &[c"multiply"], [width / TILE, height / TILE], [THREADS, 1])
    .size(format!("{height} × {depth} by {depth} × {width}"))
    .items(height * width * depth, "terms")
    .measure(setup)
}
