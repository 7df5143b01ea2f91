//! Launches the stream kernels, transpose and n-body.

use std::marker::PhantomData;

use anyhow::{Result, anyhow};
use cubecl_core::calculate_cube_count_elemwise;
use cubecl_core::prelude::*;
use cubecl_core::server::Handle;

use super::client::{self, with_client};
use super::kernels::{self, BLOCK, ROWS, TILE};
use crate::rivals::job::{BoxedJob, Job, OrAbsent};
use crate::rivals::portable::{BoxedRival, Rival, Work};

pub fn rival<F: Float + CubeElement>(
    device: &isokern::Device,
    [x, y]: [&[F]; 2],
) -> OrAbsent<BoxedRival<'static, F>> {
    with_client!(device, |client| {
        let upload = |values| client.create_from_slice(F::as_bytes(values));
        let (len, x) = (x.len(), upload(x));
        let y = if y.is_empty() { x.clone() } else { upload(y) };
        Box::new(Inputs { x, y, len, client: Tidy(client), element: PhantomData })
    })
}

struct Inputs<R: Runtime, F> {
    x: Handle,
    y: Handle,
    len: usize,
    /// After the buffers, so that it is dropped after them.
    client: Tidy<R>,
    element: PhantomData<F>,
}

/// Gives cubecl's spare memory back, for the benchmarks that follow.
struct Tidy<R: Runtime>(ComputeClient<R>);

impl<R: Runtime> Drop for Tidy<R> {
    fn drop(&mut self) {
        self.0.memory_cleanup();
        let _ = client::sync(&self.0);
    }
}

impl<R: Runtime, F: Float + CubeElement> Rival<F> for Inputs<R, F> {
    fn job(&self, work: Work) -> Result<BoxedJob<'_, F>> {
        let client = &self.client.0;
        let mut widths = client.io_optimized_vector_sizes(size_of::<F>());
        let lanes = match work {
            Work::Nbody { .. } => 4,
            _ => widths.find(|&lanes| self.len.is_multiple_of(lanes)).unwrap_or(1),
        };
        let out = client.empty(work.output_len(self.len) * size_of::<F>());
        Ok(Box::new(Launch { inputs: self, work, lanes, out, is_idle: true }))
    }
}

struct Launch<'a, R: Runtime, F> {
    inputs: &'a Inputs<R, F>,
    work: Work,
    /// The elements of a vector.
    lanes: usize,
    out: Handle,
    is_idle: bool,
}

impl<R: Runtime, F: Float + CubeElement> Job<F> for Launch<'_, R, F> {
    fn run(&mut self) -> Result<()> {
        let (Inputs { x, y, len, client: Tidy(client), .. }, lanes) = (self.inputs, self.lanes);
        let block = CubeDim::new_1d(BLOCK as u32);
        let grid = calculate_cube_count_elemwise(client, len / lanes, block);
        // SAFETY: the buffers have these lengths, and each kernel indexes below them.
        unsafe {
            let (x, y) =
                (ArrayArg::from_raw_parts(x.clone(), *len), ArrayArg::from_raw_parts(y.clone(), *len));
            let out = ArrayArg::from_raw_parts(self.out.clone(), self.work.output_len(*len));
            match self.work {
                Work::Copy => kernels::copy::launch_unchecked::<F, R>(client, grid, block, lanes, x, out),
                Work::Scale { factor } => {
                    kernels::scale::launch_unchecked::<F, R>(client, grid, block, lanes, factor, x, out);
                }
                Work::Add => kernels::add::launch_unchecked::<F, R>(client, grid, block, lanes, x, y, out),
                Work::Triad { factor } => {
                    kernels::triad::launch_unchecked::<F, R>(client, grid, block, lanes, factor, x, y, out);
                }
                Work::Dot { shares } => {
                    let grid = CubeCount::Static(shares as u32, 1, 1);
                    kernels::dot::launch_unchecked::<F, R>(client, grid, block, lanes, x, y, out);
                }
                Work::Transpose { width, height } => {
                    assert_eq!(width * height, *len);
                    let grid =
                        CubeCount::Static(width.div_ceil(TILE) as u32, height.div_ceil(TILE) as u32, 1);
                    let block = CubeDim::new_2d(TILE as u32, ROWS as u32);
                    kernels::transpose::launch_unchecked::<F, R>(client, grid, block, width, height, x, out);
                }
                Work::Nbody { softening } => {
                    kernels::nbody::launch_unchecked::<F, R>(client, grid, block, lanes, softening, x, out);
                }
            }
        }
        // cubecl holds launches back until some have gathered, and the GPU's idle time would count against it.
        if std::mem::take(&mut self.is_idle) {
            client.flush().map_err(|error| anyhow!("{error}"))?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.is_idle = true;
        client::sync(&self.inputs.client.0)
    }

    fn output(&mut self) -> Result<Vec<F>> {
        client::read(&self.inputs.client.0, &self.out)
    }
}
