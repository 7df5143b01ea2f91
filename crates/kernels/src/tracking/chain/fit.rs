//! Step 5: fits each candidate from the outside in, and ranks those that pass for tracks.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::automaton::Candidate;
use super::binning::Point;
use super::geometry::{Search, Surface};
use super::kalman::{AZIMUTH, CURVATURE, Filter, MOMENT, SLOPE, Z};
use super::lists::fitting;
use super::physics::{Crossing, Pion, arc_over, curvature_through, scattering_uncertainty, square, wrap};
use super::scene::{HostScene, Scene};
use crate::tracking::event::NO_HIT;
use crate::tracking::{MAX_LAYERS, Perigee, Track};

/// The rank of a candidate that is no track. A lower rank is a better one.
pub const REJECTED: u32 = u32::MAX;

/// The factor by which the seed's variances are inflated over those expected after the fit. The seed comes
/// from the same hits, so a smaller factor would count them twice. A far larger one would cause cancellation
/// in `f32`.
const SEED_DOUBT: f32 = 1000.0;
/// The cut, in standard deviations, on a track's χ² above its mean, and on its d0.
const MAX_SIGMAS: f32 = 6.0;

#[derive(Clone, Copy, DeviceType, Columns)]
#[repr(C)]
pub struct Fitted {
    /// Written only where the rank is not `REJECTED`.
    pub track: Track,
    pub rank: u32,
}

pub fn run(
    stream: &Stream,
    scene: &HostScene<'_>,
    candidates: &DeviceSlice<Candidate>,
) -> Result<ColumnBuffer<Fitted>> {
    let mut fitted =
        ColumnBuffer::uninit(stream, fitting::<Fitted>(stream, candidates.len(), "candidates")?)?;
    fit_tracks::launch(stream, Grid::covering(candidates.len()), scene, candidates, &mut fitted)?;
    Ok(fitted)
}

#[kernel(block = 128)]
pub fn fit_tracks(scene: Scene<'_>, candidates: &[Candidate], fitted: FittedColumnsMut<'_>) {
    let i = get_global_id(0);
    if i >= candidates.len() {
        return;
    }
    fitted.rank[i] = match fit(scene, &candidates[i]) {
        Some((track, rank)) => {
            fitted.track[i] = track;
            rank
        }
        None => REJECTED,
    };
}

#[device]
pub fn fit(Scene { search, surfaces, points }: Scene<'_>, candidate: &Candidate) -> Option<(Track, u32)> {
    let [inner, middle, outer] = spread_points(surfaces, points, candidate);
    let (mut filter, pion, mut cost) = seed(search, surfaces, &inner, &middle, &outer);

    let mut hits = 1;
    for layer in (0..outer.layer as usize + 1).rev() {
        let Surface { radius, thickness, azimuth_variance, z_variance, .. } = surfaces[layer];
        if layer < outer.layer as usize && candidate[layer] != NO_HIT {
            let point = points[candidate[layer] as usize];
            let round = filter.measure(AZIMUTH, wrap(point.azimuth - outer.azimuth), azimuth_variance);
            let along = filter.measure(Z, point.z, z_variance);
            cost += (round * along).max(1.0).ln();
            hits += 1;
        }
        // A layer scatters whether or not it recorded a hit.
        let here = filter.crossing(radius)?;
        filter.scatter(radius, here.cosine, pion.deflection(thickness, here.cosine));
        let next = if layer > 0 { filter.crossing(surfaces[layer - 1].radius)? } else { Crossing::default() };
        filter.transport(&here, &next);
    }
    filter.state[AZIMUTH] = wrap(filter.state[AZIMUTH] + outer.azimuth);

    let (perigee, sigma) = filter.perigee(search.inverse_pt_per_curvature);
    let (chi2, ndf) = (filter.chi2, 2 * hits - 5);
    let is_track = chi2 < ndf as f32 + MAX_SIGMAS * (2.0 * ndf as f32).sqrt()
        && perigee.d0.abs() < MAX_SIGMAS * sigma.d0
        && sigma.pt.min(sigma.phi).min(sigma.eta).min(sigma.z0) > 0.0;
    if !is_track {
        return None;
    }
    // The cost is −2 ln of the likelihood. Unlike χ², it does not favour low-momentum tracks for their large
    // errors.
    cost += chi2 + square(perigee.d0 / sigma.d0) + square(sigma.d0).ln();
    let charge = if filter.state[CURVATURE] < 0.0 { 1 } else { -1 };
    let rows = candidate.map(|point| if point == NO_HIT { NO_HIT } else { points[point as usize].hit });
    let sigma = rescaled(sigma, sigma.pt / perigee.pt, chi2, ndf);
    Some((Track { charge, perigee, sigma, chi2, ndf, hits: rows }, rank(hits, cost)))
}

/// The filter has taken the scattering from the measured momentum, which in a weak field may be far out. χ² measures the
/// scattering too. This weighs the two as estimates of a variance, and scales the errors by the one that is then expected.
#[device]
fn rescaled(sigma: Perigee, pt_resolution: f32, chi2: f32, ndf: u32) -> Perigee {
    let weight = scattering_uncertainty(pt_resolution);
    let factor = ((1.0 + weight * chi2) / (1.0 + weight * (ndf - 2) as f32)).sqrt();
    // As a share of pT, its own error hardly depends on the momentum.
    let Perigee { pt, phi, eta, d0, z0 } = sigma;
    Perigee { pt, phi: factor * phi, eta: factor * eta, d0: factor * d0, z0: factor * z0 }
}

/// More hits come first, and then the lower cost.
#[device]
fn rank(hits: u32, cost: f32) -> u32 {
    const COST_BITS: u32 = 27;
    let steps = ((cost + 1024.0) * 16384.0) as u32;
    ((MAX_LAYERS as u32 - hits) << COST_BITS) | steps.min((1 << COST_BITS) - 1)
}

/// The innermost point, the one nearest to halfway, and the outermost.
#[device]
fn spread_points(surfaces: &[Surface], points: &[Point], candidate: &Candidate) -> [Point; 3] {
    let (mut first, mut last) = (0, surfaces.len() - 1);
    while candidate[first] == NO_HIT {
        first += 1;
    }
    while candidate[last] == NO_HIT {
        last -= 1;
    }
    let centrality = |layer: usize| {
        (surfaces[layer].radius - surfaces[first].radius) * (surfaces[last].radius - surfaces[layer].radius)
    };
    let middle = (first + 1..last)
        .filter(|&layer| candidate[layer] != NO_HIT)
        .fold(first, |best, layer| if centrality(layer) > centrality(best) { layer } else { best });
    [first, middle, last].map(|layer| points[candidate[layer] as usize])
}

/// Seeds a filter at the outermost point from the helix through the three points. Also returns the pion on
/// that helix, and an initial cost that cancels the effect of the seed's inflated variances on the
/// likelihood.
#[device]
fn seed(
    search: &Search,
    surfaces: &[Surface],
    inner: &Point,
    middle: &Point,
    outer: &Point,
) -> (Filter, Pion, f32) {
    let curvature = curvature_through(inner.transverse, middle.transverse, outer.transverse);
    let (end, step) = (outer.transverse, outer.transverse - middle.transverse);
    let chord = (square(step.x) + square(step.y)).sqrt();
    let slope = (outer.z - middle.z) / arc_over(chord, curvature);
    let pion =
        Pion::new(curvature.abs().max(search.least_curvature) * search.inverse_pt_per_curvature, slope);

    // The direction at the end is the chord's, turned by half of the arc's angle.
    let sine = 0.5 * curvature * chord;
    let cosine = (1.0 - square(sine)).max(0.0).sqrt();
    let across =
        ((end.x * step.y - end.y * step.x) * cosine + (end.x * step.x + end.y * step.y) * sine) / chord;
    let Surface { radius, azimuth_variance, z_variance, .. } = surfaces[outer.layer as usize];
    let half_square = 0.5 * square(radius);

    // The direction's variance has two sources: scattering in all the material, and the hits' errors divided
    // by the track's length.
    let (azimuth_diffusion, slope_diffusion) = pion.diffusion();
    let per_length_squared = square(4.0 / (radius - surfaces[inner.layer as usize].radius));
    let (mut direction_doubt, mut slope_doubt) = (0.0, 0.0);
    for surface in &surfaces[..outer.layer as usize + 1] {
        let rphi_variance = surface.azimuth_variance * square(surface.radius);
        direction_doubt +=
            SEED_DOUBT * (surface.thickness * azimuth_diffusion + rphi_variance * per_length_squared);
        slope_doubt +=
            SEED_DOUBT * (surface.thickness * slope_diffusion + surface.z_variance * per_length_squared);
    }
    let curvature_doubt = direction_doubt * per_length_squared;

    let mut covariance =
        SymmetricMatrix::from_diagonal([azimuth_variance, z_variance, 0.0, 0.0, curvature_doubt]);
    covariance[(SLOPE, SLOPE)] = slope_doubt;
    covariance[(MOMENT, MOMENT)] = direction_doubt * square(radius) + curvature_doubt * square(half_square);
    covariance[(CURVATURE, MOMENT)] = -curvature_doubt * half_square;
    let state = [0.0, outer.z, across - curvature * half_square, slope, curvature];
    (Filter { state, covariance, chi2: 0.0 }, pion, -(direction_doubt * slope_doubt * curvature_doubt).ln())
}

pub fn kernels() -> Vec<Kernel> {
    vec![fit_tracks::kernel()]
}
