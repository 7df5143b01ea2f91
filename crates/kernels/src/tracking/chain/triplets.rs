//! Step 3: joins two doublets at a shared point, if scattering can explain the kink between them.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::Point;
use super::doublets::Doublet;
use super::geometry::{Search, Surface, slant};
use super::lists::{Lists, Writer, list};
use super::physics::{Pion, square};

/// With two degrees of freedom, this loses fewer than one true triplet in 3,000, and far fewer in thin layers.
const MAX_CHI2: f32 = 16.1;

/// Lists, for each doublet, the doublets that make a triplet with it.
pub fn run(
    stream: &Stream,
    search: &Search,
    surfaces: &Buffer<Surface>,
    points: &Buffer<Point>,
    doublets: &Lists<Doublet>,
) -> Result<Lists<u32>> {
    let Lists { starts: fans, items: doublets } = doublets;
    let grid = Grid::covering(doublets.len());
    Lists::build(stream, doublets.len(), "triplets", |starts, triplets| {
        form_triplets::launch(stream, grid, search, surfaces, points, fans, doublets, starts, triplets)
    })
}

#[kernel]
fn form_triplets(
    search: &Search,
    surfaces: &[Surface],
    points: &[Point],
    fans: &[u32],
    doublets: &[Doublet],
    starts: &mut Global<u32>,
    triplets: &mut Global<u32>,
) {
    let index = get_global_id(0);
    if index >= doublets.len() {
        return;
    }
    let mut found = Writer::new(starts, triplets, index);
    if found.is_needless() {
        return;
    }
    let first = doublets[index];
    let inner = points[first.inner as usize].layer as usize;
    let middle = points[first.outer as usize].layer as usize;
    let curvature = first.curvature_bound(search, surfaces, points);
    let (azimuth_diffusion, slope_diffusion) =
        Pion::new(curvature * search.inverse_pt_per_curvature, first.slope).diffusion();
    let path = slant(curvature, surfaces[middle].radius);

    for next in list(fans, first.outer as usize) {
        let second = doublets[next];
        let outer = points[second.outer as usize].layer as usize;
        let kink = surfaces[middle].kinks[middle - inner - 1][outer - middle - 1];
        let chi2 = square(second.curvature - first.curvature)
            / kink.curvature.variance(path * azimuth_diffusion)
            + square(second.slope - first.slope) / kink.slope.variance(path * slope_diffusion);
        if chi2 < MAX_CHI2 {
            found.push(next as u32);
        }
    }
    found.finish();
}

pub fn kernels() -> Vec<Kernel> {
    vec![form_triplets::kernel()]
}
