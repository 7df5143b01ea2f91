//! OpenCL C on PoCL's CPU device.

mod api;
mod program;

use anyhow::Result;

use super::job::{BoxedJob, Job, OrAbsent};
use super::portable::{BoxedRival, Element, Rival, Work};
use api::{Object, Pocl};
pub use program::{Argument, Program, Source};

pub const NAME: &str = "pocl";
const SOURCE: &str = include_str!("kernels.cl");
/// Our default math mode.
const PRECISE: &str = "-cl-fp32-correctly-rounded-divide-sqrt";
// As in the source.
const BLOCK: usize = 256;
const TILE: usize = 32;
const ROWS: usize = 8;

pub fn rival<T: Element>([x, y]: [&[T]; 2]) -> OrAbsent<BoxedRival<'static, T>> {
    let open = || -> Result<BoxedRival<'static, T>> {
        let pocl = Pocl::open(SOURCE, &format!("{PRECISE} -Dreal={0} -Dreal4={0}4", T::OPENCL_NAME))?;
        let buffers = [pocl.upload(x)?, pocl.upload(if y.is_empty() { x } else { y })?];
        Ok(Box::new(Inputs { buffers, len: x.len(), pocl }))
    };
    open().map_err(|error| format!("{error:#}"))
}

struct Inputs {
    buffers: [Object; 2],
    len: usize,
    pocl: Pocl,
}

impl<T: Element> Rival<T> for Inputs {
    fn job(&self, work: Work) -> Result<BoxedJob<'_, T>> {
        let Self { buffers: [x, y], len, pocl } = self;
        let (line, output_len) = ([*len, 1], work.output_len(*len));
        let (name, scalar, extent, global, local) = match work {
            Work::Copy => (c"stream_copy", 0.0, line, line, None),
            Work::Scale { factor } => (c"stream_scale", factor, line, line, None),
            Work::Add => (c"stream_add", 0.0, line, line, None),
            Work::Triad { factor } => (c"stream_triad", factor, line, line, None),
            Work::Dot { shares } => (c"stream_dot", 0.0, line, [shares * BLOCK, 1], Some([BLOCK, 1])),
            Work::Transpose { width, height } => {
                assert_eq!(width * height, *len);
                let global = [width.div_ceil(TILE) * TILE, height.div_ceil(TILE) * ROWS];
                (c"transpose", 0.0, [width, height], global, Some([TILE, ROWS]))
            }
            Work::Nbody { softening } => (c"nbody", softening, [len / 4, 1], [len / 4, 1], None),
        };
        let (kernel, out) = (pocl.kernel(name)?, pocl.upload(&vec![T::ZERO; output_len])?);
        // SAFETY: these are the `PARAMETERS` of the source.
        unsafe {
            pocl.set_argument(&kernel, 0, &x.handle)?;
            pocl.set_argument(&kernel, 1, &y.handle)?;
            pocl.set_argument(&kernel, 2, &out.handle)?;
            pocl.set_argument(&kernel, 3, &T::from(scalar))?;
            pocl.set_argument(&kernel, 4, &(extent[0] as u64))?;
            pocl.set_argument(&kernel, 5, &(extent[1] as u64))?;
        }
        Ok(Box::new(Launch { pocl, kernel, out, output_len, global, local }))
    }
}

struct Launch<'a> {
    pocl: &'a Pocl,
    kernel: Object,
    out: Object,
    output_len: usize,
    global: [usize; 2],
    local: Option<[usize; 2]>,
}

impl<T: Element> Job<T> for Launch<'_> {
    fn run(&mut self) -> Result<()> {
        // SAFETY: the range and the extent were made for these buffers, which outlive the job.
        unsafe { self.pocl.launch(&self.kernel, self.global, self.local) }
    }

    fn wait(&mut self) -> Result<()> {
        self.pocl.finish()
    }

    fn output(&mut self) -> Result<Vec<T>> {
        let mut values = vec![T::ZERO; self.output_len];
        // SAFETY: it was uploaded from as many, and any bits are a float.
        unsafe { self.pocl.read(&self.out, &mut values)? };
        Ok(values)
    }
}
