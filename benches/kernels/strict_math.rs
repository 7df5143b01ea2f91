//! What `strict` costs a kernel that does little but call transcendental functions.

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern::{DeviceOptions, MathMode};

use crate::comparison::{Comparison, Target};
use crate::{Options, timing};

const ROUNDS: usize = 11;
const STEPS: u32 = 64;
/// The inputs repeat after so many, so that the host can afford to check every result.
const PERIOD: usize = 1024;

macro_rules! sums {
    ($($name:ident: $real:ty),*) => {$(
        #[kernel]
        pub fn $name(steps: u32, starts: &[$real], sums: &mut Global<$real>) {
            let i = get_global_id(0);
            if i < sums.len() {
                let mut x = starts[i];
                let mut sum: $real = 0.0;
                for _ in 0..steps {
                    sum += x.sin() * (-x).exp() + x.cos() * x.ln() + x.atan2(sum + 1.0) + x.powf(0.75);
                    x += 0.03125;
                }
                sums[i] = sum;
            }
        }
    )*};
}

sums!(sum_f32: f32, sum_f64: f64);

/// By the host's own library.
pub fn expected(start: f64, steps: u32) -> f64 {
    (0..steps).map(|step| start + f64::from(step) / 32.0).fold(0.0, |sum, x| {
        sum + (x.sin() * (-x).exp() + x.cos() * x.ln() + x.atan2(sum + 1.0) + x.powf(0.75))
    })
}

type Launch<T> = fn(&Device, Grid, u32, &Buffer<T>, &mut Buffer<T>) -> isokern::Result<()>;

pub fn run(device: &Device, options: &Options) -> Result<()> {
    let mut table = Comparison::new(options, "strict", "precise", ROUNDS);
    let is_large = device.info().is_hardware_gpu && !options.quick;
    let elements = if is_large { 1 << 22 } else { PERIOD };
    let mut workloads = Workloads { id: &device.info().id, options, elements, table: &mut table };
    workloads.compare("math/strict/f32", sum_f32::launch, 1e-5)?;
    if device.info().features.f64 {
        workloads.compare("math/strict/f64", sum_f64::launch, 1e-13)?;
    }
    table.print();
    Ok(())
}

struct Workloads<'a, 'b> {
    id: &'a str,
    options: &'a Options,
    elements: usize,
    table: &'a mut Comparison<'b>,
}

impl Workloads<'_, '_> {
    fn compare<T>(&mut self, name: &str, launch: Launch<T>, tolerance: f64) -> Result<()>
    where
        T: DeviceType + From<f32> + Into<f64>,
    {
        if !self.options.selects(name) {
            return Ok(());
        }
        let start = |i: usize| 1.0 + (i * 389 % PERIOD) as f32 / PERIOD as f32;
        let starts = Vec::from_iter((0..self.elements).map(|i| T::from(start(i))));
        let results = Vec::from_iter((0..PERIOD).map(|i| expected(start(i).into(), STEPS)));
        let sampler = |math| {
            let device = Device::open_with(self.id, &DeviceOptions::default().math(math))?;
            let (starts, mut sums) = (device.upload(&starts)?, device.zeros(starts.len())?);
            let grid = Grid::covering(starts.len());
            launch(&device, grid, STEPS, &starts, &mut sums)?;
            let is_close = |(found, wanted): (T, &f64)| (found.into() / wanted - 1.0).abs() < tolerance;
            let mut pairs = sums.to_vec()?.into_iter().zip(results.iter().cycle());
            ensure!(pairs.all(is_close), "{name} gives a wrong result in {math:?}");
            Ok(move || timing::on_device(&device, 3, || launch(&device, grid, STEPS, &starts, &mut sums)))
        };
        let (strict, precise) = (sampler(MathMode::Strict)?, sampler(MathMode::Precise)?);
        self.table.add(name, Target::TimeAtMost(2.0), strict, Some(Box::new(precise)))
    }
}
