//! A matrix of `f32` is transposed through tiles in shared memory.

use std::rc::Rc;

use anyhow::Result;
use isokern::prelude::*;
use isokern_bench::{Bench, Suite};
use isokern_kernels::benchmark::{transpose, transpose_grid};

use super::Workload;
use super::numbers::{ensure_near, random, signed};
use super::sizes::Sizes;
use crate::rivals::cuda::{self, Argument, Source};
use crate::rivals::portable::{Portable, Work};

const NAME: &str = "transpose";
/// Width and height.
const SHAPES: Sizes<(usize, usize)> =
    Sizes { gpu: (16384, 8192), host: (4096, 2048), check: (1024, 512), quick: (132, 72) };

pub(super) fn register(suite: &mut Suite) {
    suite.group([NAME], measure);
}

fn measure(bench: &mut Bench) -> Result<()> {
    let bytes = |(width, height)| width * height * size_of::<f32>();
    let (device, (width, height)) = (bench.device(), SHAPES.choose(bench, bytes));
    let problem = Rc::new(Problem { width, height, input: random(width * height, 1, signed) });
    let (input, output) = (device.upload(&problem.input)?, device.zeros(width * height)?);
    let portable = Portable::new(&device, &problem.input, &[]);
    let mut matrices = Matrices { problem: problem.clone(), device, input, output };

    let benchmark = matrices
        .contest(NAME, NAME, matrices.ours())
        .with_all(portable.doing(Work::Transpose { width, height }, |found| problem.check(found)))
        .size(format!("{width} × {height}"))
        .bytes(2 * bytes((width, height)) as u64);
    bench.measure(&mut matrices, benchmark);
    Ok(())
}

/// The input, on the host: `height` rows of `width`.
pub struct Problem {
    pub width: usize,
    pub height: usize,
    pub input: Vec<f32>,
}

impl Problem {
    pub fn check(&self, found: &[f32]) -> Result<()> {
        let Self { width, height, input } = self;
        ensure_near(found, input.len(), 0.0, |i| input[i % height * width + i / height].into())
    }
}

pub struct Matrices {
    problem: Rc<Problem>,
    device: Device,
    input: Buffer<f32>,
    output: Buffer<f32>,
}

impl Workload for Matrices {
    const SOURCE: &'static Source = cuda::TRANSPOSE;

    fn device(&self) -> &Device {
        &self.device
    }

    fn spoil(&mut self) -> Result<()> {
        Ok(self.device.fill(&mut self.output, f32::NAN)?)
    }

    fn launch(&mut self) -> Result<()> {
        let Self { problem, device, input, output } = self;
        let Problem { width, height, .. } = **problem;
        Ok(transpose::launch(device, transpose_grid(width, height), width, height, input, output)?)
    }

    fn cuda_arguments(&mut self) -> Result<Vec<Argument>> {
        let Self { problem, device, input, output } = self;
        let (input, output) = (Argument::address(device, input)?, Argument::address(device, output)?);
        Ok(vec![problem.width.into(), problem.height.into(), input, output])
    }

    fn check(&mut self) -> Result<()> {
        self.problem.check(&self.output.to_vec()?)
    }
}
