//! `cpu` beside hand-written rayon loops, and what a barrier costs it.

use std::any::type_name;
use std::hint::black_box;

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern_kernels::stream::{self, Real};
use rayon::prelude::*;

use crate::comparison::{Comparison, Target, duration, size};
use crate::{Options, timing};

const ROUNDS: usize = 11;
/// The bytes of an array and the launches in a sample: one that caches hold, where a loop that is
/// not vectorised shows, and one that they do not.
const SIZES: [(usize, u32); 2] = [(4 << 20, 50), (128 << 20, 4)];
const QUICK_SIZES: [(usize, u32); 1] = [(64 << 10, 1)];
/// The elements that the rival's inner loop takes at a time.
const CHUNK: usize = 4096;
const FACTOR: f32 = 3.0;

pub fn run(options: &Options) -> Result<()> {
    let device = &Device::open("cpu")?;
    let table = &mut Comparison::new(options, "cpu", "rayon", ROUNDS);
    for &size in if options.quick { &QUICK_SIZES[..] } else { &SIZES } {
        Race::<f32>::new(device, options, size).streams(table)?;
        Race::<f64>::new(device, options, size).streams(table)?;
    }
    let mut race = Race::new(device, options, if options.quick { QUICK_SIZES[0] } else { (16 << 20, 2) });
    race.add(table, "orbit", 3, orbits::launch, orbit)?;
    race.add(table, "escape", 3, escapes::launch, escape)?;
    table.print();
    barriers(device, options)
}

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

/// `x`, `y` and the result, for each side.
struct Arrays<T: Real> {
    ours: [Buffer<T>; 3],
    theirs: [Vec<T>; 3],
}

impl<T: Real + From<f32>> Arrays<T> {
    fn new(device: &Device, length: usize) -> Result<Self> {
        let input = |i: usize| T::from(1.0 + ((i as u32).wrapping_mul(0x9E37_79B9) >> 22) as f32 / 1024.0);
        let theirs: [Vec<T>; 3] =
            [1, 7, 0].map(|stride| (0..length).into_par_iter().map(|i| input(i * stride)).collect());
        Ok(Self {
            ours: [device.upload(&theirs[0])?, device.upload(&theirs[1])?, device.zeros(length)?],
            theirs,
        })
    }
}

struct Race<'a, T: Real> {
    device: &'a Device,
    options: &'a Options,
    bytes: usize,
    repeats: u32,
    /// Made for the first kernel that is selected.
    arrays: Option<Arrays<T>>,
}

type Launch<T> = fn(&Device, Grid, &Buffer<T>, &Buffer<T>, &mut Buffer<T>) -> isokern::Result<()>;

impl<'a, T: Real + From<f32> + PartialEq> Race<'a, T> {
    fn new(device: &'a Device, options: &'a Options, (bytes, repeats): (usize, u32)) -> Self {
        Self { device, options, bytes, repeats, arrays: None }
    }

    fn streams(mut self, table: &mut Comparison) -> Result<()> {
        let factor = black_box(T::from(FACTOR));
        self.add(table, "copy", 2, |on, grid, x, _, to| stream::copy::launch(on, grid, x, to), |x, _| x)?;
        let scale: Launch<T> = |on, grid, x, _, to| stream::scale::launch(on, grid, T::from(FACTOR), x, to);
        self.add(table, "scale", 2, scale, move |x, _| factor * x)?;
        self.add(table, "add", 3, stream::add::launch, |x, y| x + y)?;
        let triad: Launch<T> =
            |on, grid, x, y, to| stream::triad::launch(on, grid, T::from(FACTOR), x, y, to);
        self.add(table, "triad", 3, triad, move |x, y| x + factor * y)
    }

    /// `passes` is the number of arrays that it reads or writes.
    fn add(
        &mut self,
        table: &mut Comparison,
        kernel: &str,
        passes: usize,
        launch: Launch<T>,
        element: impl Fn(T, T) -> T + Copy + Sync,
    ) -> Result<()> {
        let Self { device, bytes, repeats, .. } = *self;
        let name = format!("cpu/{}/{kernel}/{}", type_name::<T>(), size(bytes));
        if !self.options.selects(&name) {
            return Ok(());
        }
        let length = bytes / size_of::<T>();
        let arrays = self.arrays.take().map_or_else(|| Arrays::new(device, length), Ok)?;
        let Arrays { ours: [our_x, our_y, ours], theirs: [x, y, theirs] } = self.arrays.insert(arrays);

        let run_ours = |to: &mut Buffer<T>| Ok(launch(device, Grid::covering(length), our_x, our_y, to)?);
        let run_theirs = |to: &mut Vec<T>| {
            let chunks = to.par_chunks_mut(CHUNK).zip(x.par_chunks(CHUNK)).zip(y.par_chunks(CHUNK));
            chunks.for_each(|((to, x), y)| widest_loop(to, x, y, element));
            Ok(())
        };
        table.add(
            &name,
            Target::RateAtLeast { ratio: 0.9, bytes: passes * bytes },
            || timing::on_host(ours, repeats, run_ours, |_| Ok(device.sync()?)),
            Some(Box::new(|| timing::on_host(theirs, repeats, run_theirs, |_| Ok(())))),
        )?;
        ensure!(ours.to_vec()? == *theirs, "{name}: cpu and rayon disagree");
        Ok(())
    }
}

/// The rival gets the same instructions as `cpu` picks at run time.
fn widest_loop<T: Copy>(to: &mut [T], x: &[T], y: &[T], element: impl Fn(T, T) -> T) {
    #[inline(always)]
    fn zipped<T: Copy>(to: &mut [T], x: &[T], y: &[T], element: impl Fn(T, T) -> T) {
        for ((to, &x), &y) in to.iter_mut().zip(x).zip(y) {
            *to = element(x, y);
        }
    }

    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<T: Copy>(to: &mut [T], x: &[T], y: &[T], element: impl Fn(T, T) -> T) {
            zipped(to, x, y, element);
        }
        // SAFETY: This processor has both features.
        return unsafe { with_avx2(to, x, y, element) };
    }
    zipped(to, x, y, element);
}

const RING: usize = 256;

/// Passes values round the block, with two barriers a step.
#[kernel(block = 256)]
fn rotate(steps: usize, values: &mut Global<u32>) {
    let mut ring = shared!([u32; RING]);
    let thread = get_local_id(0);
    let mut value = thread as u32;
    for _ in 0..steps {
        ring[thread] = value;
        barrier!();
        value = ring[(thread + 1) % RING];
        barrier!();
    }
    values[get_global_id(0)] = value;
}

/// The kernel's whole time, on all cores together, for each thread at each barrier.
fn barriers(device: &Device, options: &Options) -> Result<()> {
    let name = "cpu/barrier";
    if !options.selects(name) {
        return Ok(());
    }
    let cores = device.info().compute_units.map_or(1, |cores| cores as usize);
    let (blocks_per_core, steps) = if options.quick { (1, 3) } else { (32, 50) };
    let (blocks, mut values) = (cores * blocks_per_core, device.zeros(cores * blocks_per_core * RING)?);
    let launch =
        |values: &mut Buffer<u32>| Ok(rotate::launch(device, Grid::new(blocks, RING), steps, values)?);
    let visits_per_core = (blocks_per_core * RING * 2 * steps) as f64;
    let sampler = || Ok(timing::on_host(&mut values, 2, launch, |_| Ok(device.sync()?))? / visits_per_core);
    let timing = timing::interleave(ROUNDS, &mut [Box::new(sampler)])?[0];
    let expected = (0..blocks * RING).map(|i| ((i + steps) % RING) as u32);
    ensure!(values.to_vec()?.into_iter().eq(expected), "{name} gives a wrong result");
    println!("{name}: {} a thread, with {cores} cores busy (target ≤ 30 ns)\n", duration(timing));
    Ok(())
}
