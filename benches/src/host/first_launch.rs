//! A kernel's first launch in a fresh process, and the wait for it, when the disk cache holds the kernel.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use isokern::prelude::*;
use isokern_bench::{Benchmark, Implementation, OURS, Suite};
use isokern_kernels::benchmark::stream::{DOT_BLOCK, dot, triad};
use isokern_kernels::tracking::{Detector, FitSample, Simulation};

use super::{CUDA, LAUNCH_ELEMENTS, Side, Task};
use crate::fresh_process::{Figures, Probe, Processes};
use crate::rivals::cuda;
use crate::strict_math;

const KERNELS: [&str; 5] = ["accumulate", "triad", "dot", "transcendental", "kalman-fit"];
const FIT_PARTICLES: usize = 16;

fn name(kernel: &str) -> String {
    format!("host/first-launch/{kernel}")
}

pub fn register(suite: &mut Suite<'_>) {
    suite.group(KERNELS.map(name), |bench| {
        let device = bench.device();
        if !super::applies_to(&device) {
            return Ok(());
        }
        // The first process fills the cache. Its times go to the checked runs, and are not counted.
        let processes = Processes::new(Probe::FirstLaunch, &device.info().id, 0);
        for kernel in KERNELS {
            let rival =
                (kernel == KERNELS[0] && bench.selects(&name(kernel))).then(|| {
                    match cuda::host::side(&device) {
                        Ok(_) => processes.timed(CUDA, CUDA),
                        Err(reason) => Implementation::absent(CUDA, reason),
                    }
                });
            let benchmark = Benchmark::new(name(kernel)).repeats(1).with(processes.timed(OURS, kernel));
            bench.measure(&mut (), benchmark.with_all(rival));
        }
        Ok(())
    });
}

/// The device is open, and the buffers are on it, before the clock starts.
pub fn probe(device: &Device) -> Result<Figures> {
    let (x, grid) = (device.upload(&[2.0_f32; DOT_BLOCK])?, Grid::new(1, DOT_BLOCK));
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
    let seconds = [
        first_accumulate(device)?,
        time(8.0, &|result| triad::launch(device, grid, 3.0, &x, &x, result))?,
        time(4.0 * DOT_BLOCK as f64, &|result| dot::launch(device, grid, &x, &x, result))?,
        time(strict_math::expected(2.0, 1), &|result| {
            strict_math::sum_f32::launch(device, grid, 1, &x, result)
        })?,
        first_fit(device)?,
    ];
    let mut figures = Figures::from_iter(KERNELS.map(String::from).into_iter().zip(seconds));
    if let Ok(side) = cuda::host::side(device) {
        figures.insert(CUDA.to_owned(), first_accumulate(&*side).context(CUDA)?);
    }
    Ok(figures)
}

/// The largest bundled kernel.
fn first_fit(device: &Device) -> Result<f64> {
    let detector = Detector::default();
    let event = Simulation::new(&detector, FIT_PARTICLES, 1)?.next().unwrap_or_default();
    let mut sample = FitSample::new(device, &detector, &[&event.hits])?;
    device.sync()?;
    let start = Instant::now();
    sample.fit(device)?;
    device.sync()?;
    let seconds = start.elapsed().as_secs_f64();
    let tracks = sample
        .fitted
        .column(FitSample::RANK)
        .to_vec()?
        .into_iter()
        .filter(|rank| ![0, FitSample::REJECTED].contains(rank));
    ensure!(2 * tracks.count() > FIT_PARTICLES, "a first fit is wrong");
    Ok(seconds)
}

fn first_accumulate(side: &dyn Side) -> Result<f64> {
    let input = Task::FirstLaunch.input(LAUNCH_ELEMENTS);
    let mut job = side.job(Task::FirstLaunch, &input)?;
    job.wait()?;
    let start = Instant::now();
    job.run()?;
    job.wait()?;
    let seconds = start.elapsed().as_secs_f64();
    Task::FirstLaunch.check(&input, &job.output()?)?;
    Ok(seconds)
}
