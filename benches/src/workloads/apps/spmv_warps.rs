//! A sparse matrix times a vector, with a warp for each row.

use isokern::prelude::*;

use super::sparse::Product;
use crate::workloads::harness::*;

const ROWS: Sizes<usize> = Sizes { gpu: 1 << 19, host: 1 << 14, check: 1 << 10, quick: 45 };
const MEAN_LENGTH: usize = 128;

#[kernel]
fn multiply(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut Global<f32>) {
    let (row, lane) = (get_global_id(0) / warp::size(), warp::lane());
    if row >= y.len() {
        return;
    }
    let mut sum = 0.0;
    for j in (starts[row] as usize + lane..starts[row + 1] as usize).step_by(warp::size()) {
        sum += values[j] * x[columns[j] as usize];
    }
    let total = warp::sum(sum);
    if lane == 0 {
        y[row] = total;
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let rows = ROWS.choose(setup, |rows| 2 * rows * MEAN_LENGTH * size_of::<f32>());
    let product = Product::random(rows, MEAN_LENGTH);
    let (starts, columns) = (setup.input(&product.pattern.starts)?, setup.input(&product.pattern.columns)?);
    let (values, x) = (setup.input(&product.values)?, setup.input(&product.x)?);
    let grid = Grid::covering(rows * setup.device.info().warp_size as usize);
    Contest::new(
        (rows, starts, columns, values, x, setup.output(rows, f32::NAN)?),
        |device, (_, starts, columns, values, x, y)| {
            multiply::launch(device, grid, starts, columns, values, x, y)
        },
        |(.., y)| product.check(&y.written()?),
    )
    .pocl(include_str!("spmv_warps.cl"), &[c"multiply"], [rows.div_ceil(256 / 32), 1], [256, 1])
    .size(format!("{rows} rows of about {MEAN_LENGTH}"))
    .items(product.values.len(), "entries")
    .measure(setup)
}
