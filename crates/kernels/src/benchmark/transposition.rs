//! A matrix is transposed through tiles in shared memory, so that reads and writes both run along rows.

use isokern::prelude::*;

const TILE: usize = 32;
/// The rows of a tile that a block moves at once.
const ROWS: usize = 8;

/// Turns `height` rows of `width` into `width` rows of `height`. Launch it on [`transpose_grid`].
#[kernel]
pub fn transpose(width: usize, height: usize, input: &[f32], output: &mut Global<f32>) {
    // The spare column keeps a tile's rows in different memory banks.
    let mut tile = shared!([[f32; TILE + 1]; TILE]);
    let (left, top) = (get_group_id(0) * TILE, get_group_id(1) * TILE);
    let (tx, ty) = (get_local_id(0), get_local_id(1));

    for row in (0..TILE).step_by(ROWS) {
        let (x, y) = (left + tx, top + ty + row);
        if x < width && y < height {
            tile[ty + row][tx] = input[y * width + x];
        }
    }
    barrier!();
    for row in (0..TILE).step_by(ROWS) {
        let (x, y) = (left + ty + row, top + tx);
        if x < width && y < height {
            output[x * height + y] = tile[tx][ty + row];
        }
    }
}

/// A block for each tile.
pub fn transpose_grid(width: usize, height: usize) -> Grid {
    let tiles = |cells: usize| cells.div_ceil(TILE) as u32;
    Grid::new_3d(dim3(tiles(width), tiles(height), 1), dim3(TILE as u32, ROWS as u32, 1))
}
