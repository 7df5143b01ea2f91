//! Step 2: pairs each point with those further out that a track from the beam line could also cross.

use std::f32::consts::TAU;

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::{Binned, Point};
use super::geometry::{Search, Surface};
use super::lists::{Lists, MAX_SEARCH, Writer};
use super::physics::{arc_over, square, wrap};

/// Two points, and the helix through them and the beam line.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Doublet {
    pub inner: u32,
    pub outer: u32,
    pub curvature: f32,
    pub slope: f32,
}

#[device]
impl Doublet {
    /// The greatest curvature that its track can have.
    pub fn curvature_bound(&self, search: &Search, surfaces: &[Surface], points: &[Point]) -> f32 {
        let (inner, outer) = (points[self.inner as usize].layer, points[self.outer as usize].layer);
        let error = surfaces[inner as usize].windows[(outer - inner - 1) as usize].curvature_error;
        (self.curvature.abs() + error).min(search.max_curvature)
    }
}

/// Lists the doublets that start at each point.
pub fn run(
    stream: &Stream,
    search: &Search,
    surfaces: &Buffer<Surface>,
    binned: &Binned,
) -> Result<Lists<Doublet>> {
    let (width, bins, points) = (binned.bins_per_layer, &binned.bins.starts, &binned.bins.items);
    let grid = Grid::covering(points.len());
    Lists::build(stream, points.len(), "doublets", |starts, doublets| {
        form_doublets::launch(stream, grid, search, surfaces, width, bins, points, starts, doublets)
    })
}

#[kernel]
fn form_doublets(
    search: &Search,
    surfaces: &[Surface],
    bins_per_layer: usize,
    bins: &[u32],
    points: &[Point],
    starts: &mut Global<u32>,
    doublets: &mut Global<Doublet>,
) {
    let index = get_global_id(0);
    if index >= points.len() {
        return;
    }
    let mut found = Writer::new(starts, doublets, index);
    let inner = points[index];
    let layer = inner.layer as usize;
    for skipped in 0..search.strides().min(surfaces.len() - 1 - layer) {
        let window = surfaces[layer].windows[skipped];
        let (near, far) = (surfaces[layer].radius, surfaces[layer + 1 + skipped].radius);
        let first_bin = inner.first_bin as usize + (1 + skipped) * bins_per_layer;
        let (start, end) = (bins[first_bin] as usize, bins[first_bin + bins_per_layer] as usize);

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
