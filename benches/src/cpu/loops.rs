//! `cpu` beside rayon where memory is not the limit, so that a loop which is not vectorised shows.

use std::any::type_name;
use std::hint::black_box;

use anyhow::{Result, ensure};
use isokern::Backend;
use isokern::prelude::*;
use isokern_bench::{Bench, Benchmark, Implementation, OURS, Suite};
use isokern_kernels::benchmark::stream;

use crate::rivals::portable::Element;
use crate::rivals::{job, rayon};

const CACHED: [&str; 4] = ["copy", "scale", "add", "triad"];
const ORBIT: &str = "cpu/orbit";
const ESCAPE: &str = "cpu/escape";
const FACTOR: f32 = 3.0;

/// Straight-line arithmetic, which vectorises across threads.
#[device(inline = always)]
fn orbit(x: f32, y: f32) -> f32 {
    let (mut position, mut speed) = (x, y);
    for _ in 0..8 {
        speed -= 0.125 * position / (position * position + 1.0).sqrt();
        position += 0.125 * speed;
    }
    position
}

/// A loop whose length depends on the data, which does not.
#[device(inline = always)]
fn escape(x: f32, y: f32) -> f32 {
    let (mut re, mut im, mut steps) = (0.0_f32, 0.0_f32, 0_u32);
    while steps < 64 && re * re + im * im < 4.0 {
        let next = re * re - im * im + (x - 2.0);
        im = 2.0 * re * im + (y - 1.0);
        re = next;
        steps += 1;
    }
    steps as f32
}

#[kernel]
fn orbits(x: &[f32], y: &[f32], result: &mut Global<f32>) {
    let i = get_global_id(0);
    if i < result.len() {
        result[i] = orbit(x[i], y[i]);
    }
}

#[kernel]
fn escapes(x: &[f32], y: &[f32], result: &mut Global<f32>) {
    let i = get_global_id(0);
    if i < result.len() {
        result[i] = escape(x[i], y[i]);
    }
}

pub fn register(suite: &mut Suite<'_>) {
    register_cached::<f32>(suite);
    register_cached::<f64>(suite);
    suite.group([ORBIT, ESCAPE], |bench| {
        let Some(race) = Race::new(bench, 16 << 20)? else { return Ok(()) };
        race.measure(bench, ORBIT, orbits::launch, orbit)?;
        race.measure(bench, ESCAPE, escapes::launch, escape)
    });
}

fn register_cached<T: Element + PartialEq>(suite: &mut Suite<'_>) {
    let names = CACHED.map(|kernel| format!("cpu/cached/{}/{kernel}", type_name::<T>()));
    suite.group(names.clone(), move |bench| {
        let Some(race) = Race::<T>::new(bench, 4 << 20)? else { return Ok(()) };
        let ([copy, scale, add, triad], factor) = (&names, black_box(T::from(FACTOR)));
        race.measure(bench, copy, |on, grid, x, _, to| stream::copy::launch(on, grid, x, to), |x, _| x)?;
        let launch: Launch<T> = |on, grid, x, _, to| stream::scale::launch(on, grid, FACTOR.into(), x, to);
        race.measure(bench, scale, launch, move |x, _| factor * x)?;
        race.measure(bench, add, stream::add::launch, |x, y| x + y)?;
        let launch: Launch<T> = |on, grid, x, y, to| stream::triad::launch(on, grid, FACTOR.into(), x, y, to);
        race.measure(bench, triad, launch, move |x, y| x + factor * y)
    });
}

type Launch<T> =
    fn(&Device, Grid, &DeviceSlice<T>, &DeviceSlice<T>, &mut DeviceSlice<T>) -> isokern::Result<()>;

/// `x` and `y`, for each side.
struct Race<T> {
    ours: [Buffer<T>; 2],
    theirs: [Vec<T>; 2],
}

impl<T: Element + PartialEq> Race<T> {
    /// `None` on another device than `cpu`.
    fn new(bench: &Bench<'_>, array_bytes: usize) -> Result<Option<Self>> {
        let device = bench.device();
        if device.info().backend != Backend::Cpu {
            return Ok(None);
        }
        let len = if bench.is_quick() { 64 << 10 } else { array_bytes } / size_of::<T>();
        let input = |i: usize| T::from(1.0 + ((i as u32).wrapping_mul(0x9E37_79B9) >> 22) as f32 / 1024.0);
        let theirs = [1, 7].map(|stride| Vec::from_iter((0..len).map(|i| input(i * stride))));
        Ok(Some(Self { ours: [device.upload(&theirs[0])?, device.upload(&theirs[1])?], theirs }))
    }

    fn measure(
        &self,
        bench: &mut Bench<'_>,
        name: &str,
        launch: Launch<T>,
        element: impl Fn(T, T) -> T + Copy + Sync,
    ) -> Result<()> {
        let (device, Self { ours: [our_x, our_y], theirs: [x, y] }) = (bench.device(), self);
        let check = |found: &[T]| {
            ensure!(
                x.iter().zip(y).map(|(&x, &y)| element(x, y)).eq(found.iter().copied()),
                "an element is wrong"
            );
            Ok(())
        };
        let ours = Implementation::on_host(
            OURS,
            |out: &mut Buffer<T>| Ok(launch(&device, Grid::covering(x.len()), our_x, our_y, out)?),
            |_| Ok(device.sync()?),
            |out| check(&out.to_vec()?),
        );
        let theirs = || Ok(rayon::job(x.len(), |out| rayon::map(out, x, y, element)));
        let benchmark = Benchmark::new(name)
            .size(format!("{} elements", x.len()))
            .items(x.len() as u64, "elements")
            .with(ours)
            .with(job::timed(rayon::NAME, theirs, check));
        bench.measure(&mut device.zeros(x.len())?, benchmark);
        Ok(())
    }
}
