//! Two steps of a D3Q19 lattice Boltzmann fluid in a periodic cube: each cell pulls its populations, and relaxes them.

use isokern::prelude::*;
use rayon::prelude::*;

use super::vectors::dot;
use crate::workloads::harness::*;

const SIDES: Sizes<usize> = Sizes { gpu: 144, host: 64, check: 16, quick: 7 };
const RELAXATION: f32 = 1.6;
const DIRECTIONS: usize = 19;
#[rustfmt::skip]
const VELOCITIES: [[i32; 3]; DIRECTIONS] = [
    [0, 0, 0],
    [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1],
    [1, 1, 0], [-1, -1, 0], [1, -1, 0], [-1, 1, 0],
    [1, 0, 1], [-1, 0, -1], [1, 0, -1], [-1, 0, 1],
    [0, 1, 1], [0, -1, -1], [0, 1, -1], [0, -1, 1],
];

#[device]
#[inline]
fn weight(direction: usize) -> f32 {
    match direction {
        0 => 1.0 / 3.0,
        1..=6 => 1.0 / 18.0,
        _ => 1.0 / 36.0,
    }
}

#[device]
#[inline]
fn velocity(direction: usize) -> float3 {
    let [x, y, z] = VELOCITIES[direction];
    float3(x as f32, y as f32, z as f32)
}

/// Where a population that moves by `step` was before it came to `at`.
#[device]
#[inline]
fn behind(at: usize, step: i32, side: usize) -> usize {
    match step {
        1 if at == 0 => side - 1,
        1 => at - 1,
        -1 if at == side - 1 => 0,
        -1 => at + 1,
        _ => at,
    }
}

#[device]
#[inline]
fn collide(populations: &mut [f32; DIRECTIONS], relaxation: f32) {
    let (mut density, mut momentum) = (0.0, float3(0.0, 0.0, 0.0));
    for q in 0..DIRECTIONS {
        density += populations[q];
        momentum += velocity(q) * populations[q];
    }
    let flow = momentum / density;
    for q in 0..DIRECTIONS {
        let along = dot(velocity(q), flow);
        let settled = weight(q) * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * dot(flow, flow));
        populations[q] += relaxation * (settled - populations[q]);
    }
}

/// Each direction has a cube of its own.
#[kernel]
fn advance(side: usize, relaxation: f32, old: &[f32], new: &mut Global<f32>) {
    let (cell, cells) = (get_global_id(0), side * side * side);
    if cell >= cells {
        return;
    }
    let (x, y, z) = (cell % side, cell / side % side, cell / side / side);
    let mut populations = [0.0; DIRECTIONS];
    for q in 0..DIRECTIONS {
        let [dx, dy, dz] = VELOCITIES[q];
        let from = (behind(z, dz, side) * side + behind(y, dy, side)) * side + behind(x, dx, side);
        populations[q] = old[q * cells + from];
    }
    collide(&mut populations, relaxation);
    for q in 0..DIRECTIONS {
        new[q * cells + cell] = populations[q];
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let bytes = |side: usize| DIRECTIONS * side.pow(3) * size_of::<f32>();
    let side = SIDES.choose(setup, bytes);
    let (cells, len) = (side.pow(3), DIRECTIONS * side.pow(3));
    let start = random_at(len, 1, |i, rng| weight(i / cells) * (1.0 + 0.2 * signed(rng)));
    let is_right = |i, found| is_near(found, after(2, side, &start, i / cells, i % cells), 1e-6);
    Contest::new(
        (side, RELAXATION, setup.input(&start)?, setup.output(len, f32::NAN)?, setup.output(len, f32::NAN)?),
        |device, (.., start, middle, end)| {
            advance::launch(device, Grid::covering(cells), side, RELAXATION, start, middle)?;
            advance::launch(device, Grid::covering(cells), side, RELAXATION, middle, end)
        },
        |(.., end)| ensure_sample(&end.written()?, 2048, is_right),
    )
    .rayon(|(side, relaxation, start, middle, end)| {
        with_rayon(side, relaxation, start, middle);
        with_rayon(side, relaxation, middle, end);
    })
    .size(format!("{side} × {side} × {side}"))
    .bytes(2 * 2 * bytes(side))
    .measure(setup)
}

/// A task writes one plane of each direction's cube.
fn with_rayon(side: usize, relaxation: f32, old: &[f32], new: &mut [f32]) {
    let mut tasks = Vec::from_iter((0..side).map(|_| Vec::with_capacity(DIRECTIONS)));
    new.chunks_mut(side * side).enumerate().for_each(|(index, plane)| tasks[index % side].push(plane));
    par_for_each!(tasks.into_par_iter().enumerate(), |(z, mut planes)| {
        for y in 0..side {
            let rows: [_; DIRECTIONS] = std::array::from_fn(|q| {
                let [_, dy, dz] = VELOCITIES[q];
                &old[((q * side + behind(z, dz, side)) * side + behind(y, dy, side)) * side..][..side]
            });
            for x in 0..side {
                let mut populations = [0.0; DIRECTIONS];
                for q in 0..DIRECTIONS {
                    populations[q] = rows[q][behind(x, VELOCITIES[q][0], side)];
                }
                collide(&mut populations, relaxation);
                for q in 0..DIRECTIONS {
                    planes[q][y * side + x] = populations[q];
                }
            }
        }
    });
}

fn after(steps: u32, side: usize, start: &[f32], direction: usize, cell: usize) -> f32 {
    if steps == 0 {
        return start[direction * side.pow(3) + cell];
    }
    let mut populations = std::array::from_fn(|q| {
        let back = |stride: usize, step: i32| ((cell / stride + side) as i32 - step) as usize % side * stride;
        let [dx, dy, dz] = VELOCITIES[q];
        after(steps - 1, side, start, q, back(1, dx) + back(side, dy) + back(side * side, dz))
    });
    collide(&mut populations, RELAXATION);
    populations[direction]
}
