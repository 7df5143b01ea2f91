//! Memory bandwidth: copy, scale, add, triad and dot.

use std::any::type_name;

use isokern::prelude::*;
use isokern_kernels::benchmark::stream::{self, DOT_BLOCK};
use rayon::prelude::*;

use super::harness::*;
use crate::rivals::cuda::{Argument, Workspace};
use crate::rivals::portable::{self, Portable, Work};

const ARRAY_BYTES: Sizes<usize> = Sizes { gpu: 512 << 20, host: 128 << 20, check: 4 << 20, quick: 64 << 10 };
const FACTOR: f32 = 3.0;

pub trait Element: portable::Element + Into<f64> {}

impl Element for f32 {}

impl Element for f64 {}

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

fn full_name<T>(operation: &str) -> String {
    format!("stream/{}/{operation}", type_name::<T>())
}

pub fn workload<T: Element>() -> Workload {
    Workload::new(OPERATIONS.map(|(_, name, _)| full_name::<T>(name)), source!(stream), measure::<T>)
}

fn measure<T: Element>(setup: &mut Setup) -> Result<()> {
    if size_of::<T>() == size_of::<f64>() && !setup.device.info().features.f64 {
        return setup.skip("the device lacks f64");
    }
    let bytes = ARRAY_BYTES.choose(setup, |bytes| bytes);
    let len = bytes / size_of::<T>();
    let [x, y] = [1, 2].map(|seed| random(len, seed, |rng| T::from(signed(rng))));
    let problem = Problem { x, y };
    let mut arrays = Arrays::new(&setup.device, &problem)?;
    let portable = Portable::new(&setup.device, &problem.x, &problem.y);
    for (operation, name, passes) in OPERATIONS {
        if !setup.bench.selects(&full_name::<T>(name)) {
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
        Contest::new(
            &mut arrays,
            |device, arrays| arrays.launch(device),
            |arrays| problem.check(operation, &arrays.output().to_vec()?),
        )
        .named(&full_name::<T>(name))
        .cuda_rivals(&format!("{}_{name}", type_name::<T>()), &["plain", "tuned"])
        .rivals(portable.doing(work, |found| problem.check(operation, found)))
        .size(format!("{len} elements"))
        .bytes(passes * bytes)
        .measure(setup)?;
    }
    Ok(())
}

/// The inputs, on the host.
struct Problem<T> {
    x: Vec<T>,
    y: Vec<T>,
}

impl<T: Element> Problem<T> {
    /// `found` is the output array or, for the dot product, any number of shares of it.
    fn check(&self, operation: Operation, found: &[T]) -> Result<()> {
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

struct Arrays<T> {
    operation: Operation,
    x: Buffer<T>,
    y: Buffer<T>,
    result: Buffer<T>,
    shares: Buffer<T>,
    workspace: Workspace,
}

impl<T: Element> Arrays<T> {
    fn new(device: &Device, problem: &Problem<T>) -> Result<Self> {
        let len = problem.x.len();
        // Eight blocks fill a multiprocessor.
        let units = device.info().compute_units.filter(|_| device.info().is_hardware_gpu);
        let blocks = units.map_or(1024, |units| 8 * units as usize).min(len.div_ceil(DOT_BLOCK));
        Ok(Self {
            x: device.upload(&problem.x)?,
            y: device.upload(&problem.y)?,
            result: device.zeros(len)?,
            shares: device.zeros(blocks)?,
            operation: Operation::Copy,
            workspace: Workspace::default(),
        })
    }

    fn output(&self) -> &Buffer<T> {
        if self.operation == Operation::Dot { &self.shares } else { &self.result }
    }

    fn launch(&mut self, device: &Device) -> isokern::Result<()> {
        let Self { x, y, result, shares, .. } = self;
        let (grid, factor) = (Grid::covering(x.len()), T::from(FACTOR));
        match self.operation {
            Operation::Copy => stream::copy::launch(device, grid, x, result),
            Operation::Scale => stream::scale::launch(device, grid, factor, x, result),
            Operation::Add => stream::add::launch(device, grid, x, y, result),
            Operation::Triad => stream::triad::launch(device, grid, factor, x, y, result),
            Operation::Dot => stream::dot::launch(device, Grid::new(shares.len(), DOT_BLOCK), x, y, shares),
        }
    }
}

impl<T: Element> Arguments for Arrays<T> {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        let Self { x, y, result, shares, workspace, .. } = self;
        let (len, x, y) = (x.len().into(), Argument::address(device, x)?, Argument::address(device, y)?);
        Ok(if self.operation == Operation::Dot {
            let [scratch, bytes] = workspace.arguments(device, 0)?;
            vec![len, x, y, Argument::address(device, shares)?, shares.len().into(), scratch, bytes]
        } else {
            vec![len, FACTOR.into(), x, y, Argument::address(device, result)?]
        })
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        device.fill(&mut self.shares, T::from(f32::NAN))?;
        Ok(device.fill(&mut self.result, T::from(f32::NAN))?)
    }
}
