//! What `check` costs: its time beside `cpu` on one thread, and how its memory grows with the buffers.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use isokern::Backend;
use isokern::prelude::*;
use isokern_bench::{Benchmark, OURS, Suite};
use isokern_kernels::benchmark::stream::{DOT_BLOCK, dot, triad};

use crate::fresh_process::{Figures, Probe, Processes};

const KERNELS: [&str; 3] = ["triad", "dot", "potential"];
/// The elements of each of three buffers.
const MEMORY_SIZES: [(&str, usize); 3] =
    [("check/memory/small", 1 << 20), ("check/memory/medium", 1 << 22), ("check/memory/large", 1 << 24)];
const SOURCES: usize = 256;

/// Arithmetic rather than memory: each point's potential in the field of the first few.
#[device]
fn potential_at(x: &[f32], i: usize) -> f32 {
    let mut sum = 0.0;
    for j in 0..SOURCES {
        let distance = x[i] - x[j];
        sum += 1.0 / (distance * distance + 0.01).sqrt();
    }
    sum
}

#[kernel]
fn potential(x: &[f32], result: &mut Global<f32>) {
    let i = get_global_id(0);
    result[i] = potential_at(x, i);
}

pub fn register(suite: &mut Suite<'_>) {
    let name = |kernel| format!("check/{kernel}");
    suite.group(KERNELS.map(name), move |bench| {
        if bench.device().info().backend != Backend::Check {
            return Ok(());
        }
        let elements = if bench.is_quick() { 1 << 12 } else { 1 << 22 };
        // The size of `cpu`'s pool is fixed for a whole process.
        let [check, cpu] = ["check", "cpu"].map(|device| Processes::new(Probe::OneThread, device, elements));
        for kernel in KERNELS {
            let benchmark = Benchmark::new(name(kernel)).size(format!("{elements} terms")).repeats(1);
            bench.measure(
                &mut (),
                benchmark.with(check.timed(OURS, kernel)).with(cpu.timed("cpu-one-thread", kernel)),
            );
        }
        Ok(())
    });
    suite.group(MEMORY_SIZES.map(|(name, _)| name), |bench| {
        if bench.device().info().backend != Backend::Check {
            return Ok(());
        }
        if peak_resident_bytes().is_err() {
            bench.skip("it needs /proc/self/status");
            return Ok(());
        }
        for (name, elements) in MEMORY_SIZES {
            let elements = if bench.is_quick() { elements >> 10 } else { elements };
            let (processes, buffer_bytes) =
                (Processes::new(Probe::Memory, "check", elements), 3 * 4 * elements);
            let ours = processes
                .timed(OURS, "seconds")
                .measure("resident_growth_bytes", |_| processes.figure(0, "growth"))
                .measure("growth_over_buffers", |_| Ok(processes.figure(0, "growth")? / buffer_bytes as f64));
            let benchmark = Benchmark::new(name).size(format!("{} KiB of buffers", buffer_bytes >> 10));
            bench.measure(&mut (), benchmark.repeats(1).with(ours));
        }
        Ok(())
    });
}

pub fn probe_speed(device: &Device, elements: usize) -> Result<Figures> {
    let values = Vec::from_iter((0..elements).map(|i| (i % 7) as f32));
    let x = device.upload(&values)?;
    let time = |len: usize, launch: &dyn Fn(&mut Buffer<f32>) -> isokern::Result<()>| -> Result<_> {
        let mut out = device.zeros(len)?;
        // The first launch compiles the kernel.
        launch(&mut out)?;
        let start = Instant::now();
        launch(&mut out)?;
        device.sync()?;
        Ok((start.elapsed().as_secs_f64(), out.to_vec()?))
    };

    let (triad, sums) =
        time(elements, &|out| triad::launch(device, Grid::covering(elements), 3.0, &x, &x, out))?;
    ensure!(values.iter().map(|x| 4.0 * x).eq(sums), "the triad is wrong");

    let blocks = (elements / DOT_BLOCK).min(256);
    let (dot, shares) = time(blocks, &|out| dot::launch(device, Grid::new(blocks, DOT_BLOCK), &x, &x, out))?;
    let squares: f64 = values.iter().map(|&x| f64::from(x * x)).sum();
    ensure!(shares.into_iter().map(f64::from).sum::<f64>() == squares, "the dot product is wrong");

    let points = (elements / SOURCES).next_multiple_of(256);
    let (potential, found) = time(points, &|out| potential::launch(device, Grid::covering(points), &x, out))?;
    ensure!((0..points).map(|i| potential_at(&values, i)).eq(found), "the potential is wrong");
    Ok(KERNELS.map(String::from).into_iter().zip([triad, dot, potential]).collect())
}

pub fn probe_memory(device: &Device, elements: usize) -> Result<Figures> {
    let before = peak_resident_bytes()?;
    let (mut x, mut y, mut result) =
        (device.zeros(elements)?, device.zeros(elements)?, device.uninit(elements)?);
    device.fill(&mut x, 1.0_f32)?;
    device.fill(&mut y, 2.0)?;
    let start = Instant::now();
    triad::launch(device, Grid::covering(elements), 3.0, &x, &y, &mut result)?;
    device.sync()?;
    let (seconds, growth) = (start.elapsed().as_secs_f64(), peak_resident_bytes()? - before);
    ensure!(result.to_vec()?.iter().all(|&value| value == 7.0), "the triad is wrong");
    Ok(Figures::from([("seconds".to_owned(), seconds), ("growth".to_owned(), growth)]))
}

fn peak_resident_bytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}
