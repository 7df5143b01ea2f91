//! Step 2 of the algorithm: each point's *leader*, the nearest denser point.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::{Entry, TileBuffers, Tiles};

/// For each slot, the slot of its leader within `radius`. A point that follows none leads itself.
pub(super) fn find_leaders(
    stream: &Stream,
    tiles: &TileBuffers,
    entries: &Buffer<Entry>,
    radius: f32,
) -> Result<Buffer<u32>> {
    let mut leaders = stream.uninit(entries.len())?;
    let tiles = TileBuffers { window: tiles.window.resized(radius), starts: &tiles.starts, entries };
    nearest_denser::launch(stream, Grid::covering(entries.len()), &tiles, &mut leaders)?;
    Ok(leaders)
}

#[device]
impl Entry {
    pub(super) fn is_denser_than(&self, other: &Entry) -> bool {
        self.value > other.value || (self.value == other.value && self.row > other.row)
    }

    /// Kernels that call it are `strict`: a fused multiply-add could turn an exact tie into a difference.
    pub(super) fn squared_distance(&self, other: &Entry) -> f32 {
        let offset = self.position - other.position;
        offset.x * offset.x + offset.y * offset.y + offset.z * offset.z
    }
}

#[kernel(math = strict, min_blocks = 1)]
fn nearest_denser(tiles: Tiles<'_>, leaders: &mut Global<u32>) {
    let slot = get_global_id(0);
    if slot >= tiles.entries.len() {
        return;
    }
    let point = tiles.entries[slot];

    let (mut leader, mut leader_distance, mut leader_row) = (slot, f32::INFINITY, u32::MAX);
    tiles.for_each_within(point.position, |other_slot, other| {
        let distance = other.squared_distance(&point);
        let is_nearer = distance < leader_distance || (distance == leader_distance && other.row < leader_row);
        if is_nearer && other.is_denser_than(&point) {
            leader = other_slot;
            leader_distance = distance;
            leader_row = other.row;
        }
    });
    leaders[slot] = leader as u32;
}

pub(super) fn kernels() -> Vec<Kernel> {
    vec![nearest_denser::kernel()]
}
