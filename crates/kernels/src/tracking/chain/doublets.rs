//! Step 2: pairs each point with those further out that a track from the beam line could also cross.

use std::f32::consts::TAU;

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::{BinBuffers, Bins};
use super::lists::{self, MAX_SEARCH, Writer};
use super::physics::{arc_over, square, wrap};
use super::scene::{HostScene, Scene};
use crate::primitives::{ListBuffer, ListsMut};

/// Two points, and the helix through them and the beam line.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Doublet {
    pub inner: u32,
    pub outer: u32,
    pub curvature: f32,
    pub slope: f32,
}

/// Lists the doublets that start at each point.
pub fn run(stream: &Stream, scene: &HostScene<'_>, bins: &BinBuffers) -> Result<ListBuffer<Doublet>> {
    lists::build(stream, scene.points.len(), "doublets", |grid, doublets| {
        form_doublets::launch(stream, grid, scene, bins, doublets)
    })
}

#[kernel]
fn form_doublets(scene: Scene<'_>, bins: Bins<'_>, doublets: ListsMut<'_, Doublet>) {
    let (index, Scene { search, surfaces, points }) = (get_global_id(0), scene);
    if index >= bins.hits.items().len() {
        return;
    }
    let mut found = Writer::new(doublets, index);
    let inner = points[index];
    let layer = inner.layer as usize;
    for skipped in 0..search.strides().min(surfaces.len() - 1 - layer) {
        let window = surfaces[layer].windows[skipped];
        let (near, far) = (surfaces[layer].radius, surfaces[layer + 1 + skipped].radius);
        let first_bin = inner.first_bin as usize + (1 + skipped) * bins.per_layer;
        let (start, end) =
            (bins.hits.range(first_bin).start, bins.hits.range(first_bin + bins.per_layer - 1).end);

        // Walk round the outer layer, from one edge of the window to the other.
        let edge = wrap(inner.azimuth - window.azimuth);
        let first = start + points[start..end].partition_point(|point| point.azimuth < edge);
        for step in 0..end - start {
            let (other, lap) =
                if first + step < end { (first + step, 0.0) } else { (first + step + start - end, TAU) };
            let outer = points[other];
            if outer.azimuth + lap - edge > 2.0 * window.azimuth {
                break;
            }
            assert!(step < MAX_SEARCH, "a hit of layer {layer} has too many neighbours");

            let (a, b) = (inner.transverse, outer.transverse);
            let chord = (square(b.x - a.x) + square(b.y - a.y)).sqrt().max(far - near);
            let curvature = 2.0 * (a.x * (b.y - a.y) - a.y * (b.x - a.x)) / (near * far * chord);
            let slope = (outer.z - inner.z) / arc_over(chord, curvature);
            if slope.abs() <= window.slope && (inner.z - slope * arc_over(near, curvature)).abs() <= window.z0
            {
                found.push(Doublet { inner: index as u32, outer: other as u32, curvature, slope });
            }
        }
    }
    found.finish();
}

pub fn kernels() -> Vec<Kernel> {
    vec![form_doublets::kernel()]
}
