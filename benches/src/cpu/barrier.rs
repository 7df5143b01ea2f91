//! What a barrier costs `cpu`: a kernel's whole time on one core, for each thread at each barrier.

use anyhow::ensure;
use isokern::Backend;
use isokern::prelude::*;
use isokern_bench::{Benchmark, Implementation, OURS, Suite};

const NAME: &str = "cpu/barrier";
const RING: usize = 256;

/// Passes values round the block, with two barriers a step.
#[kernel(block = 256)]
fn rotate(steps: usize, values: &mut Global<u32>) {
    let mut ring = shared!([u32; RING]);
    let thread = get_local_id(0);
    let mut value = thread as u32;
    for _ in 0..steps {
        ring[thread] = value;
        barrier!();
        value = ring[(thread + 1) % RING];
        barrier!();
    }
    values[get_global_id(0)] = value;
}

pub fn register(suite: &mut Suite<'_>) {
    suite.group([NAME], |bench| {
        let device = bench.device();
        if device.info().backend != Backend::Cpu {
            return Ok(());
        }
        let cores = device.info().compute_units.map_or(1, |cores| cores as usize);
        let (blocks_per_core, steps) = if bench.is_quick() { (1, 3) } else { (32, 50) };
        let blocks = cores * blocks_per_core;
        let ours = Implementation::on_host(
            OURS,
            |values: &mut Buffer<u32>| Ok(rotate::launch(&device, Grid::new(blocks, RING), steps, values)?),
            |_| Ok(device.sync()?),
            |values| {
                let expected = (0..blocks * RING).map(|i| ((i + steps) % RING) as u32);
                ensure!(values.to_vec()?.into_iter().eq(expected), "a value has not gone round");
                Ok(())
            },
        );
        let benchmark = Benchmark::new(NAME)
            .size(format!("{} barriers, with every core busy", 2 * steps))
            .operations((blocks_per_core * RING * 2 * steps) as u64);
        bench.measure(&mut device.zeros(blocks * RING)?, benchmark.with(ours));
        Ok(())
    });
}
