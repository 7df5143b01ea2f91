//! Hand-written parallel loops, compiled for the same instructions that `cpu` picks at run time.

use std::hint::black_box;
use std::sync::atomic::AtomicU32;

use anyhow::Result;
use rayon::prelude::*;

use super::job::{BoxedJob, Job};
use super::portable::{BoxedRival, Element, Rival, Work};

pub const NAME: &str = "rayon";
/// The elements that an inner loop takes at a time.
const CHUNK: usize = 4096;
/// The independent sums of a dot product, which hide the latency of an addition.
const LANES: usize = 32;
const TILE: usize = 32;

pub fn rival<T: Element>(inputs: [&[T]; 2]) -> BoxedRival<'_, T> {
    Box::new(Inputs(inputs))
}

struct Inputs<'a, T>([&'a [T]; 2]);

impl<T: Element> Rival<T> for Inputs<'_, T> {
    fn job(&self, work: Work) -> Result<BoxedJob<'_, T>> {
        let [x, y] = self.0;
        Ok(job(work.output_len(x.len()), move |out| match black_box(work) {
            Work::Copy => map(out, x, x, |x, _| x),
            Work::Scale { factor } => map(out, x, x, move |x, _| T::from(factor) * x),
            Work::Add => map(out, x, y, |x, y| x + y),
            Work::Triad { factor } => map(out, x, y, move |x, y| x + T::from(factor) * y),
            Work::Dot { .. } => dot(out, x, y),
            Work::Transpose { width, height } => transpose(out, x, width, height),
            Work::Nbody { softening } => nbody(out, x, softening.into()),
        }))
    }
}

/// A job that fills `len` elements.
pub fn job<'a, T: Element>(len: usize, fill: impl Fn(&mut [T]) + 'a) -> BoxedJob<'a, T> {
    // In parallel, so that the pages are spread over the memory of all the processors.
    Box::new(Loop { out: (0..len).into_par_iter().map(|_| T::ZERO).collect(), fill })
}

struct Loop<T, F> {
    out: Vec<T>,
    fill: F,
}

impl<T: Clone, F: Fn(&mut [T])> Job<T> for Loop<T, F> {
    fn run(&mut self) -> Result<()> {
        (self.fill)(&mut self.out);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn output(&mut self) -> Result<Vec<T>> {
        Ok(self.out.clone())
    }
}

/// Calls `body`, which must be `#[inline(always)]`, with the widest instructions that `cpu` uses.
#[inline(always)]
pub fn widest(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")]
        fn with_avx512(body: impl FnOnce()) {
            body();
        }
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2(body: impl FnOnce()) {
            body();
        }
        use std::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") {
            let is_wide = has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw");
            // SAFETY: this processor has the features of the one that is called.
            return unsafe { if is_wide { with_avx512(body) } else { with_avx2(body) } };
        }
    }
    body();
}

/// `items.for_each(|item| body)` on a parallel iterator, with the body compiled for the widest instructions.
macro_rules! par_for_each {
    ($items:expr, |$item:pat_param| $body:expr) => {
        $items.for_each(|$item| {
            $crate::rivals::rayon::widest(
                #[inline(always)]
                move || $body,
            )
        })
    };
}

/// Sets each `out[i]` to `value`, in the same way.
macro_rules! par_fill {
    ($out:expr, |$i:pat_param| $value:expr) => {{
        use ::rayon::prelude::*;
        const CHUNK: usize = 64;
        $crate::rivals::rayon::par_for_each!($out.par_chunks_mut(CHUNK).enumerate(), |(index, chunk)| {
            for (offset, out) in chunk.iter_mut().enumerate() {
                let $i = index * CHUNK + offset;
                *out = $value;
            }
        })
    }};
}

pub(crate) use {par_fill, par_for_each};

pub fn atomics(words: &mut [u32]) -> &[AtomicU32] {
    // SAFETY: the two types have one layout, and the words stay borrowed.
    unsafe { &*(std::ptr::from_mut(words) as *const [AtomicU32]) }
}

pub fn map<T: Element>(out: &mut [T], x: &[T], y: &[T], element: impl Fn(T, T) -> T + Copy + Sync) {
    out.par_chunks_mut(CHUNK).zip(x.par_chunks(CHUNK)).zip(y.par_chunks(CHUNK)).for_each(|((out, x), y)| {
        widest(
            #[inline(always)]
            move || {
                for ((out, &x), &y) in out.iter_mut().zip(x).zip(y) {
                    *out = element(x, y);
                }
            },
        );
    });
}

fn dot<T: Element>(shares: &mut [T], x: &[T], y: &[T]) {
    let part = x.len().div_ceil(shares.len());
    shares.par_iter_mut().zip(x.par_chunks(part)).zip(y.par_chunks(part)).for_each(|((share, x), y)| {
        widest(
            #[inline(always)]
            move || {
                let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
                let mut sums = [T::ZERO; LANES];
                for (x, y) in x.iter().zip(y) {
                    for lane in 0..LANES {
                        sums[lane] += x[lane] * y[lane];
                    }
                }
                let rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| x * y);
                *share = sums.into_iter().chain(rest).fold(T::ZERO, |sum, term| sum + term);
            },
        );
    });
}

/// Through a small tile, since rows a power of two apart would evict each other from the cache.
fn transpose<T: Element>(out: &mut [T], input: &[T], width: usize, height: usize) {
    out.par_chunks_mut(TILE * height).enumerate().for_each(|(index, band)| {
        widest(
            #[inline(always)]
            move || {
                let (left, columns) = (index * TILE, band.len() / height);
                let mut tile = [[T::ZERO; TILE]; TILE];
                for top in (0..height).step_by(TILE) {
                    let rows = TILE.min(height - top);
                    for (y, row) in tile[..rows].iter_mut().enumerate() {
                        row[..columns].copy_from_slice(&input[(top + y) * width + left..][..columns]);
                    }
                    for (x, line) in band.chunks_exact_mut(height).take(TILE).enumerate() {
                        line[top..top + rows].iter_mut().zip(&tile).for_each(|(out, row)| *out = row[x]);
                    }
                }
            },
        );
    });
}

fn nbody<T: Element>(out: &mut [T], bodies: &[T], softening: T) {
    let bodies = bodies.as_chunks::<4>().0;
    out.as_chunks_mut::<4>().0.par_iter_mut().zip(bodies).for_each(|(out, own)| {
        widest(
            #[inline(always)]
            move || {
                let mut sum = [T::ZERO; 3];
                for other in bodies {
                    let d = [other[0] - own[0], other[1] - own[1], other[2] - own[2]];
                    let squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening;
                    let pull = other[3] / (squared * Element::sqrt(squared));
                    sum = [sum[0] + d[0] * pull, sum[1] + d[1] * pull, sum[2] + d[2] * pull];
                }
                *out = [sum[0], sum[1], sum[2], T::ZERO];
            },
        );
    });
}
