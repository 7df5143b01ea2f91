//! How the memory that `check` needs grows with the buffers.

use std::fs;

use anyhow::{Context, Result, ensure};
use isokern::prelude::*;
use isokern_kernels::stream::triad;

use crate::{Options, columns, fresh_process};

const NAME: &str = "sanitizer/memory";
const BUFFERS: usize = 3;

pub fn run(device: &Device, options: &Options) -> Result<()> {
    if !options.selects(NAME) {
        return Ok(());
    }
    if let Some(elements) = options.child {
        return in_child(device, elements);
    }
    if peak_resident_bytes().is_err() {
        println!("{NAME}: skipped, since it needs /proc/self/status");
        return Ok(());
    }
    let row = |elements: usize| {
        let buffer_bytes = (BUFFERS * elements * size_of::<f32>()) as f64;
        let peak_bytes = fresh_process::measure(options, NAME, "check", elements)?[0];
        let megabytes = |bytes: f64| format!("{:.1} MB", bytes / 1e6);
        let ratio = format!("{:.2}", peak_bytes / buffer_bytes);
        Ok([NAME.to_owned(), megabytes(buffer_bytes), megabytes(peak_bytes), ratio])
    };
    let sizes: &[usize] = if options.quick { &[1 << 12] } else { &[1 << 20, 1 << 22, 1 << 24] };
    let rows = sizes.iter().copied().map(row).collect::<Result<Vec<_>>>()?;
    println!("{}", columns::align(["triad on check", "buffers", "peak resident growth", "ratio"], &rows));
    Ok(())
}

fn in_child(device: &Device, elements: usize) -> Result<()> {
    let before = peak_resident_bytes()?;
    let (mut x, mut y, mut result) =
        (device.zeros(elements)?, device.zeros(elements)?, device.uninit(elements)?);
    device.fill(&mut x, 1.0_f32)?;
    device.fill(&mut y, 2.0)?;
    triad::launch(device, Grid::covering(elements), 3.0, &x, &y, &mut result)?;
    device.sync()?;
    let growth = peak_resident_bytes()? - before;
    ensure!(result.to_vec()?.iter().all(|&value| value == 7.0), "{NAME} gives a wrong result");
    fresh_process::report(&[growth]);
    Ok(())
}

fn peak_resident_bytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}
