//! Step 2 of the algorithm, for a `dm` that is much larger than `dc`.
//!
//! A point is *unsettled* while a nearer leader could lie outside the window searched so far. The window
//! grows in rounds, and each round searches in reverse: the unsettled points are sorted into tiles, and every
//! point offers itself as a leader to those near it. Unsettled points are local maxima of the density, so a
//! window holds few of them, however many other points it holds.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::{Entry, TileBuffers, Tiles};

const GROWTH: f32 = 3.0;
/// With at most this many unsettled points, the window grows straight to `dm`: every point can try them all.
const FEW: usize = 128;

/// Extends the search for `leaders` from the radius `searched` to `dm`.
pub(super) fn find_leaders(
    stream: &Stream,
    tiles: &TileBuffers,
    mut searched: f32,
    dm: f32,
    leaders: &mut Buffer<u32>,
) -> Result<()> {
    let entries = &tiles.entries;
    let grid = Grid::covering(entries.len());
    let mut slots = stream.uninit(entries.len())?;
    index_rows::launch(stream, grid, entries, &mut slots)?;

    while searched < dm {
        let mut listed = AppendBuffer::new(stream, entries.len())?;
        list_unsettled::launch(stream, grid, searched, entries, leaders, &mut listed)?;
        let listed = listed.pushed()?;
        let count = listed.len();
        searched = if count <= FEW { dm } else { dm.min(searched * GROWTH) };

        let unsettled = TileBuffers::sort(stream, &listed, searched, tiles.window.axes())?;
        let (mut distances, mut rows) = (stream.uninit(count)?, stream.uninit(count)?);
        stream.fill(&mut distances, NO_OFFER)?;
        stream.fill(&mut rows, NO_OFFER)?;
        offer_distances::launch(stream, grid, &unsettled, entries, &mut distances)?;
        offer_rows::launch(stream, grid, &unsettled, entries, &distances, &mut rows)?;
        accept_offers::launch(stream, Grid::covering(count), &unsettled.entries, &rows, &slots, leaders)?;
    }
    Ok(())
}

const NO_OFFER: u32 = u32::MAX;

#[kernel]
fn index_rows(entries: &[Entry], slots: &mut Global<u32>) {
    let slot = get_global_id(0);
    if slot < entries.len() {
        slots[entries[slot].row as usize] = slot as u32;
    }
}

#[kernel(math = strict)]
fn list_unsettled(searched: f32, entries: &[Entry], leaders: &[u32], mut unsettled: Appender<'_, Entry>) {
    let slot = get_global_id(0);
    if slot >= entries.len() {
        return;
    }
    let (point, leader) = (entries[slot], leaders[slot] as usize);
    if leader == slot || point.squared_distance(&entries[leader]) >= searched * searched {
        unsettled.push(point);
    }
}

/// Finds the squared distance to each unsettled point's leader. Non-negative floats sort like their bits, so
/// an integer `fetch_min` will do.
#[kernel(math = strict)]
fn offer_distances(unsettled: Tiles<'_>, entries: &[Entry], distances: &[Atomic<u32>]) {
    let slot = get_global_id(0);
    if slot >= entries.len() {
        return;
    }
    let point = entries[slot];
    unsettled.for_each_within(point.position, |i, follower| {
        let distance = point.squared_distance(&follower).to_bits();
        if point.is_denser_than(&follower) && distance < distances[i].load() {
            distances[i].fetch_min(distance);
        }
    });
}

/// Finds the earliest denser row at that distance.
#[kernel(math = strict)]
fn offer_rows(unsettled: Tiles<'_>, entries: &[Entry], distances: &[u32], rows: &[Atomic<u32>]) {
    let slot = get_global_id(0);
    if slot >= entries.len() {
        return;
    }
    let point = entries[slot];
    unsettled.for_each_within(point.position, |i, follower| {
        if point.is_denser_than(&follower) && point.squared_distance(&follower).to_bits() == distances[i] {
            rows[i].fetch_min(point.row);
        }
    });
}

#[kernel]
fn accept_offers(unsettled: &[Entry], rows: &[u32], slots: &[u32], leaders: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < unsettled.len() && rows[i] != NO_OFFER {
        leaders[slots[unsettled[i].row as usize] as usize] = slots[rows[i] as usize];
    }
}

pub(super) fn kernels() -> Vec<Kernel> {
    vec![
        index_rows::kernel(),
        list_unsettled::kernel(),
        offer_distances::kernel(),
        offer_rows::kernel(),
        accept_offers::kernel(),
    ]
}
