//! Fourier transforms of 1,024 complex points, each by one block in shared memory, in radix 2.

use std::f32::consts::PI;

use isokern::prelude::*;

use crate::workloads::harness::*;

const TRANSFORMS: Sizes<usize> = Sizes { gpu: 1 << 15, host: 1 << 10, check: 16, quick: 2 };
const STAGES: usize = 10;
const POINTS: usize = 1 << STAGES;
const THREADS: usize = 256;

#[device]
fn rotated(z: float2, angle: f32) -> float2 {
    let (sin, cos) = angle.sin_cos();
    float2(z.x * cos - z.y * sin, z.x * sin + z.y * cos)
}

#[kernel(block = THREADS)]
fn transform(signals: &[float2], spectra: &mut Global<float2>) {
    let mut points = shared!([float2; POINTS]);
    let (first, thread) = (get_group_id(0) * POINTS, get_local_id(0));
    for i in (thread..POINTS).step_by(THREADS) {
        let reversed = (i as u32).reverse_bits() >> (32 - STAGES);
        points[reversed as usize] = signals[first + i];
    }
    barrier!();
    for stage in 0..STAGES {
        let half = 1_usize << stage;
        for butterfly in (thread..POINTS / 2).step_by(THREADS) {
            let k = butterfly & (half - 1);
            let i = ((butterfly >> stage) << (stage + 1)) + k;
            let (even, odd) = (points[i], rotated(points[i + half], -PI * k as f32 / half as f32));
            points[i] = even + odd;
            points[i + half] = even - odd;
        }
        barrier!();
    }
    for i in (thread..POINTS).step_by(THREADS) {
        spectra[first + i] = points[i];
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let count = TRANSFORMS.choose(setup, |count| count * POINTS * size_of::<float2>());
    let signals = random(count * POINTS, 1, |rng| float2(signed(rng), signed(rng)));
    Contest::new(
        (count, setup.input(&signals)?, setup.output(signals.len(), float2(f32::NAN, f32::NAN))?),
        |device, (_, signals, spectra)| {
            transform::launch(device, Grid::new(count, THREADS), signals, spectra)
        },
        |(.., spectra)| ensure_sample(&spectra.written()?, 512, |i, found| is_right(&signals, i, found)),
    )
    .pocl(include_str!("fft.cl"), &[c"transform"], [count, 1], [THREADS, 1])
    .wgsl(include_str!("fft.wgsl"), [count, 1], &[])
    .size(format!("{count} transforms of {POINTS}"))
    .items(count, "transforms")
    .measure(setup)
}

/// Sums the series that defines the transform.
fn is_right(signals: &[float2], i: usize, found: float2) -> bool {
    let (frequency, mut real, mut imaginary) = (i % POINTS, 0.0, 0.0);
    for (time, z) in signals[i - frequency..][..POINTS].iter().enumerate() {
        let (sin, cos) = (-std::f64::consts::TAU * (time * frequency) as f64 / POINTS as f64).sin_cos();
        real += f64::from(z.x) * cos - f64::from(z.y) * sin;
        imaginary += f64::from(z.x) * sin + f64::from(z.y) * cos;
    }
    is_near(found.x, real, 1e-3) && is_near(found.y, imaginary, 1e-3)
}
