//! Memory bandwidth: copy, scale, add, triad and dot, with bounds checks on.

use std::any::type_name;

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern_kernels::stream::{self, DOT_BLOCK, Real};

use crate::baseline::Baseline;
use crate::timing::{self, Sampler, Timing};
use crate::{Options, columns};

const BASELINE: &str = include_str!("../baselines/stream.cu");
const ARRAY_BYTES: usize = 512 << 20;
const QUICK_ARRAY_BYTES: usize = 1 << 20;
const FACTOR: f32 = 3.0;
const ROUNDS: usize = 21;
const LAUNCHES_PER_SAMPLE: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Copy,
    Scale,
    Add,
    Triad,
    Dot,
}

/// Each operation, its name, and how many arrays it passes over.
const OPERATIONS: [(Operation, &str, usize); 5] = [
    (Operation::Copy, "copy", 2),
    (Operation::Scale, "scale", 2),
    (Operation::Add, "add", 3),
    (Operation::Triad, "triad", 3),
    (Operation::Dot, "dot", 2),
];

pub fn run(device: &Device, options: &Options) -> Result<()> {
    let names = OPERATIONS.iter().flat_map(|(_, name, _)| [full_name::<f32>(name), full_name::<f64>(name)]);
    if !names.into_iter().any(|name| options.selects(&name)) {
        return Ok(());
    }
    let wanted_bytes = if options.quick { QUICK_ARRAY_BYTES } else { ARRAY_BYTES };
    let bytes = (wanted_bytes as u64).min(device.info().limits.buffer_bytes) as usize;
    let baseline = Baseline::build(BASELINE, device.info())?;

    let mut rows = measure::<f32>(device, options, bytes, baseline.as_ref())?;
    if device.info().features.f64 {
        rows.extend(measure::<f64>(device, options, bytes, baseline.as_ref())?);
    } else {
        println!("f64 is skipped: the device lacks it.");
    }
    let title = format!("arrays of {} MiB", bytes >> 20);
    println!("{}", columns::align([&title, "isokern", "GB/s", "CUDA C++", "GB/s", "ratio"], &rows));
    Ok(())
}

fn full_name<T>(operation: &str) -> String {
    format!("stream/{}/{operation}", type_name::<T>())
}

fn measure<T: Real + From<f32> + Into<f64>>(
    device: &Device,
    options: &Options,
    bytes: usize,
    baseline: Option<&Baseline>,
) -> Result<Vec<[String; 6]>> {
    let mut arrays = Arrays::<T>::new(device, bytes / size_of::<T>())?;
    let arguments =
        [type_name::<T>().to_owned(), arrays.x.len().to_string(), arrays.shares.len().to_string()];
    let mut rival = baseline.map(|baseline| baseline.start(&arguments)).transpose()?;

    let mut rows = Vec::new();
    for (operation, name, passes) in OPERATIONS {
        if !options.selects(&full_name::<T>(name)) {
            continue;
        }
        ensure!(arrays.is_right(device, operation)?, "{} gives a wrong result", full_name::<T>(name));
        let ours = || timing::on_device(device, LAUNCHES_PER_SAMPLE, || arrays.launch(device, operation));
        let mut rivals: Vec<Sampler> = vec![Box::new(ours)];
        if let Some(rival) = &mut rival {
            rivals.push(Box::new(|| rival.time(name, LAUNCHES_PER_SAMPLE)));
        }
        let timings = timing::interleave(ROUNDS, &mut rivals)?;

        let (ours, theirs) = (timings[0], timings.get(1).copied());
        let rate = |timing: Timing| format!("{:.1}", (passes * bytes) as f64 / timing.median_seconds / 1e9);
        let of_rival = |cell: &dyn Fn(Timing) -> String| theirs.map_or("-".to_owned(), cell);
        rows.push([
            full_name::<T>(name),
            ours.to_string(),
            rate(ours),
            of_rival(&|theirs| theirs.to_string()),
            of_rival(&rate),
            of_rival(&|theirs| format!("{:.3}", theirs.median_seconds / ours.median_seconds)),
        ]);
    }
    Ok(rows)
}

/// Scattered values from 1 to 2, with so few bits that all but the dot product are exact.
fn input(i: usize) -> f32 {
    1.0 + ((i as u32).wrapping_mul(0x9E37_79B9) >> 22) as f32 / 1024.0
}

struct Arrays<T: Real> {
    x: Buffer<T>,
    y: Buffer<T>,
    result: Buffer<T>,
    shares: Buffer<T>,
}

impl<T: Real + From<f32> + Into<f64>> Arrays<T> {
    fn new(device: &Device, length: usize) -> Result<Self> {
        let upload =
            |first| device.upload(&(first..first + length).map(|i| T::from(input(i))).collect::<Vec<_>>());
        // Eight blocks fill a multiprocessor.
        let units = device.info().compute_units.filter(|_| device.info().is_hardware_gpu);
        let shares = device.zeros(units.map_or(1024, |units| 8 * units as usize))?;
        Ok(Self { x: upload(0)?, y: upload(length)?, result: device.zeros(length)?, shares })
    }

    fn launch(&mut self, device: &Device, operation: Operation) -> isokern::Result<()> {
        let Self { x, y, result, shares } = self;
        let (grid, factor) = (Grid::covering(x.len()), T::from(FACTOR));
        match operation {
            Operation::Copy => stream::copy::launch(device, grid, x, result),
            Operation::Scale => stream::scale::launch(device, grid, factor, x, result),
            Operation::Add => stream::add::launch(device, grid, x, y, result),
            Operation::Triad => stream::triad::launch(device, grid, factor, x, y, result),
            Operation::Dot => stream::dot::launch(device, Grid::new(shares.len(), DOT_BLOCK), x, y, shares),
        }
    }

    fn is_right(&mut self, device: &Device, operation: Operation) -> Result<bool> {
        self.launch(device, operation)?;
        let length = self.x.len();
        let expected = (0..length).map(|i| {
            let (x, y, factor) = (f64::from(input(i)), f64::from(input(length + i)), f64::from(FACTOR));
            match operation {
                Operation::Copy => x,
                Operation::Scale => factor * x,
                Operation::Add => x + y,
                Operation::Triad => x + factor * y,
                Operation::Dot => x * y,
            }
        });
        Ok(if operation == Operation::Dot {
            let found: f64 = self.shares.to_vec()?.into_iter().map(Into::<f64>::into).sum();
            (found / expected.sum::<f64>() - 1.0).abs() < 1e-5
        } else {
            self.result.to_vec()?.into_iter().map(Into::<f64>::into).eq(expected)
        })
    }
}
