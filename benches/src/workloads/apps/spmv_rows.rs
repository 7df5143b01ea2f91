//! A sparse matrix times a vector, with a thread for each row.

use isokern::prelude::*;

use super::sparse::Product;
use crate::workloads::harness::*;

const ROWS: Sizes<usize> = Sizes { gpu: 1 << 21, host: 1 << 18, check: 1 << 12, quick: 300 };
const MEAN_LENGTH: usize = 24;

#[kernel]
fn multiply(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut Global<f32>) {
    let row = get_global_id(0);
    if row >= y.len() {
        return;
    }
    let mut sum = 0.0;
    for j in starts[row] as usize..starts[row + 1] as usize {
        sum += values[j] * x[columns[j] as usize];
    }
    y[row] = sum;
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let rows = ROWS.choose(setup, |rows| 2 * rows * MEAN_LENGTH * size_of::<f32>());
    let product = Product::random(rows, MEAN_LENGTH);
    let (starts, columns) = (setup.input(&product.pattern.starts)?, setup.input(&product.pattern.columns)?);
    let (values, x) = (setup.input(&product.values)?, setup.input(&product.x)?);
    Contest::new(
        (rows, starts, columns, values, x, setup.output(rows, f32::NAN)?),
        |device, (_, starts, columns, values, x, y)| {
            multiply::launch(device, Grid::covering(rows), starts, columns, values, x, y)
        },
        |(.., y)| product.check(&y.written()?),
    )
    .rayon(|(_, starts, columns, values, x, y)| {
        par_fill!(y, |row| {
            let entries = starts[row] as usize..starts[row + 1] as usize;
            values[entries.clone()]
                .iter()
                .zip(&columns[entries])
                .map(|(value, &j)| value * x[j as usize])
                .sum()
        })
    })
    .size(format!("{rows} rows of about {MEAN_LENGTH}"))
    .items(product.values.len(), "entries")
    .measure(setup)
}
