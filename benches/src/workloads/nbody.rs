//! Softened gravity between all pairs of bodies.

use anyhow::bail;
use isokern::MathMode;
use isokern::prelude::*;
use isokern_bench::Implementation;
use isokern_kernels::benchmark::nbody;
use rayon::prelude::*;

use super::harness::*;
use crate::rivals::cubecl;
use crate::rivals::portable::{Portable, Work};

const BODIES: Sizes<usize> = Sizes { gpu: 1 << 18, host: 1 << 12, check: 1 << 10, quick: 300 };
const SOFTENING: f32 = 1e-4;
/// About so many accelerations are computed again on the host.
const RECOMPUTED: usize = 512;

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (device, count) = (&setup.device, BODIES.choose(setup, |count| count * size_of::<float4>()));
    let bodies = random(count, 1, |rng| float4(signed(rng), signed(rng), signed(rng), 0.5 + rng.f32()));
    let numbers = Vec::from_iter(bodies.iter().copied().flat_map(<[f32; 4]>::from));
    let (portable, problem) = (Portable::new(device, &numbers, &[]), Problem { bodies });
    let check =
        |found: &[f32]| problem.check(&Vec::from_iter(found.as_chunks::<4>().0.iter().map(|&it| it.into())));
    let rivals = if device.info().features.native_division || device.math() == MathMode::Fast {
        portable.doing(Work::Nbody { softening: SOFTENING }, check)
    } else {
        vec![Implementation::absent(cubecl::NAME, "its division is inexact here; see nbody/fast")]
    };
    Contest::new(
        (count, SOFTENING, setup.input(&problem.bodies)?, setup.output(count, float4::from([f32::NAN; 4]))?),
        |device, (.., bodies, pulls)| nbody::launch(device, Grid::covering(count), SOFTENING, bodies, pulls),
        |(.., pulls)| problem.check(&pulls.to_vec()?),
    )
    .cuda_rivals("nbody", &["plain", "tuned"])
    .rivals(rivals)
    .size(format!("{count} bodies"))
    .items(count.pow(2), "pairs")
    .measure(setup)
}

/// The input, on the host.
struct Problem {
    bodies: Vec<float4>,
}

impl Problem {
    /// Every acceleration must have been written, and those of a sample must be right.
    fn check(&self, found: &[float4]) -> Result<()> {
        ensure!(found.len() == self.bodies.len(), "there are {} accelerations", found.len());
        // An odd stride meets every lane of a warp.
        let stride = (found.len() / RECOMPUTED) | 1;
        let is_right = |i: usize| {
            let float4 { x, y, z, w } = found[i];
            (x + y + z).is_finite() && w == 0.0 && (!i.is_multiple_of(stride) || self.is_pulled(i, [x, y, z]))
        };
        if let Some(i) = (0..found.len()).into_par_iter().find_first(|&i| !is_right(i)) {
            bail!("the acceleration of body {i} is wrong: {:?}", found[i]);
        }
        Ok(())
    }

    fn is_pulled(&self, i: usize, acceleration: [f32; 3]) -> bool {
        let (mut sum, mut magnitudes) = ([0.0; 3], 0.0);
        for &other in &self.bodies {
            let [x, y, z, _] = <[f32; 4]>::from(other - self.bodies[i]).map(f64::from);
            let squared = x * x + y * y + z * z + f64::from(SOFTENING);
            let strength = f64::from(other.w) / (squared * squared.sqrt());
            sum = [sum[0] + x * strength, sum[1] + y * strength, sum[2] + z * strength];
            magnitudes += strength * (x.abs() + y.abs() + z.abs());
        }
        let tolerance = f64::from(f32::EPSILON) * (self.bodies.len() as f64).sqrt() * magnitudes;
        sum.into_iter().zip(acceleration).all(|(sum, found)| (sum - f64::from(found)).abs() <= tolerance)
    }
}
