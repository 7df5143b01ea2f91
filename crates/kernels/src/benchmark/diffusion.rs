//! The heat equation on a three-dimensional mesh.

use isokern::prelude::*;

const BLOCK: dim3 = dim3(32, 8, 1);

/// One step of the seven-point stencil on `nx` by `ny` by `nz` cells, x fastest. Cells on a face keep their values.
///
/// Launch it on [`stencil_grid`].
#[kernel]
pub fn stencil(nx: usize, ny: usize, nz: usize, rate: f32, old: &[f32], new: &mut Global<f32>) {
    let (x, y, z) = (get_global_id(0), get_global_id(1), get_global_id(2));
    if x >= nx || y >= ny || z >= nz {
        return;
    }
    let (i, plane) = ((z * ny + y) * nx + x, nx * ny);
    let mut value = old[i];
    if x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1 {
        let around = old[i - 1] + old[i + 1] + old[i - nx] + old[i + nx] + old[i - plane] + old[i + plane];
        value += rate * (around - 6.0 * value);
    }
    new[i] = value;
}

/// A thread for each cell.
pub fn stencil_grid(nx: usize, ny: usize, nz: usize) -> Grid {
    Grid::new_3d(dim3((nx as u32).div_ceil(BLOCK.x), (ny as u32).div_ceil(BLOCK.y), nz as u32), BLOCK)
}
