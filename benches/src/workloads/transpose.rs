//! A matrix of `f32` is transposed through tiles in shared memory.

use isokern_kernels::benchmark::{transpose, transpose_grid};

use super::harness::*;
use crate::rivals::portable::{Portable, Work};

/// Width and height.
const SHAPES: Sizes<(usize, usize)> =
    Sizes { gpu: (16384, 8192), host: (4096, 2048), check: (1024, 512), quick: (132, 72) };

pub fn measure(setup: &mut Setup) -> Result<()> {
    let bytes = |(width, height)| width * height * size_of::<f32>();
    let (width, height) = SHAPES.choose(setup, bytes);
    let (matrix, grid) = (random(width * height, 1, signed), transpose_grid(width, height));
    let check = |found: &[f32]| {
        ensure_near(found, matrix.len(), 0.0, |i| matrix[i % height * width + i / height].into())
    };
    let portable = Portable::new(&setup.device, &matrix, &[]);
    Contest::new(
        (width, height, setup.input(&matrix)?, setup.output(matrix.len(), f32::NAN)?),
        |device, (.., input, output)| transpose::launch(device, grid, width, height, input, output),
        |(.., output)| check(&output.to_vec()?),
    )
    .cuda_rivals("transpose", &["plain", "tuned"])
    .rivals(portable.doing(Work::Transpose { width, height }, check))
    .size(format!("{width} × {height}"))
    .bytes(2 * bytes((width, height)))
    .measure(setup)
}
