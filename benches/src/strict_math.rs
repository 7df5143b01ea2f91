//! What `strict` costs a kernel that does little but call transcendental functions.

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern::{DeviceOptions, MathMode};
use isokern_bench::{Bench, Benchmark, Implementation, OURS, Suite};

const STEPS: u32 = 64;
/// The inputs repeat after so many, so that the host can afford to check every result.
const PERIOD: usize = 1024;
const F32: &str = "math/strict/f32";
const F64: &str = "math/strict/f64";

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

type Launch<T> = fn(&Device, Grid, u32, &DeviceSlice<T>, &mut DeviceSlice<T>) -> isokern::Result<()>;

pub fn register(suite: &mut Suite<'_>) {
    suite.group([F32], |bench| measure(bench, F32, sum_f32::launch, 1e-5));
    suite.group([F64], |bench| {
        if !bench.device().info().features.f64 {
            bench.skip("the device has no f64");
            return Ok(());
        }
        measure(bench, F64, sum_f64::launch, 1e-13)
    });
}

fn measure<T>(bench: &mut Bench<'_>, name: &str, launch: Launch<T>, tolerance: f64) -> Result<()>
where
    T: DeviceType + From<f32> + Into<f64>,
{
    let info = bench.device().info().clone();
    let elements = if info.is_hardware_gpu && !bench.is_quick() { 1 << 22 } else { PERIOD };
    let steps = if bench.is_quick() { 4 } else { STEPS };
    let start = |i: usize| 1.0 + (i * 389 % PERIOD) as f32 / PERIOD as f32;
    let starts = Vec::from_iter((0..elements).map(|i| T::from(start(i))));
    let results = &Vec::from_iter((0..PERIOD).map(|i| expected(start(i).into(), steps)));

    let mut benchmark = Benchmark::new(name).size(format!("{elements} threads, {steps} steps"));
    let mut outputs = Vec::new();
    for (index, (name, math)) in
        [(OURS, MathMode::Strict), ("precise", MathMode::Precise)].into_iter().enumerate()
    {
        let device = Device::open_with(&info.id, &DeviceOptions::default().math(math))?;
        let (queue, starts) = (device.clone(), device.upload(&starts)?);
        outputs.push(device.zeros(elements)?);
        let run = move |sums: &mut Vec<Buffer<T>>| {
            Ok(launch(&device, Grid::covering(elements), steps, &starts, &mut sums[index])?)
        };
        benchmark = benchmark.with(Implementation::on_stream(name, &queue, run, move |sums| {
            let is_close = |(found, wanted): (T, &f64)| (found.into() / wanted - 1.0).abs() < tolerance;
            ensure!(
                sums[index].to_vec()?.into_iter().zip(results.iter().cycle()).all(is_close),
                "a sum is wrong"
            );
            Ok(())
        }));
    }
    bench.measure(&mut outputs, benchmark);
    Ok(())
}
