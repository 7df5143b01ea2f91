//! Step 1 of the algorithm: each point's density.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::{Entry, TileBuffers, Tiles};

/// The entries, each with its density in place of its weight.
pub(super) fn measure(stream: &Stream, tiles: &TileBuffers) -> Result<Buffer<Entry>> {
    let mut measured = stream.uninit(tiles.entries.len())?;
    density::launch(stream, Grid::covering(measured.len()), tiles, &mut measured)?;
    Ok(measured)
}

// The search is bound by memory latency. `min_blocks = 1` frees registers for more loads in flight, which
// gains more than the lower occupancy costs.
#[kernel(math = strict, min_blocks = 1)]
fn density(tiles: Tiles<'_>, measured: &mut Global<Entry>) {
    let slot = get_global_id(0);
    if slot >= tiles.entries.len() {
        return;
    }
    let point = tiles.entries[slot];

    // The loop includes the point itself, which supplies half of its own weight. Points with equal weights
    // and the same neighbours then add the same terms in the same order, and tie exactly.
    let mut sum = 0.0;
    tiles.for_each_within(point.position, |_, other| sum += 0.5 * other.value);
    measured[slot] = Entry { value: sum + 0.5 * point.value, ..point };
}

pub(super) fn kernels() -> Vec<Kernel> {
    vec![density::kernel()]
}
