//! Step 1: bins the free hits by event, layer and azimuth, and sorts each bin.

use std::f32::consts::{PI, TAU};

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::lists::{Lists, MAX_SEARCH, counters, list};
use super::transfer::Batch;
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

/// Points in the order of event, layer and azimuth.
pub struct Binned {
    pub bins: Lists<Point>,
    pub bins_per_layer: usize,
}

pub fn run(stream: &Stream, batch: &Batch, layers: usize, is_taken: &Buffer<u32>) -> Result<Binned> {
    let Batch { hits, event_starts } = batch;
    let sheets = (event_starts.len() - 1) * layers;
    let bins_per_layer = (hits.len() / (sheets * HITS_PER_BIN)).max(1);
    let grid = Grid::covering(hits.len());

    let (mut lengths, mut points) = (counters(stream, sheets * bins_per_layer)?, stream.uninit(hits.len())?);
    count_bins::launch(
        stream,
        grid,
        layers,
        bins_per_layer,
        event_starts,
        hits,
        is_taken,
        &mut points,
        &mut lengths,
    )?;
    let mut bins = Lists::with_lengths(stream, &lengths, "hits")?;
    let mut members = stream.uninit(bins.items.len())?;
    fill_bins::launch(stream, grid, &points, is_taken, &bins.starts, &mut lengths, &mut members)?;
    sort_bins::launch(
        stream,
        Grid::covering(members.len()),
        &points,
        &bins.starts,
        &members,
        &mut bins.items,
    )?;
    Ok(Binned { bins, bins_per_layer })
}

#[kernel]
fn count_bins(
    layers: usize,
    bins_per_layer: usize,
    event_starts: &[u32],
    hits: &[Hit],
    is_taken: &[u32],
    points: &mut Global<Point>,
    lengths: &[Atomic<u32>],
) {
    let i = get_global_id(0);
    if i >= hits.len() || is_taken[i] != 0 {
        return;
    }
    let Hit { position: [x, y, z], layer } = hits[i];
    let event = event_starts.partition_point(|&start| start as usize <= i) - 1;
    let azimuth = y.atan2(x);
    let sector = ((azimuth + PI) * (1.0 / TAU) * bins_per_layer as f32) as u32;
    let first_bin = ((event * layers + layer as usize) * bins_per_layer) as u32;
    let bin = first_bin + sector.min(bins_per_layer as u32 - 1);
    points[i] = Point { transverse: float2(x, y), z, azimuth, hit: i as u32, layer, first_bin, bin };
    lengths[bin as usize].fetch_add(1);
}

#[kernel]
fn fill_bins(
    points: &[Point],
    is_taken: &[u32],
    starts: &[u32],
    vacancies: &[Atomic<u32>],
    members: &mut Global<u32>,
) {
    let i = get_global_id(0);
    if i < points.len() && is_taken[i] == 0 {
        let bin = points[i].bin as usize;
        members[(starts[bin] + vacancies[bin].fetch_sub(1) - 1) as usize] = i as u32;
    }
}

/// Sorting also makes the order deterministic, which the atomics of `fill_bins` do not.
#[kernel]
fn sort_bins(points: &[Point], starts: &[u32], members: &[u32], sorted: &mut Global<Point>) {
    let i = get_global_id(0);
    if i >= members.len() {
        return;
    }
    let point = points[members[i] as usize];
    let bin = list(starts, point.bin as usize);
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
