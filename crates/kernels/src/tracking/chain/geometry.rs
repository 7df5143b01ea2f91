//! The detector as the kernels see it. Every cut follows from its radii, material and resolutions.

use isokern::prelude::*;

use super::physics::{GEV_PER_TESLA_CM, Pion, square};
use crate::tracking::{Detector, Layer, MIN_HITS};

/// The search goes down to this fraction of the least pT, so that the efficiency does not drop at that edge.
const PT_MARGIN: f64 = 0.75;
/// Where the field measures nothing, `Search::least_curvature` is this share of the greatest. In simulation, that brings the pulls nearest to 1.
const STRAIGHTENED: f32 = 0.25;
/// The standard deviations by which a doublet may miss the acceptance.
const WINDOW_SIGMAS: f32 = 4.0;

/// The settings of one pass over the hits.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Search {
    /// 1/pT for a curvature of 1.
    pub inverse_pt_per_curvature: f32,
    pub max_curvature: f32,
    /// The fit takes the scattering of a straighter track from this curvature. In a weak field, scattering can make a slow
    /// particle's track look straight.
    pub least_curvature: f32,
    /// The number of layers on which a track may lack a hit.
    pub holes: u32,
}

/// A layer, with the cuts on the doublets that start there and the triplets that bend there.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Surface {
    pub radius: f32,
    pub thickness: f32,
    pub azimuth_variance: f32,
    pub z_variance: f32,
    /// By the number of layers that the doublet skips.
    pub windows: [Window; 2],
    /// By the numbers of layers that the inner and the outer doublet skip.
    pub kinks: [[Kink; 2]; 2],
}

/// The cuts on a doublet: upper bounds on its change of azimuth, its |slope| and its |z0|.
#[derive(Clone, Copy, Default, DeviceType)]
#[repr(C)]
pub struct Window {
    pub azimuth: f32,
    pub slope: f32,
    pub z0: f32,
    /// By how much the doublet may underestimate its track's curvature.
    pub curvature_error: f32,
}

/// The variances of the changes in curvature and slope between two successive doublets of one track.
#[derive(Clone, Copy, Default, DeviceType)]
#[repr(C)]
pub struct Kink {
    pub curvature: Spread,
    pub slope: Spread,
}

/// A variance, split into a part that scales with multiple scattering and a part from the hits' resolution.
#[derive(Clone, Copy, Default, DeviceType)]
#[repr(C)]
pub struct Spread {
    scattering: f32,
    resolution: f32,
}

#[device]
impl Spread {
    pub fn variance(&self, diffusion: f32) -> f32 {
        self.scattering * diffusion + self.resolution
    }
}

/// By how much the path through a layer grows because a curved track meets it at a slant.
#[device]
pub fn slant(curvature: f32, radius: f32) -> f32 {
    1.0 / (1.0 - square(0.5 * curvature * radius)).max(0.05).sqrt()
}

#[device]
impl Search {
    /// How many layers outwards a doublet may reach: 1, or 2 if it may skip a layer.
    pub fn strides(&self) -> usize {
        if self.holes == 0 { 1 } else { 2 }
    }

    /// The fewest hits for a track of this curvature, which may curl up before the last layers.
    pub fn hits_needed(&self, surfaces: &[Surface], curvature: f32) -> usize {
        let crossed = surfaces.partition_point(|surface| 0.5 * curvature * surface.radius < 0.9);
        crossed.saturating_sub(self.holes as usize).max(MIN_HITS)
    }
}

impl Search {
    pub fn new(detector: &Detector, holes: u32) -> Self {
        let bending = GEV_PER_TESLA_CM * detector.field;
        let max_curvature = (bending / (PT_MARGIN * detector.acceptance.min_pt)) as f32;
        let doubt = relative_variance_of_curvature(&detector.layers, bending);
        Self {
            inverse_pt_per_curvature: bending.recip() as f32,
            max_curvature,
            least_curvature: STRAIGHTENED * max_curvature * doubt / (1.0 + doubt),
            holes,
        }
    }
}

/// What scattering does to the curvature through the innermost layer, a central one and the outermost. It is the same share at any momentum.
fn relative_variance_of_curvature(layers: &[Layer], bending: f64) -> f32 {
    let last = layers.len() - 1;
    let least_kink = (1..last)
        .map(|middle| kink(layers, [0, middle, last]).slope.scattering)
        .fold(f32::INFINITY, f32::min);
    // At 1 GeV, whose curvature is `bending`.
    let turn = 0.5 * bending * (layers[last].radius - layers[0].radius);
    least_kink * Pion::new(1.0, 0.0).diffusion().0 / square(turn as f32)
}

pub fn surfaces(detector: &Detector) -> Vec<Surface> {
    let layers = &detector.layers;
    let outside = |layer: usize, skipped| Some(layer + 1 + skipped).filter(|&outer| outer < layers.len());
    let surface = |(index, layer): (usize, &Layer)| Surface {
        radius: layer.radius as f32,
        thickness: layer.thickness as f32,
        azimuth_variance: (layer.resolution_rphi / layer.radius).powi(2) as f32,
        z_variance: layer.resolution_z.powi(2) as f32,
        windows: [0, 1].map(|skipped| {
            outside(index, skipped).map_or_else(Window::default, |outer| window(detector, index, outer))
        }),
        kinks: [0, 1].map(|before| {
            [0, 1].map(|after| match (index.checked_sub(1 + before), outside(index, after)) {
                (Some(inner), Some(outer)) => kink(layers, [inner, index, outer]),
                _ => Kink::default(),
            })
        }),
    };
    layers.iter().enumerate().map(surface).collect()
}

fn window(detector: &Detector, inner: usize, outer: usize) -> Window {
    let (layers, search) = (&detector.layers, Search::new(detector, 0));
    let (near, far) = (layers[inner].radius, layers[outer].radius);
    let curvature = f64::from(search.max_curvature).min(2.0 / far);
    let max_slope = detector.acceptance.max_eta.sinh() as f32;

    // The track with the least pT scatters most, and the worst case is at the least or the greatest slope.
    let [flat, steep] = [0.0, max_slope]
        .map(|slope| Pion::new(curvature as f32 * search.inverse_pt_per_curvature, slope).diffusion());
    let margin = |spread: Spread, diffusion: f32| {
        WINDOW_SIGMAS * spread.variance(diffusion * slant(curvature as f32, near as f32)).sqrt()
    };
    let round = |terms: &[Term]| margin(spread(layers, terms, |l| l.resolution_rphi), flat.0.max(steep.0));
    let along = |terms: &[Term]| margin(spread(layers, terms, |l| l.resolution_z), flat.1.max(steep.1));

    let bend = (0.5 * curvature * far).min(1.0).asin() - (0.5 * curvature * near).asin();
    let gap = far - near;
    Window {
        azimuth: (bend as f32 + round(&[(inner, -1.0 / near), (outer, 1.0 / far)])).min(1.5),
        slope: max_slope + along(&slope_terms(layers, inner, outer)),
        z0: detector.acceptance.max_vertex_z as f32 + along(&[(inner, far / gap), (outer, -near / gap)]),
        curvature_error: round(&curvature_terms(layers, inner, outer)),
    }
}

fn kink(layers: &[Layer], [inner, middle, outer]: [usize; 3]) -> Kink {
    let change = |terms: fn(&[Layer], usize, usize) -> [Term; 2]| {
        let ([a, b], [c, d]) = (terms(layers, inner, middle), terms(layers, middle, outer));
        [(inner, -a.1), (middle, c.1 - b.1), (outer, d.1)]
    };
    Kink {
        curvature: spread(layers, &change(curvature_terms), |layer| layer.resolution_rphi),
        slope: spread(layers, &change(slope_terms), |layer| layer.resolution_z),
    }
}

/// One term of a linear combination of hit positions: a layer, and the coefficient of its hit.
type Term = (usize, f64);

fn slope_terms(layers: &[Layer], inner: usize, outer: usize) -> [Term; 2] {
    let gap = layers[outer].radius - layers[inner].radius;
    [(inner, -1.0 / gap), (outer, 1.0 / gap)]
}

fn curvature_terms(layers: &[Layer], inner: usize, outer: usize) -> [Term; 2] {
    slope_terms(layers, inner, outer).map(|(layer, factor)| (layer, 2.0 * factor / layers[layer].radius))
}

/// The variance of a linear combination of hit positions, on a straight track. A deflection shifts each later
/// hit by its lever arm.
fn spread(layers: &[Layer], terms: &[Term], resolution: fn(&Layer) -> f64) -> Spread {
    let lever = |from: &Layer| -> f64 {
        terms.iter().map(|&(layer, factor)| factor * (layers[layer].radius - from.radius).max(0.0)).sum()
    };
    let scattering: f64 = layers.iter().map(|layer| layer.thickness * lever(layer).powi(2)).sum();
    let resolution: f64 =
        terms.iter().map(|&(layer, factor)| (factor * resolution(&layers[layer])).powi(2)).sum();
    Spread { scattering: scattering as f32, resolution: resolution as f32 }
}
