//! Step 1: bins the free hits by event, layer and azimuth, and sorts each bin.

use std::f32::consts::{PI, TAU};

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::lists::MAX_SEARCH;
use super::transfer::{Batch, BatchBuffers};
use crate::primitives::{FilledLists, ListBuffer, ListsMut};
use crate::tracking::Hit;

const HITS_PER_BIN: usize = 2;

/// A hit that no accepted track has claimed yet.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Point {
    pub transverse: float2,
    pub z: f32,
    pub azimuth: f32,
    /// Its position among the hits of the batch.
    pub hit: u32,
    pub layer: u32,
    /// The first bin of its layer in its event.
    pub first_bin: u32,
    bin: u32,
}

/// The free hits of each bin. The sorted points have the same ranges.
#[device(host = BinBuffers)]
pub struct Bins<'a> {
    pub hits: FilledLists<'a, u32>,
    pub per_layer: usize,
}

/// Gives the bins and the sorted points. There is room for every hit, so the host need not learn how many are free.
pub fn run(
    stream: &Stream,
    batch: &BatchBuffers,
    layers: usize,
    is_taken: &Buffer<u32>,
) -> Result<(BinBuffers, Buffer<Point>)> {
    let (count, sheets) = (batch.hits.len(), (batch.event_starts.len() - 1) * layers);
    let (grid, per_layer) = (Grid::covering(count), (count / (sheets * HITS_PER_BIN)).max(1));
    let mut hits = ListBuffer::new(stream, sheets * per_layer, count)?;
    let (mut points, mut sorted) = (stream.uninit(count)?, stream.uninit(count)?);
    count_bins::launch(stream, grid, layers, per_layer, batch, is_taken, &mut points, &mut hits)?;
    hits.scan(stream)?;
    fill_bins::launch(stream, grid, &points, is_taken, &mut hits)?;
    hits.mark_finished()?;
    sort_bins::launch(stream, grid, &points, &hits, &mut sorted)?;
    Ok((BinBuffers { hits, per_layer }, sorted))
}

#[kernel]
fn count_bins(
    layers: usize,
    bins_per_layer: usize,
    batch: Batch<'_>,
    is_taken: &[u32],
    points: &mut Global<Point>,
    bins: ListsMut<'_, u32>,
) {
    let i = get_global_id(0);
    if i >= batch.hits.len() || is_taken[i] != 0 {
        return;
    }
    let Hit { position: [x, y, z], layer } = batch.hits[i];
    let event = batch.event_starts.partition_point(|&start| start as usize <= i) - 1;
    let azimuth = y.atan2(x);
    let sector = ((azimuth + PI) * (1.0 / TAU) * bins_per_layer as f32) as u32;
    let first_bin = ((event * layers + layer as usize) * bins_per_layer) as u32;
    let bin = first_bin + sector.min(bins_per_layer as u32 - 1);
    points[i] = Point { transverse: float2(x, y), z, azimuth, hit: i as u32, layer, first_bin, bin };
    bins.count(bin as usize);
}

#[kernel]
fn fill_bins(points: &[Point], is_taken: &[u32], mut bins: ListsMut<'_, u32>) {
    let i = get_global_id(0);
    if i < points.len() && is_taken[i] == 0 {
        bins.fill(points[i].bin as usize, i as u32);
    }
}

/// Sorting also makes the order deterministic, which the atomics of `fill_bins` do not.
#[kernel]
fn sort_bins(points: &[Point], bins: FilledLists<'_, u32>, sorted: &mut Global<Point>) {
    let (i, members) = (get_global_id(0), bins.items());
    if i >= members.len() {
        return;
    }
    let point = points[members[i] as usize];
    let bin = bins.range(point.bin as usize);
    assert!(bin.len() <= MAX_SEARCH, "{} hits of layer {} are at one azimuth", bin.len(), point.layer);
    let mut place = bin.start;
    for other in bin {
        let (hit, azimuth) = (members[other], points[members[other] as usize].azimuth);
        if azimuth < point.azimuth || (azimuth == point.azimuth && hit < point.hit) {
            place += 1;
        }
    }
    sorted[place] = point;
}

pub fn kernels() -> Vec<Kernel> {
    vec![count_bins::kernel(), fill_bins::kernel(), sort_bins::kernel()]
}
