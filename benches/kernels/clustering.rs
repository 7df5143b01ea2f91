//! Clustering: the time and memory that it takes, and how both grow with the number of points.

use anyhow::{Result, ensure};
use isokern::{Backend, Device};
use isokern_kernels::cluster::{DevicePoints, cluster, sample};

use crate::timing::{self, Timing};
use crate::{Options, columns};

const ROUNDS: usize = 11;

pub fn run(device: &Device, options: &Options) -> Result<()> {
    let counts = if options.quick { [1000, 10_000] } else { [1_000_000, 10_000_000] };
    let (mut rows, mut smallest) = (Vec::new(), None);
    for count in counts {
        let name = format!("cluster/{count:e}");
        if !options.selects(&name) {
            continue;
        }
        let (timing, peak_bytes) = measure(device, count)?;
        let (first_seconds, first_bytes) = *smallest.get_or_insert((timing.median_seconds, peak_bytes));
        rows.push([
            name,
            timing.to_string(),
            format!("{:.2}", timing.median_seconds / first_seconds),
            format!("{:.1} MB", peak_bytes / 1e6),
            format!("{:.2}", peak_bytes / first_bytes),
        ]);
    }
    if !rows.is_empty() {
        println!(
            "{}",
            columns::align(["50 neighbours", "all kernels", "growth", "peak memory", "growth"], &rows)
        );
    }
    Ok(())
}

/// The time from the first kernel to the last, and the most bytes in use, the points included.
fn measure(device: &Device, count: usize) -> Result<(Timing, f64)> {
    let (points, parameters) = sample(count);
    device.trim();
    device.reset_peak();
    let uploaded = DevicePoints::upload(device, &points)?;
    let labels = uploaded.cluster(device, &parameters)?.to_vec()?;
    if device.info().backend != Backend::Cpu {
        let expected = cluster(&Device::open("cpu")?, &points, &parameters)?;
        ensure!(labels == expected, "the labels of {count} points differ from those of cpu");
    }

    let sampler = || timing::on_device(device, 1, || uploaded.cluster(device, &parameters).map(drop));
    let timing = timing::interleave(ROUNDS, &mut [Box::new(sampler)])?[0];
    Ok((timing, device.memory().peak as f64))
}
