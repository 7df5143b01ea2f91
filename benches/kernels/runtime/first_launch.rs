//! A kernel's first launch in a fresh process, when the disk cache holds it.

use std::time::Instant;

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern_kernels::stream::{DOT_BLOCK, dot, triad};

use crate::baseline::Baseline;
use crate::comparison::duration;
use crate::timing::Timing;
use crate::{Options, columns, fresh_process, strict_math};

pub const NAME: &str = "runtime/first-launch";
const KERNELS: [&str; 3] = ["triad", "dot", "transcendental"];
const PROCESSES: usize = 5;

pub fn run(device: &Device, options: &Options, baseline: Option<&Baseline>) -> Result<()> {
    if !options.selects(NAME) {
        return Ok(());
    }
    let in_fresh_process = || fresh_process::measure(options, NAME, &device.info().id, 0);
    // This one fills the cache.
    in_fresh_process()?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..if options.quick { 1 } else { PROCESSES } {
        ours.push(in_fresh_process()?);
        if let Some(baseline) = baseline {
            theirs.push(baseline.start(&[])?.time(&format!("first {DOT_BLOCK}"), 1)?);
        }
    }
    let row = |(index, kernel)| {
        let mut seconds = Vec::from_iter(ours.iter().map(|figures| figures[index]));
        [format!("{NAME}/{kernel}"), duration(Timing::of(&mut seconds)), "≤ 10 ms".to_owned()]
    };
    let mut rows = Vec::from_iter(KERNELS.into_iter().enumerate().map(row));
    if !theirs.is_empty() {
        rows.push(["CUDA C++, a small kernel".to_owned(), duration(Timing::of(&mut theirs)), String::new()]);
    }
    println!("{}", columns::align(["", "launch and wait", "target"], &rows));
    Ok(())
}

/// The device is open, and the buffers are on it, before the clock starts.
pub fn in_child(device: &Device) -> Result<()> {
    let values = vec![2.0_f32; DOT_BLOCK];
    let (x, grid) = (device.upload(&values)?, Grid::new(1, DOT_BLOCK));
    let time = |expected: f64, launch: &dyn Fn(&mut Buffer<f32>) -> isokern::Result<()>| {
        let mut result = device.zeros(DOT_BLOCK)?;
        device.sync()?;
        let start = Instant::now();
        launch(&mut result)?;
        device.sync()?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!((f64::from(result.to_vec()?[0]) / expected - 1.0).abs() < 1e-5, "a first launch is wrong");
        Ok(seconds)
    };
    fresh_process::report(&[
        time(8.0, &|result| triad::launch(device, grid, 3.0, &x, &x, result))?,
        time(4.0 * DOT_BLOCK as f64, &|result| dot::launch(device, grid, &x, &x, result))?,
        time(strict_math::expected(2.0, 1), &|result| {
            strict_math::sum_f32::launch(device, grid, 1, &x, result)
        })?,
    ]);
    Ok(())
}
