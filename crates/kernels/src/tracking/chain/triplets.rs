//! Step 3: joins two doublets at a shared point, if scattering can explain the kink between them.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::budget::{Allowance, AllowanceBuffers, PAIRS_PER_UNIT};
use super::doublets::Doublet;
use super::geometry::slant;
use super::lists::{self, Writer};
use super::physics::{Pion, square};
use super::scene::{HostScene, Scene};
use crate::primitives::{FilledLists, ListBuffer, ListsMut};

/// With two degrees of freedom, this loses fewer than one true triplet in 3,000, and far fewer in thin layers.
const MAX_CHI2: f32 = 16.1;

/// Lists, for each doublet, the doublets that make a triplet with it.
pub fn run(
    stream: &Stream,
    scene: &HostScene<'_>,
    doublets: &ListBuffer<Doublet>,
    pairs: &AllowanceBuffers,
) -> Result<ListBuffer<u32>> {
    lists::build(stream, doublets.capacity(), "triplets", |grid, triplets| {
        form_triplets::launch(stream, grid, scene, doublets, pairs, triplets)
    })
}

#[kernel]
fn form_triplets(
    scene: Scene<'_>,
    fans: FilledLists<'_, Doublet>,
    pairs: Allowance<'_>,
    triplets: ListsMut<'_, u32>,
) {
    let (index, doublets, Scene { search, surfaces, .. }) = (get_global_id(0), fans.items(), scene);
    if let Some([count, limit]) = pairs.excess(PAIRS_PER_UNIT) {
        assert!(index > 0, "there are at least {count} pairs of doublets to try, and the limit is {limit}");
        return;
    }
    let mut found = Writer::new(triplets, index);
    if index >= doublets.len() || found.is_needless() {
        return;
    }
    let first = doublets[index];
    let (inner, middle) = (scene.layer_of(first.inner), scene.layer_of(first.outer));
    let curvature = scene.curvature_bound(first);
    let (azimuth_diffusion, slope_diffusion) =
        Pion::new(curvature * search.inverse_pt_per_curvature, first.slope).diffusion();
    let path = slant(curvature, surfaces[middle].radius);

    for next in fans.range(first.outer as usize) {
        let second = doublets[next];
        let outer = scene.layer_of(second.outer);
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
