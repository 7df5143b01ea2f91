//! The kernels, as `#[cube]` functions. They guard their own indices, and run with cubecl's checks off.

use cubecl::prelude::*;
use cubecl_core as cubecl;

pub const BLOCK: usize = 256;
pub const TILE: usize = 32;
pub const ROWS: usize = 8;

#[cube(launch_unchecked)]
pub fn copy<F: Float, N: Size>(x: &Array<Vector<F, N>>, out: &mut Array<Vector<F, N>>) {
    if ABSOLUTE_POS < out.len() {
        out[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    }
}

#[cube(launch_unchecked)]
pub fn scale<F: Float, N: Size>(factor: f32, x: &Array<Vector<F, N>>, out: &mut Array<Vector<F, N>>) {
    if ABSOLUTE_POS < out.len() {
        out[ABSOLUTE_POS] = Vector::<F, N>::cast_from(factor) * x[ABSOLUTE_POS];
    }
}

#[cube(launch_unchecked)]
pub fn add<F: Float, N: Size>(
    x: &Array<Vector<F, N>>,
    y: &Array<Vector<F, N>>,
    out: &mut Array<Vector<F, N>>,
) {
    if ABSOLUTE_POS < out.len() {
        out[ABSOLUTE_POS] = x[ABSOLUTE_POS] + y[ABSOLUTE_POS];
    }
}

#[cube(launch_unchecked)]
pub fn triad<F: Float, N: Size>(
    factor: f32,
    x: &Array<Vector<F, N>>,
    y: &Array<Vector<F, N>>,
    out: &mut Array<Vector<F, N>>,
) {
    if ABSOLUTE_POS < out.len() {
        out[ABSOLUTE_POS] = x[ABSOLUTE_POS] + Vector::<F, N>::cast_from(factor) * y[ABSOLUTE_POS];
    }
}

#[cube(launch_unchecked)]
pub fn dot<F: Float, N: Size>(x: &Array<Vector<F, N>>, y: &Array<Vector<F, N>>, shares: &mut Array<F>) {
    let mut sums = SharedMemory::<F>::new(BLOCK);
    let thread = UNIT_POS as usize;

    let mut lanes = Vector::<F, N>::new(F::from_int(0));
    for i in range_stepped(ABSOLUTE_POS, x.len(), CUBE_COUNT * BLOCK) {
        lanes += x[i] * y[i];
    }
    let mut sum = F::from_int(0);
    #[unroll]
    for lane in 0..N::value() {
        sum += lanes[lane];
    }
    sums[thread] = sum;

    #[unroll]
    for level in 1usize..9usize {
        let half = BLOCK >> level;
        sync_cube();
        if thread < half {
            let other = sums[thread + half];
            sums[thread] += other;
        }
    }
    if thread == 0 {
        shares[CUBE_POS] = sums[0];
    }
}

#[cube(launch_unchecked)]
pub fn transpose<F: Float>(width: usize, height: usize, input: &Array<F>, out: &mut Array<F>) {
    let mut tile = SharedMemory::<F>::new(TILE * (TILE + 1));
    let left = CUBE_POS_X as usize * TILE;
    let top = CUBE_POS_Y as usize * TILE;
    let tx = UNIT_POS_X as usize;

    #[unroll]
    for step in 0..TILE / ROWS {
        let row = UNIT_POS_Y as usize + step * ROWS;
        if left + tx < width && top + row < height {
            tile[row * (TILE + 1) + tx] = input[(top + row) * width + left + tx];
        }
    }
    sync_cube();
    #[unroll]
    for step in 0..TILE / ROWS {
        let row = UNIT_POS_Y as usize + step * ROWS;
        if left + row < width && top + tx < height {
            out[(left + row) * height + top + tx] = tile[tx * (TILE + 1) + row];
        }
    }
}

/// `N` is 4.
#[cube(launch_unchecked)]
pub fn nbody<F: Float, N: Size>(softening: f32, bodies: &Array<Vector<F, N>>, out: &mut Array<Vector<F, N>>) {
    let count = bodies.len();
    if ABSOLUTE_POS < count {
        let own = bodies[ABSOLUTE_POS];
        let softening = F::cast_from(softening);
        let mut sum_x = F::from_int(0);
        let mut sum_y = F::from_int(0);
        let mut sum_z = F::from_int(0);
        for j in 0..count {
            let other = bodies[j];
            let dx = other[0] - own[0];
            let dy = other[1] - own[1];
            let dz = other[2] - own[2];
            let squared = dx * dx + dy * dy + dz * dz + softening;
            let pull = other[3] / (squared * squared.sqrt());
            sum_x += dx * pull;
            sum_y += dy * pull;
            sum_z += dz * pull;
        }
        let mut sum = Vector::<F, N>::new(F::from_int(0));
        sum[0] = sum_x;
        sum[1] = sum_y;
        sum[2] = sum_z;
        out[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch_unchecked)]
pub fn accumulate(weight: u32, x: &Array<u32>, total: &mut Array<u32>) {
    if ABSOLUTE_POS < total.len() {
        total[ABSOLUTE_POS] += weight * x[ABSOLUTE_POS];
    }
}
