//! Sorts points by tile, so that neighbours in space are neighbours in memory.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::tiling::{Axes, Tiling, Window, tag};
use crate::primitives::{ListBuffer, ListsMut};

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

/// Entries sorted by bucket, and within a bucket in the order that they came in; and the window to search them with.
#[device(host = TileBuffers)]
pub(super) struct Tiles<'a> {
    pub(super) window: &'a Window,
    /// The first slot of each bucket, and then the number of entries.
    pub(super) starts: &'a [u32],
    pub(super) entries: &'a [Entry],
}

impl TileBuffers {
    /// The tiles are as wide as the window's `radius`.
    pub(super) fn sort(
        stream: &Stream,
        unsorted: &DeviceSlice<Entry>,
        radius: f32,
        axes: Axes,
    ) -> Result<Self> {
        let count = unsorted.len();
        let (tiling, grid) = (Tiling::new(radius, count), Grid::covering(count));

        let (mut members, mut tickets) =
            (ListBuffer::new(stream, tiling.buckets(), count)?, stream.uninit(count)?);
        count_buckets::launch(stream, grid, &tiling, unsorted, &mut members, &mut tickets)?;
        members.scan(stream)?;
        fill_buckets::launch(stream, grid, &tiling, unsorted, &tickets, &mut members)?;
        drop(tickets);

        let mut entries = stream.uninit(count)?;
        order_buckets::launch(
            stream,
            grid,
            &tiling,
            unsorted,
            members.starts(),
            members.items(),
            &mut entries,
        )?;
        Ok(Self {
            window: Window::new(tiling, radius, axes),
            starts: members.into_starts_and_items().0,
            entries,
        })
    }
}

#[device]
impl Tiles<'_> {
    /// Calls `visit` once with the slot of each entry in the window round `centre`, and with the entry.
    /// Any two entries are always visited in the same order.
    pub(super) fn for_each_within(&self, centre: float3, mut visit: impl FnMut(usize, Entry)) {
        let Self { window, starts, entries } = *self;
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
}

/// A point's ticket is its place in its bucket, which spares `fill_buckets` a second atomic.
#[kernel(math = strict)]
fn count_buckets(tiling: &Tiling, unsorted: &[Entry], members: ListsMut<'_, u32>, tickets: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < unsorted.len() {
        tickets[i] = members.count(tiling.bucket(tiling.tile(unsorted[i].position))) as u32;
    }
}

#[kernel(math = strict)]
fn fill_buckets(tiling: &Tiling, unsorted: &[Entry], tickets: &[u32], mut members: ListsMut<'_, u32>) {
    let i = get_global_id(0);
    if i < unsorted.len() {
        members.get_mut(tiling.bucket(tiling.tile(unsorted[i].position)))[tickets[i] as usize] = i as u32;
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
    let slots = starts[bucket]..starts[bucket + 1];
    let slot = slots.fold(starts[bucket], |slot, other| slot + u32::from(members[other as usize] < member));
    sorted[slot as usize] = Entry { tile_tag: tag(tile), ..entry };
}

pub(super) fn kernels() -> Vec<Kernel> {
    vec![count_buckets::kernel(), fill_buckets::kernel(), order_buckets::kernel()]
}
