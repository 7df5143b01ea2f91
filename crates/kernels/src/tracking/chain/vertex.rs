//! Step 7: fits each event's vertex along the beam line, with one block an event.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::physics::{scattering_uncertainty, square};
use crate::primitives::{FilledLists, ListBuffer};
use crate::tracking::{Track, Vertex};

const BLOCK: usize = 32;
/// The rounds of robust reweighting. One more round then cuts the outliers and fits the rest.
const ROBUST_ROUNDS: u32 = 6;
const MAX_CHI2: f32 = 16.0;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Summary {
    pub vertex: Vertex,
    pub tracks: u32,
}

pub fn run(
    stream: &Stream,
    event_starts: &Buffer<u32>,
    tracks: &ListBuffer<Track>,
) -> Result<Buffer<Summary>> {
    let mut summaries = stream.uninit(event_starts.len() - 1)?;
    let grid = Grid::new(summaries.len(), BLOCK);
    fit_vertices::launch(stream, grid, event_starts, tracks, &mut summaries)?;
    Ok(summaries)
}

#[kernel(block = 32)]
fn fit_vertices(
    event_starts: &[u32],
    tracks_by_hit: FilledLists<'_, Track>,
    summaries: &mut Global<Summary>,
) {
    let event = get_group_id(0);
    let tracks = tracks_by_hit.span(event_starts[event] as usize..event_starts[event + 1] as usize);

    let mut vertex = Vertex { z: 0.0, sigma_z: 0.0, chi2: 0.0, tracks: 0 };
    for round in 0..ROBUST_ROUNDS + 1 {
        let (mut share, mut doubt) = (float4(0.0, 0.0, 0.0, 0.0), 0.0);
        for i in (get_local_id(0)..tracks.len()).step_by(BLOCK) {
            let (offset, variance) = (tracks[i].perigee.z0 - vertex.z, square(tracks[i].sigma.z0));
            // The first round is an ordinary weighted mean. Cauchy weights then suppress the tracks that are
            // far from it.
            let fade = if round == 0 || round == ROBUST_ROUNDS { 0.0 } else { square(offset) };
            if round < ROBUST_ROUNDS || square(offset) < MAX_CHI2 * variance {
                let weight = 1.0 / (variance + fade);
                share += float4(weight, weight * offset, weight * square(offset), 1.0);
                doubt += if round == ROBUST_ROUNDS {
                    weight * relative_variance_of_weight(&tracks[i])
                } else {
                    0.0
                };
            }
        }
        let float4 { x: weight, y: moment, z: chi2, w: count } = block::reduce(share, |a, b| a + b);
        let doubt = if round == ROBUST_ROUNDS { block::sum(doubt) } else { 0.0 };
        vertex.tracks = count as u32;
        if vertex.tracks > 0 {
            let shift = moment / weight;
            vertex.z += shift;
            vertex.sigma_z = (weight + doubt).sqrt() / weight;
            vertex.chi2 = (chi2 - shift * moment).max(0.0);
        }
    }
    if get_local_id(0) == 0 {
        summaries[event] = Summary { vertex, tracks: tracks.len() as u32 };
    }
}

/// A track's error is itself estimated, from its momentum and its χ², and a mean with uncertain weights is less precise.
#[device]
fn relative_variance_of_weight(track: &Track) -> f32 {
    let per_degree = scattering_uncertainty(track.sigma.pt / track.perigee.pt);
    2.0 * per_degree / (1.0 + per_degree * (track.ndf - 4) as f32)
}

pub fn kernels() -> Vec<Kernel> {
    vec![fit_vertices::kernel()]
}
