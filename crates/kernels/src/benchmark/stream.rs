//! The five kernels of the STREAM family, which measure memory bandwidth.

use isokern::prelude::*;
use isokern::{Kernel, Real};

/// The threads in a block of [`dot`].
pub const DOT_BLOCK: usize = 256;

/// `to = from`
#[kernel]
pub fn copy<T: Real>(from: &[T], to: &mut Global<T>) {
    let i = get_global_id(0);
    if i < to.len() {
        to[i] = from[i];
    }
}

/// `scaled = factor * x`
#[kernel]
pub fn scale<T: Real>(factor: T, x: &[T], scaled: &mut Global<T>) {
    let i = get_global_id(0);
    if i < scaled.len() {
        scaled[i] = factor * x[i];
    }
}

/// `sum = x + y`
#[kernel]
pub fn add<T: Real>(x: &[T], y: &[T], sum: &mut Global<T>) {
    let i = get_global_id(0);
    if i < sum.len() {
        sum[i] = x[i] + y[i];
    }
}

/// `result = x + factor * y`
#[kernel]
pub fn triad<T: Real>(factor: T, x: &[T], y: &[T], result: &mut Global<T>) {
    let i = get_global_id(0);
    if i < result.len() {
        result[i] = x[i] + factor * y[i];
    }
}

/// Each block's share of the dot product of `x` and `y`.
///
/// Launch it with [`DOT_BLOCK`] threads in each of `shares.len()` blocks, and add up the shares.
#[kernel(block = 256)]
pub fn dot<T: Real>(x: &[T], y: &[T], shares: &mut Global<T>) {
    let mut sums = shared!([T; DOT_BLOCK]);
    let thread = get_local_id(0);

    let mut sum = T::ZERO;
    for i in (get_global_id(0)..x.len()).step_by(get_global_size(0)) {
        sum += x[i] * y[i];
    }
    sums[thread] = sum;

    let mut half = DOT_BLOCK / 2;
    while half > 0 {
        barrier!();
        if thread < half {
            sums[thread] = sums[thread] + sums[thread + half];
        }
        half /= 2;
    }
    if thread == 0 {
        shares[get_group_id(0)] = sums[0];
    }
}

pub(crate) fn kernels<T: Real>() -> Vec<Kernel> {
    vec![
        copy::kernel::<T>(),
        scale::kernel::<T>(),
        add::kernel::<T>(),
        triad::kernel::<T>(),
        dot::kernel::<T>(),
    ]
}
