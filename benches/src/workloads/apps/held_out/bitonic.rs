//! Sorts each row of a table of keys by a bitonic network, with one block in shared memory.

use isokern::prelude::*;

use crate::workloads::harness::*;

/// Rows, and their length, which is a power of two.
const SHAPES: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 13, 2048), host: (128, 2048), check: (4, 2048), quick: (3, 64) };
const LONGEST: usize = 2048;
const THREADS: usize = 256;

#[kernel(block = THREADS)]
fn sort_rows(len: usize, unsorted: &[u32], sorted: &mut Global<u32>) {
    let mut keys = shared!([u32; LONGEST]);
    let (first, thread) = (get_group_id(0) * len, get_local_id(0));
    for i in (thread..len).step_by(THREADS) {
        keys[i] = unsorted[first + i];
    }
    barrier!();
    let mut run = 2;
    while run <= len {
        let mut stride = run / 2;
        while stride > 0 {
            for pair in (thread..len / 2).step_by(THREADS) {
                let low = 2 * pair - (pair & (stride - 1));
                let (a, b, ascends) = (keys[low], keys[low + stride], low & run == 0);
                if (a > b) == ascends {
                    keys[low] = b;
                    keys[low + stride] = a;
                }
            }
            barrier!();
            stride /= 2;
        }
        run *= 2;
    }
    for i in (thread..len).step_by(THREADS) {
        sorted[first + i] = keys[i];
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (rows, len) = SHAPES.choose(setup, |(rows, len)| rows * len * size_of::<u32>());
    let keys = random(rows * len, 1, |rng| rng.u32(..u32::MAX));
    Contest::new(
        (rows, len, setup.input(&keys)?, setup.output(keys.len(), u32::MAX)?),
        |device, (.., keys, sorted)| sort_rows::launch(device, Grid::new(rows, THREADS), len, keys, sorted),
        |(.., sorted)| check(len, &keys, &sorted.written()?),
    )
    .pocl(include_str!("bitonic.cl"), &[c"sort_rows"], [rows, 1], [THREADS, 1])
    .size(format!("{rows} rows of {len}"))
    .items(keys.len(), "keys")
    .measure(setup)
}

fn check(len: usize, keys: &[u32], sorted: &[u32]) -> Result<()> {
    for row in sample(keys.len() / len, 64) {
        let mut expected = keys[row * len..][..len].to_vec();
        expected.sort_unstable();
        ensure!(sorted[row * len..][..len] == expected, "row {row} is wrong");
    }
    ensure_all(sorted, |i, key| i % len == 0 || sorted[i - 1] <= key)
}
