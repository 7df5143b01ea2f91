//! LU factorisation of small matrices that need no pivoting, each by one block in shared memory.

use isokern::prelude::*;

use crate::workloads::harness::*;

/// Matrices, and their order.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 14, 48), host: (256, 48), check: (8, 48), quick: (2, 19) };
const LARGEST: usize = 48;
const SIDE: usize = 16;

/// L goes below the diagonal, without its ones, and U takes the rest.
#[kernel(block = SIDE * SIDE)]
fn factorise(order: usize, matrices: &[f32], factors: &mut Global<f32>) {
    // The extra column spreads a column over the banks.
    let mut a = shared!([[f32; LARGEST + 1]; LARGEST]);
    let (first, x, y) = (get_group_id(0) * order * order, get_local_id(0), get_local_id(1));
    for row in (y..order).step_by(SIDE) {
        for column in (x..order).step_by(SIDE) {
            a[row][column] = matrices[first + row * order + column];
        }
    }
    barrier!();
    for pivot in 0..order - 1 {
        let row = pivot + 1 + y * SIDE + x;
        if row < order {
            a[row][pivot] /= a[pivot][pivot];
        }
        barrier!();
        for row in (pivot + 1 + y..order).step_by(SIDE) {
            for column in (pivot + 1 + x..order).step_by(SIDE) {
                a[row][column] -= a[row][pivot] * a[pivot][column];
            }
        }
        barrier!();
    }
    for row in (y..order).step_by(SIDE) {
        for column in (x..order).step_by(SIDE) {
            factors[first + row * order + column] = a[row][column];
        }
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (count, order) = COUNTS.choose(setup, |(count, order)| count * order * order * size_of::<f32>());
    // A heavy diagonal keeps the pivots large.
    let diagonal = |i: usize| if i / order % order == i % order { order as f32 } else { 0.0 };
    let matrices = random_at(count * order * order, 1, |i, rng| diagonal(i) + signed(rng));
    let grid = covering_2d(count * SIDE, SIDE, [SIDE, SIDE]);
    Contest::new(
        (count, order, setup.input(&matrices)?, setup.output(matrices.len(), f32::NAN)?),
        |device, (.., matrices, factors)| factorise::launch(device, grid, order, matrices, factors),
        |(.., factors)| check(order, &matrices, &factors.written()?),
    )
    .pocl(include_str!("lu.cl"), &[c"factorise"], [count, 1], [SIDE, SIDE])
    .size(format!("{count} matrices of {order} × {order}"))
    .items(count, "matrices")
    .measure(setup)
}

/// The product of the factors must be the matrix.
fn check(order: usize, matrices: &[f32], factors: &[f32]) -> Result<()> {
    ensure_sample(factors, 1 << 16, |i, _| {
        let (row, column, first) = (i / order % order, i % order, i - i % (order * order));
        let at = |row: usize, column: usize| f64::from(factors[first + row * order + column]);
        let term = |k| if k == row { at(k, column) } else { at(row, k) * at(k, column) };
        is_near(matrices[i], (0..=row.min(column)).map(term).sum::<f64>(), 2e-4)
    })
}
