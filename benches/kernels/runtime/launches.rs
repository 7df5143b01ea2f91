//! Launches of a kernel so short that the host decides their cost.

use anyhow::{Result, ensure};
use isokern::prelude::*;

use crate::timing;

/// One block's worth.
pub const ELEMENTS: usize = 256;
pub const GRAPH_NODES: u32 = 100;
pub const WEIGHT: u32 = 3;

#[kernel]
fn accumulate(weight: u32, x: &[u32], total: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < total.len() {
        total[i] += weight * x[i];
    }
}

pub fn input() -> Vec<u32> {
    (0..ELEMENTS as u32).collect()
}

/// Every launch leaves its mark on the total, so none can be skipped.
pub fn verify(total: &[u32], launches: u32) -> Result<()> {
    let expected = input().into_iter().map(|x| x * WEIGHT * launches);
    ensure!(total.iter().copied().eq(expected), "{launches} launches give a wrong total");
    Ok(())
}

pub struct Tally<'a> {
    device: &'a Device,
    x: Buffer<u32>,
    total: Buffer<u32>,
}

impl<'a> Tally<'a> {
    pub fn new(device: &'a Device) -> Result<Self> {
        Ok(Self { device, x: device.upload(&input())?, total: device.zeros(ELEMENTS)? })
    }

    fn launch(&mut self, queue: &impl Queue) -> isokern::Result<()> {
        accumulate::launch(queue, Grid::covering(ELEMENTS), WEIGHT, &self.x, &mut self.total)
    }

    /// The seconds for each launch, where `work` makes `batch` of them.
    fn sample(&mut self, launches: u32, batch: u32, work: impl Fn(&mut Self) -> Result<()>) -> Result<f64> {
        self.device.fill(&mut self.total, 0)?;
        let seconds = timing::on_host(self, launches / batch, work, |tally| Ok(tally.device.sync()?))?;
        verify(&self.total.to_vec()?, launches + batch)?;
        Ok(seconds / f64::from(batch))
    }

    pub fn queued(&mut self, launches: u32) -> Result<f64> {
        self.sample(launches, 1, |tally| Ok(tally.launch(tally.device)?))
    }

    pub fn waited(&mut self, launches: u32) -> Result<f64> {
        self.sample(launches, 1, |tally| Ok(tally.launch(tally.device).and_then(|()| tally.device.sync())?))
    }

    pub fn graphed(&mut self, launches: u32) -> Result<f64> {
        let graph = self.device.capture(|queue| (0..GRAPH_NODES).try_for_each(|_| self.launch(queue)))?;
        self.sample(launches, GRAPH_NODES, |_| Ok(graph.launch()?))
    }
}
