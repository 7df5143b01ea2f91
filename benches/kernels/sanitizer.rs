//! What `check` costs, against `cpu` on one thread.

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern_kernels::stream::{dot, triad};

use crate::Options;
use crate::timing::{Sampler, interleave, on_device};

/// Arithmetic rather than memory: each point's potential in the field of the first 256.
#[kernel]
fn potential(x: &[f32], y: &[f32], result: &mut Global<f32>) {
    let i = get_global_id(0);
    let mut sum = 0.0;
    for j in 0..256 {
        let (dx, dy) = (x[i] - x[j], y[i] - y[j]);
        sum += 1.0 / (dx * dx + dy * dy + 0.01).sqrt();
    }
    result[i] = sum;
}

type Work = fn(&Device, &Buffer<f32>, &mut Buffer<f32>) -> isokern::Result<()>;

const WORKLOADS: [(&str, usize, Work); 3] = [
    ("sanitizer/triad", 1 << 22, |device, x, out| {
        triad::launch(device, Grid::covering(x.len()), 3.0, x, x, out)
    }),
    ("sanitizer/dot", 1 << 22, |device, x, out| dot::launch(device, Grid::new(256, 256), x, x, out)),
    ("sanitizer/potential", 1 << 14, |device, x, out| {
        potential::launch(device, Grid::covering(x.len()), x, x, out)
    }),
];

pub fn run(options: &Options) -> Result<()> {
    for (name, length, work) in WORKLOADS.into_iter().filter(|(name, ..)| options.selects(name)) {
        if std::env::var("RAYON_NUM_THREADS").as_deref() != Ok("1") {
            println!("{name}: skipped, since it needs RAYON_NUM_THREADS=1");
            continue;
        }
        let values = Vec::from_iter((0..if options.quick { 512 } else { length }).map(|i| (i % 7) as f32));
        let (mut rivals, mut results) = (Vec::<Sampler>::new(), Vec::new());
        for device in [Device::open("cpu")?, Device::open("check")?] {
            let (x, mut out) = (device.upload(&values)?, device.zeros(values.len())?);
            work(&device, &x, &mut out)?;
            results.push(out.to_vec()?);
            rivals.push(Box::new(move || on_device(&device, 1, || work(&device, &x, &mut out))));
        }
        ensure!(results[0] == results[1], "{name}: cpu and check disagree");
        let timings = interleave(5, &mut rivals)?;
        let ratio = timings[1].median_seconds / timings[0].median_seconds;
        println!("{name}: cpu {}, check {}: {ratio:.1} times as long", timings[0], timings[1]);
    }
    Ok(())
}
