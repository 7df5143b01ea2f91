//! Sorts points by tile, so that neighbours in space are neighbours in memory.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::tiling::{Axes, Tiling, Window, tag};
use crate::primitives::{Sum, exclusive_scan};

/// A point as the kernels see it. Its index in the sorted order is called its *slot*.
#[derive(Clone, Copy, Debug, DeviceType)]
#[repr(C)]
pub struct Entry {
    pub(super) position: float3,
    /// The weight, until the density replaces it.
    pub(super) value: f32,
    /// Its index in the input.
    pub(super) row: u32,
    pub(super) tile_tag: u32,
}

/// Entries sorted by bucket, and within a bucket in the order that they came in.
pub(super) struct Tiles {
    pub(super) entries: Buffer<Entry>,
    /// The first slot of each bucket, and then the number of entries.
    pub(super) starts: Buffer<u32>,
    pub(super) axes: Axes,
    tiling: Tiling,
}

impl Tiles {
    pub(super) fn sort(
        stream: &Stream,
        unsorted: &DeviceSlice<Entry>,
        width: f32,
        axes: Axes,
    ) -> Result<Self> {
        let count = unsorted.len();
        let (tiling, grid) = (Tiling::new(width, count), Grid::covering(count));

        let mut sizes = stream.zeros(tiling.buckets() + 1)?;
        let mut tickets = stream.uninit(count)?;
        count_buckets::launch(stream, grid, &tiling, unsorted, &mut sizes, &mut tickets)?;
        let mut starts = stream.uninit(sizes.len())?;
        exclusive_scan(stream, &sizes, &mut starts, Sum)?;

        let mut members = stream.uninit(count)?;
        fill_buckets::launch(stream, grid, &tiling, unsorted, &starts, &tickets, &mut members)?;
        drop((sizes, tickets));

        let mut entries = stream.uninit(count)?;
        order_buckets::launch(stream, grid, &tiling, unsorted, &starts, &members, &mut entries)?;
        Ok(Self { entries, starts, axes, tiling })
    }

    pub(super) fn window(&self, radius: f32) -> Window {
        Window::new(self.tiling, radius, self.axes)
    }
}

/// Calls `visit` once with the slot of each entry in the window round `centre`, and with the entry.
/// Any two entries are always visited in the same order.
#[device]
pub(super) fn for_each_within(
    window: &Window,
    starts: &[u32],
    entries: &[Entry],
    centre: float3,
    mut visit: impl FnMut(usize, Entry),
) {
    let first = window.tiling.tile(centre - window.reach);
    let last = window.tiling.tile(centre + window.reach);
    for z in first.z..=last.z {
        for y in first.y..=last.y {
            for x in first.x..=last.x {
                let tile = int3(x, y, z);
                let bucket = window.tiling.bucket(tile);
                for slot in starts[bucket]..starts[bucket + 1] {
                    let entry = entries[slot as usize];
                    if entry.tile_tag == tag(tile) && window.holds(entry.position - centre) {
                        visit(slot as usize, entry);
                    }
                }
            }
        }
    }
}

#[kernel(math = strict)]
fn count_buckets(tiling: &Tiling, unsorted: &[Entry], sizes: &[Atomic<u32>], tickets: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < unsorted.len() {
        let bucket = tiling.bucket(tiling.tile(unsorted[i].position));
        tickets[i] = sizes[bucket].fetch_add(1);
    }
}

#[kernel(math = strict)]
fn fill_buckets(
    tiling: &Tiling,
    unsorted: &[Entry],
    starts: &[u32],
    tickets: &[u32],
    members: &mut Global<u32>,
) {
    let i = get_global_id(0);
    if i < unsorted.len() {
        let bucket = tiling.bucket(tiling.tile(unsorted[i].position));
        members[(starts[bucket] + tickets[i]) as usize] = i as u32;
    }
}

/// Puts each bucket in input order. The atomics in `count_buckets` leave it in any order, which would make
/// the sums of floats differ between runs.
#[kernel(math = strict)]
fn order_buckets(
    tiling: &Tiling,
    unsorted: &[Entry],
    starts: &[u32],
    members: &[u32],
    sorted: &mut Global<Entry>,
) {
    let i = get_global_id(0);
    if i >= members.len() {
        return;
    }
    let member = members[i];
    let entry = unsorted[member as usize];
    let tile = tiling.tile(entry.position);
    let bucket = tiling.bucket(tile);

    let mut slot = starts[bucket];
    for other in starts[bucket]..starts[bucket + 1] {
        if members[other as usize] < member {
            slot += 1;
        }
    }
    sorted[slot as usize] = Entry { tile_tag: tag(tile), ..entry };
}

pub(super) fn kernels() -> Vec<Kernel> {
    vec![count_buckets::kernel(), fill_buckets::kernel(), order_buckets::kernel()]
}
