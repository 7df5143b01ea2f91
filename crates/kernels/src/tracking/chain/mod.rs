//! The steps from hits to vertices, for one batch of events on one stream.

mod ambiguity;
mod automaton;
mod binning;
mod budget;
mod doublets;
mod fit;
mod fit_sample;
mod geometry;
mod kalman;
mod lists;
mod physics;
mod transfer;
mod triplets;
mod vertex;

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::timing::{Step, StepTimes, Stopwatch};
use super::{Detector, Hit, Reconstruction};
use ambiguity::Claims;
use budget::Budget;
pub use fit_sample::FitSample;
use geometry::{Search, Surface};
use transfer::Transfer;

/// How many layers without a hit each pass allows. The first finds most tracks, which leaves the second few
/// hits to combine.
const HOLES: [u32; 2] = [0, 2];

pub struct Chain {
    stream: Stream,
    surfaces: Buffer<Surface>,
    searches: [Search; 2],
    transfer: Transfer,
}

impl Chain {
    pub fn new(device: &Device, detector: &Detector) -> Result<Self> {
        let stream = device.create_stream()?;
        let surfaces = stream.upload(&geometry::surfaces(detector))?;
        let searches = HOLES.map(|holes| Search::new(detector, holes));
        Ok(Self { stream, surfaces, searches, transfer: Transfer::new(device)? })
    }

    pub fn run(&mut self, events: &[&[Hit]], times: &mut StepTimes) -> Result<Vec<Reconstruction>> {
        // A download only returns the faults that affect its own buffer. Sync to clear the batch's other
        // faults, or they would fail the next batch.
        self.run_steps(events, times).inspect_err(|_| _ = self.stream.sync())
    }

    fn run_steps(&mut self, events: &[&[Hit]], times: &mut StepTimes) -> Result<Vec<Reconstruction>> {
        let Self { stream, surfaces, searches, transfer } = self;
        let mut watch = Stopwatch::start(stream)?;
        let batch = transfer.upload(stream, events)?;
        let mut claims = Claims::new(stream, batch.hits.len())?;
        watch.lap(Step::Upload)?;

        let (budget, mut passes) = (Budget::of(&stream.device(), events), Vec::new());
        for search in searches {
            let binned = binning::run(stream, &batch, surfaces.len(), &claims.is_taken)?;
            let points = &binned.bins.items;
            watch.lap(Step::Binning)?;
            let doublets = doublets::run(stream, search, surfaces, &binned)?;
            watch.lap(Step::Doublets)?;
            budget.check_pairs(stream, &doublets)?;
            let triplets = triplets::run(stream, search, surfaces, points, &doublets)?;
            watch.lap(Step::Triplets)?;
            let (cells, reaches) = (&doublets.items, automaton::grow(stream, surfaces.len(), &triplets)?);
            budget.check_chains(stream, search, points, cells, &reaches)?;
            let candidates =
                automaton::candidates(stream, search, surfaces, points, cells, &triplets, &reaches)?;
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

        transfer.download(stream, &tracks.items)?;
        watch.lap(Step::Download)?;
        let found = transfer.unpack(&summaries.to_vec()?)?;
        watch.add_to(times)?;
        Ok(found)
    }
}

pub fn kernels() -> Vec<Kernel> {
    [
        binning::kernels(),
        doublets::kernels(),
        triplets::kernels(),
        automaton::kernels(),
        budget::kernels(),
        fit::kernels(),
        ambiguity::kernels(),
        vertex::kernels(),
    ]
    .concat()
}
