//! Small kernels that the tests of the host's API share.

use isokern::prelude::*;

#[kernel]
pub fn accumulate(input: &[u32], total: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < total.len() {
        total[i] += input[i];
    }
}

/// The line of the store in [`store_at`].
pub const STORE_LINE: u32 = line!() + 4;

#[kernel]
pub fn store_at(first: usize, output: &mut Global<u32>) {
    output[first + get_global_id(0)] = 1;
}

#[kernel]
pub fn block_size(output: &mut Global<u32>) {
    if get_global_id(0) == 0 {
        output[0] = get_local_size(0) as u32;
    }
}
