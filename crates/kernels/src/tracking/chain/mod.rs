//! The steps from hits to vertices, for one batch of events on one stream.

mod ambiguity;
mod automaton;
mod binning;
mod doublets;
mod fit;
mod geometry;
mod kalman;
mod lists;
mod physics;
mod triplets;
mod vertex;

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::event::NO_HIT;
use super::timing::{Step, StepTimes, Stopwatch};
use super::{Detector, Hit, Reconstruction, Track};
use ambiguity::Claims;
use geometry::{Search, Surface};
use vertex::Summary;

/// The holes that each pass allows. The first finds most tracks, which leaves the second few hits to combine.
const HOLES: [u32; 2] = [0, 2];

/// The hits of some events, on the device.
struct Batch {
    hits: Buffer<Hit>,
    event_starts: Buffer<u32>,
}

pub struct Chain {
    stream: Stream,
    surfaces: Buffer<Surface>,
    searches: [Search; 2],
}

impl Chain {
    pub fn new(device: &Device, detector: &Detector) -> Result<Self> {
        let stream = device.create_stream()?;
        let surfaces = stream.upload(&geometry::surfaces(detector))?;
        Ok(Self { stream, surfaces, searches: HOLES.map(|holes| Search::new(detector, holes)) })
    }

    pub fn run(&self, events: &[&[Hit]], times: &mut StepTimes) -> Result<Vec<Reconstruction>> {
        let Self { stream, surfaces, searches } = self;
        let hits = events.concat();
        let mut starts = vec![0];
        events.iter().for_each(|event| starts.push(starts[starts.len() - 1] + event.len() as u32));

        let mut watch = Stopwatch::start(stream)?;
        let batch = Batch { hits: stream.upload(&hits)?, event_starts: stream.upload(&starts)? };
        let mut claims =
            Claims { is_taken: stream.zeros(hits.len())?, is_first: lists::counters(stream, hits.len())? };
        watch.lap(Step::Upload)?;

        let mut passes = Vec::new();
        for search in searches {
            let binned = binning::run(stream, &batch, surfaces.len(), &claims.is_taken)?;
            let points = &binned.bins.items;
            watch.lap(Step::Binning)?;
            let doublets = doublets::run(stream, search, surfaces, &binned)?;
            watch.lap(Step::Doublets)?;
            let triplets = triplets::run(stream, search, surfaces, points, &doublets)?;
            watch.lap(Step::Triplets)?;
            let candidates = automaton::run(stream, search, surfaces, points, &doublets.items, &triplets)?;
            watch.lap(Step::Automaton)?;
            let mut fitted = fit::run(stream, search, surfaces, points, &candidates)?;
            watch.lap(Step::Fit)?;
            ambiguity::run(stream, &mut fitted, &mut claims)?;
            watch.lap(Step::SharedHits)?;
            passes.push(fitted);
        }
        let tracks = ambiguity::collect(stream, &passes, &claims)?;
        watch.lap(Step::SharedHits)?;
        let summaries = vertex::run(stream, &batch.event_starts, &tracks)?;
        watch.lap(Step::Vertex)?;

        let (tracks, summaries) = (tracks.items.to_vec()?, summaries.to_vec()?);
        watch.lap(Step::Download)?;
        watch.add_to(times)?;
        Ok(summaries.iter().zip(starts).map(|(summary, start)| unpack(summary, &tracks, start)).collect())
    }
}

/// One event's share of the batch's tracks, with their hits counted from the event's first.
fn unpack(summary: &Summary, tracks: &[Track], first_hit: u32) -> Reconstruction {
    let mut tracks = tracks[summary.first_track as usize..][..summary.tracks as usize].to_vec();
    for track in &mut tracks {
        track.hits = track.hits.map(|hit| if hit == NO_HIT { NO_HIT } else { hit - first_hit });
    }
    Reconstruction { tracks, vertex: Some(summary.vertex).filter(|vertex| vertex.tracks > 0) }
}

pub fn kernels() -> Vec<Kernel> {
    [
        binning::kernels(),
        doublets::kernels(),
        triplets::kernels(),
        automaton::kernels(),
        fit::kernels(),
        ambiguity::kernels(),
        vertex::kernels(),
    ]
    .concat()
}
