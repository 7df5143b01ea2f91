//! Softened gravity between all pairs of bodies.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use isokern::prelude::*;
use isokern::{Backend, DeviceOptions, MathMode};
use isokern_bench::{Bench, Implementation, Suite};
use isokern_kernels::benchmark::nbody;
use rayon::prelude::*;

use super::Workload;
use super::numbers::{random, signed};
use super::sizes::Sizes;
use crate::rivals::cubecl;
use crate::rivals::cuda::{self, Argument, Source};
use crate::rivals::portable::{Portable, Work};

const NAME: &str = "nbody";
/// cubecl takes the division and square root of a `wgpu` driver as they are, which is our `fast`.
const FAST: &str = "nbody/fast";
const BODIES: Sizes<usize> = Sizes { gpu: 1 << 18, host: 1 << 12, check: 1 << 10, quick: 300 };
pub const SOFTENING: f32 = 1e-4;
/// About so many accelerations are computed again on the host.
const RECOMPUTED: usize = 512;

pub(super) fn register(suite: &mut Suite) {
    suite.group([NAME], |bench| measure(bench, NAME, bench.device()));
    suite.group([FAST], |bench| {
        let info = bench.device().info().clone();
        if info.backend != Backend::Wgpu {
            bench.skip("no rival computes in `fast` here");
            return Ok(());
        }
        measure(bench, FAST, Device::open_with(&info.id, &DeviceOptions::default().math(MathMode::Fast))?)
    });
}

fn measure(bench: &mut Bench, name: &str, device: Device) -> Result<()> {
    let count = BODIES.choose(bench, |count| count * size_of::<float4>());
    let bodies = random(count, 1, |rng| float4(signed(rng), signed(rng), signed(rng), 0.5 + rng.f32()));
    let (uploaded, accelerations) = (device.upload(&bodies)?, device.zeros(count)?);
    let numbers = Vec::from_iter(bodies.iter().copied().flat_map(<[f32; 4]>::from));
    let (portable, problem) = (Portable::new(&device, &numbers, &[]), Rc::new(Problem { bodies }));
    let check =
        |found: &[f32]| problem.check(&Vec::from_iter(found.as_chunks::<4>().0.iter().map(|&it| it.into())));
    let rivals = if device.info().features.native_division || device.math() == MathMode::Fast {
        portable.doing(Work::Nbody { softening: SOFTENING }, check)
    } else {
        vec![Implementation::absent(cubecl::NAME, format!("its division is inexact here; see {FAST}"))]
    };
    let mut system = System { problem: problem.clone(), device, bodies: uploaded, accelerations };

    let benchmark = system
        .contest(name, NAME, system.ours())
        .with_all(rivals)
        .size(format!("{count} bodies"))
        .items((count as u64).pow(2), "pairs");
    bench.measure(&mut system, benchmark);
    Ok(())
}

/// The input, on the host.
pub struct Problem {
    pub bodies: Vec<float4>,
}

impl Problem {
    /// Every acceleration must have been written, and those of a sample must be right.
    pub fn check(&self, found: &[float4]) -> Result<()> {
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

pub struct System {
    problem: Rc<Problem>,
    device: Device,
    bodies: Buffer<float4>,
    accelerations: Buffer<float4>,
}

impl Workload for System {
    const SOURCE: &'static Source = cuda::NBODY;

    fn device(&self) -> &Device {
        &self.device
    }

    fn spoil(&mut self) -> Result<()> {
        Ok(self.device.fill(&mut self.accelerations, [f32::NAN; 4].into())?)
    }

    fn launch(&mut self) -> Result<()> {
        let Self { device, bodies, accelerations, .. } = self;
        Ok(nbody::launch(device, Grid::covering(bodies.len()), SOFTENING, bodies, accelerations)?)
    }

    fn cuda_arguments(&mut self) -> Result<Vec<Argument>> {
        let Self { device, bodies, accelerations, .. } = self;
        let (from, to) = (Argument::address(device, bodies)?, Argument::address(device, accelerations)?);
        Ok(vec![bodies.len().into(), SOFTENING.into(), from, to])
    }

    fn check(&mut self) -> Result<()> {
        self.problem.check(&self.accelerations.to_vec()?)
    }
}
