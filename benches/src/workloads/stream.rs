//! Memory bandwidth: copy, scale, add, triad and dot.

use std::any::type_name;
use std::rc::Rc;

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern_bench::{Bench, Suite};
use isokern_kernels::benchmark::stream::{self, DOT_BLOCK};
use rayon::prelude::*;

use super::Workload;
use super::numbers::{ensure_near, random, signed};
use super::sizes::Sizes;
use crate::rivals::cuda::{self, Argument, Source, Workspace};
use crate::rivals::portable::{self, Portable, Work};

const ARRAY_BYTES: Sizes<usize> = Sizes { gpu: 512 << 20, host: 128 << 20, check: 4 << 20, quick: 64 << 10 };
pub const FACTOR: f32 = 3.0;

pub trait Element: portable::Element + Into<f64> {}

impl Element for f32 {}

impl Element for f64 {}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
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

fn full_name<T>(operation: &str) -> String {
    format!("stream/{}/{operation}", type_name::<T>())
}

pub(super) fn register<T: Element>(suite: &mut Suite) {
    suite.group(OPERATIONS.map(|(_, name, _)| full_name::<T>(name)), measure::<T>);
}

fn measure<T: Element>(bench: &mut Bench) -> Result<()> {
    let device = bench.device();
    if size_of::<T>() == size_of::<f64>() && !device.info().features.f64 {
        bench.skip("the device lacks f64");
        return Ok(());
    }
    let bytes = ARRAY_BYTES.choose(bench, |bytes| bytes);
    let mut arrays = Arrays::<T>::new(device, bytes / size_of::<T>())?;
    let problem = arrays.problem.clone();
    let portable = Portable::new(&arrays.device, &problem.x, &problem.y);
    for (operation, name, passes) in OPERATIONS {
        if !bench.selects(&full_name::<T>(name)) {
            continue;
        }
        arrays.operation = operation;
        let work = match operation {
            Operation::Copy => Work::Copy,
            Operation::Scale => Work::Scale { factor: FACTOR },
            Operation::Add => Work::Add,
            Operation::Triad => Work::Triad { factor: FACTOR },
            Operation::Dot => Work::Dot { shares: arrays.shares.len() },
        };
        let benchmark = arrays
            .contest(&full_name::<T>(name), &format!("{}_{name}", type_name::<T>()), arrays.ours())
            .with_all(portable.doing(work, |found| problem.check(operation, found)))
            .size(format!("{} elements", arrays.x.len()))
            .bytes((passes * bytes) as u64);
        bench.measure(&mut arrays, benchmark);
    }
    Ok(())
}

/// The inputs, on the host.
pub struct Problem<T> {
    pub x: Vec<T>,
    pub y: Vec<T>,
}

impl<T: Element> Problem<T> {
    /// `found` is the output array or, for the dot product, any number of shares of it.
    pub fn check(&self, operation: Operation, found: &[T]) -> Result<()> {
        let (len, factor) = (self.x.len(), f64::from(FACTOR));
        let (of_x, of_y) = match operation {
            Operation::Copy => (1.0, 0.0),
            Operation::Scale => (factor, 0.0),
            Operation::Add => (1.0, 1.0),
            Operation::Triad => (1.0, factor),
            Operation::Dot => return self.check_dot(found),
        };
        ensure_near(found, len, 4.0 * T::EPSILON.to_f64(), |i| {
            of_x * self.x[i].into() + of_y * self.y[i].into()
        })
    }

    /// The terms have random signs, so the sum and its rounding error both go with the root of their number.
    fn check_dot(&self, shares: &[T]) -> Result<()> {
        const CHUNK: usize = 4096;
        let dot = |(x, y): (&[T], &[T])| x.iter().zip(y).map(|(&x, &y)| x.into() * y.into()).sum::<f64>();
        let expected: f64 = self.x.par_chunks(CHUNK).zip(self.y.par_chunks(CHUNK)).map(dot).sum();
        let found: f64 = shares.iter().map(|&share| -> f64 { share.into() }).sum();
        let tolerance = 100.0 * T::EPSILON.to_f64() * (self.x.len() as f64).sqrt();
        ensure!((found - expected).abs() <= tolerance, "the sum is {found}, and should be {expected}");
        Ok(())
    }
}

pub struct Arrays<T> {
    problem: Rc<Problem<T>>,
    pub operation: Operation,
    device: Device,
    x: Buffer<T>,
    y: Buffer<T>,
    result: Buffer<T>,
    shares: Buffer<T>,
    workspace: Workspace,
}

impl<T: Element> Arrays<T> {
    fn new(device: Device, len: usize) -> Result<Self> {
        let [x, y] = [1, 2].map(|seed| random(len, seed, |rng| T::from(signed(rng))));
        // Eight blocks fill a multiprocessor.
        let units = device.info().compute_units.filter(|_| device.info().is_hardware_gpu);
        let blocks = units.map_or(1024, |units| 8 * units as usize).min(len.div_ceil(DOT_BLOCK));
        Ok(Self {
            x: device.upload(&x)?,
            y: device.upload(&y)?,
            result: device.zeros(len)?,
            shares: device.zeros(blocks)?,
            problem: Rc::new(Problem { x, y }),
            operation: Operation::Copy,
            workspace: Workspace::default(),
            device,
        })
    }
}

impl<T: Element> Workload for Arrays<T> {
    const SOURCE: &'static Source = cuda::STREAM;

    fn device(&self) -> &Device {
        &self.device
    }

    fn spoil(&mut self) -> Result<()> {
        self.device.fill(&mut self.shares, T::from(f32::NAN))?;
        Ok(self.device.fill(&mut self.result, T::from(f32::NAN))?)
    }

    fn launch(&mut self) -> Result<()> {
        let Self { device, x, y, result, shares, .. } = self;
        let (grid, factor) = (Grid::covering(x.len()), T::from(FACTOR));
        Ok(match self.operation {
            Operation::Copy => stream::copy::launch(device, grid, x, result),
            Operation::Scale => stream::scale::launch(device, grid, factor, x, result),
            Operation::Add => stream::add::launch(device, grid, x, y, result),
            Operation::Triad => stream::triad::launch(device, grid, factor, x, y, result),
            Operation::Dot => stream::dot::launch(device, Grid::new(shares.len(), DOT_BLOCK), x, y, shares),
        }?)
    }

    fn cuda_arguments(&mut self) -> Result<Vec<Argument>> {
        let Self { device, x, y, result, shares, workspace, .. } = self;
        let (len, x, y) = (x.len().into(), Argument::address(device, x)?, Argument::address(device, y)?);
        Ok(if self.operation == Operation::Dot {
            let [scratch, bytes] = workspace.arguments(device, 0)?;
            vec![len, x, y, Argument::address(device, shares)?, shares.len().into(), scratch, bytes]
        } else {
            vec![len, FACTOR.into(), x, y, Argument::address(device, result)?]
        })
    }

    fn check(&mut self) -> Result<()> {
        let output = if self.operation == Operation::Dot { &self.shares } else { &self.result };
        self.problem.check(self.operation, &output.to_vec()?)
    }
}
