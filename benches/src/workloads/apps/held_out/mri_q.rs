//! The matrix Q of MRI reconstruction: for each voxel, a sum of waves over the samples of k-space.

use std::f32::consts::TAU;

use isokern::prelude::*;

use crate::workloads::apps::vectors::dot;
use crate::workloads::harness::*;

/// Voxels and samples.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 18, 2048), host: (1 << 13, 1024), check: (1024, 128), quick: (270, 20) };

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Wave {
    frequency: float3,
    power: f32,
}

#[kernel]
fn superpose(waves: &[Wave], voxels: &[float3], q: &mut Global<float2>) {
    let i = get_global_id(0);
    if i >= voxels.len() {
        return;
    }
    let (voxel, mut sum) = (voxels[i], float2(0.0, 0.0));
    for wave in waves {
        let (sin, cos) = (TAU * dot(wave.frequency, voxel)).sin_cos();
        sum += float2(cos, sin) * wave.power;
    }
    q[i] = sum;
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (count, samples) = COUNTS.choose(setup, |(count, _)| count * size_of::<float3>());
    let waves = random(samples, 1, |rng| Wave {
        frequency: float3(signed(rng), signed(rng), signed(rng)) * 16.0,
        power: rng.f32(),
    });
    let voxels = random(count, 2, |rng| float3(signed(rng), signed(rng), signed(rng)) * 0.5);
    Contest::new(
        (
            count,
            samples,
            setup.input(&waves)?,
            setup.input(&voxels)?,
            setup.output(count, float2(f32::NAN, f32::NAN))?,
        ),
        |device, (.., waves, voxels, q)| superpose::launch(device, Grid::covering(count), waves, voxels, q),
        |(.., q)| ensure_sample(&q.written()?, 1024, |i, found| is_right(&waves, voxels[i], found)),
    )
    .rayon(|(.., waves, voxels, q)| {
        par_fill!(q, |i| {
            let (voxel, mut sum) = (voxels[i], float2(0.0, 0.0));
            for wave in waves {
                let (sin, cos) = (TAU * dot(wave.frequency, voxel)).sin_cos();
                sum += float2(cos, sin) * wave.power;
            }
            sum
        })
    })
    .size(format!("{count} voxels, {samples} samples"))
    .items(count * samples, "terms")
    .measure(setup)
}

fn is_right(waves: &[Wave], voxel: float3, found: float2) -> bool {
    let (mut real, mut imaginary) = (0.0, 0.0);
    for wave in waves {
        let (sin, cos) = (std::f64::consts::TAU * f64::from(dot(wave.frequency, voxel))).sin_cos();
        real += f64::from(wave.power) * cos;
        imaginary += f64::from(wave.power) * sin;
    }
    is_near(found.x, real, 3e-3) && is_near(found.y, imaginary, 3e-3)
}
