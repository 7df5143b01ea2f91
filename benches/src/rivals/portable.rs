//! The rivals that do the stream kernels, transpose and n-body: cubecl on a GPU, and rayon and PoCL on `cpu`.

use anyhow::Result;
use isokern::{Backend, Device, Real};
use isokern_bench::Implementation;

use super::job::{self, BoxedJob, OrAbsent};
use super::{cubecl, opencl, rayon};

/// What to do with the inputs `x` and `y`, as the kernel of that name in `isokern_kernels::benchmark` does.
#[derive(Clone, Copy)]
pub enum Work {
    Copy,
    Scale {
        factor: f32,
    },
    Add,
    Triad {
        factor: f32,
    },
    Dot {
        shares: usize,
    },
    Transpose {
        width: usize,
        height: usize,
    },
    /// Four numbers of `x` are a body.
    Nbody {
        softening: f32,
    },
}

impl Work {
    pub(super) fn output_len(self, input_len: usize) -> usize {
        if let Self::Dot { shares } = self { shares } else { input_len }
    }
}

/// A rival that holds the inputs.
pub trait Rival<T> {
    fn job(&self, work: Work) -> Result<BoxedJob<'_, T>>;
}

pub type BoxedRival<'a, T> = Box<dyn Rival<T> + 'a>;

pub trait Element: Real + From<f32> {
    const OPENCL_NAME: &str;

    fn sqrt(self) -> Self;

    /// A method, so that cubecl's bounds and their many names stay out of generic code.
    fn cubecl(device: &Device, inputs: [&[Self]; 2]) -> OrAbsent<BoxedRival<'static, Self>>;
}

macro_rules! elements {
    ($($type:ty: $name:literal),*) => {$(
        impl Element for $type {
            const OPENCL_NAME: &str = $name;

            #[inline(always)]
            fn sqrt(self) -> Self {
                <$type>::sqrt(self)
            }

            fn cubecl(device: &Device, inputs: [&[Self]; 2]) -> OrAbsent<BoxedRival<'static, Self>> {
                cubecl::rival(device, inputs)
            }
        }
    )*};
}

elements!(f32: "float", f64: "double");

/// Those that suit a device, each with its own copy of the inputs.
pub struct Portable<'a, T>(Vec<(&'static str, OrAbsent<BoxedRival<'a, T>>)>);

impl<'a, T: Element> Portable<'a, T> {
    /// `y` is empty for work with one input.
    pub fn new(device: &Device, x: &'a [T], y: &'a [T]) -> Self {
        let mut rivals = vec![(cubecl::NAME, T::cubecl(device, [x, y]))];
        if device.info().backend == Backend::Cpu {
            rivals.extend([(rayon::NAME, Ok(rayon::rival([x, y]))), (opencl::NAME, opencl::rival([x, y]))]);
        }
        Self(rivals)
    }

    pub fn doing<'b, S>(
        &'b self,
        work: Work,
        check: impl Fn(&[T]) -> Result<()> + Clone + 'b,
    ) -> Vec<Implementation<'b, S>> {
        let implementations = self.0.iter().map(|(name, rival)| match rival {
            Ok(rival) => job::timed(name, move || rival.job(work), check.clone()),
            Err(reason) => Implementation::absent(*name, reason),
        });
        implementations.collect()
    }
}
