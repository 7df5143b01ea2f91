//! One step of the seven-point stencil on a cube of `f32`.

use anyhow::Result;
use isokern::prelude::*;
use isokern_bench::{Bench, Suite};
use isokern_kernels::benchmark::{stencil, stencil_grid};

use super::Workload;
use super::numbers::{ensure_near, random, signed};
use super::sizes::Sizes;
use crate::rivals::cuda::{self, Argument, Source};

const NAME: &str = "stencil";
/// Multiples of 16, the most planes that a thread of the tuned rival marches through.
const SIDES: Sizes<usize> = Sizes { gpu: 512, host: 256, check: 64, quick: 16 };
const RATE: f32 = 0.1;

pub(super) fn register(suite: &mut Suite) {
    suite.group([NAME], measure);
}

fn measure(bench: &mut Bench) -> Result<()> {
    let bytes = |side: usize| side.pow(3) * size_of::<f32>();
    let (device, side) = (bench.device(), SIDES.choose(bench, bytes));
    let on_host = random(side.pow(3), 1, signed);
    let (old, new) = (device.upload(&on_host)?, device.zeros(on_host.len())?);
    let mut mesh = Mesh { device, side, on_host, old, new };

    let benchmark = mesh
        .contest(NAME, NAME, mesh.ours())
        .size(format!("{side} × {side} × {side}"))
        .bytes(2 * bytes(side) as u64);
    bench.measure(&mut mesh, benchmark);
    Ok(())
}

struct Mesh {
    device: Device,
    side: usize,
    on_host: Vec<f32>,
    old: Buffer<f32>,
    new: Buffer<f32>,
}

impl Workload for Mesh {
    const SOURCE: &'static Source = cuda::STENCIL;

    fn device(&self) -> &Device {
        &self.device
    }

    fn spoil(&mut self) -> Result<()> {
        Ok(self.device.fill(&mut self.new, f32::NAN)?)
    }

    fn launch(&mut self) -> Result<()> {
        let (side, Self { device, old, new, .. }) = (self.side, self);
        Ok(stencil::launch(device, stencil_grid(side, side, side), side, side, side, RATE, old, new)?)
    }

    fn cuda_arguments(&mut self) -> Result<Vec<Argument>> {
        let (side, Self { device, old, new, .. }) = (self.side.into(), self);
        Ok(vec![
            side,
            side,
            side,
            RATE.into(),
            Argument::address(device, old)?,
            Argument::address(device, new)?,
        ])
    }

    fn check(&mut self) -> Result<()> {
        let (side, cells) = (self.side, &self.on_host);
        let (strides, old) = ([1, side, side * side], |i: usize| f64::from(cells[i]));
        ensure_near(&self.new.to_vec()?, cells.len(), 1e-6, |i| {
            if strides.iter().any(|stride| !(1..side - 1).contains(&(i / stride % side))) {
                return old(i);
            }
            let bend = |stride: usize| old(i - stride) + old(i + stride) - 2.0 * old(i);
            old(i) + f64::from(RATE) * strides.into_iter().map(bend).sum::<f64>()
        })
    }
}
