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
mod scene;
mod transfer;
mod triplets;
mod vertex;

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::timing::{Step, StepTimes, Stopwatch};
use super::{Detector, Hit, Reconstruction};
use ambiguity::AuctionBuffers;
use budget::Budget;
pub use fit_sample::FitSample;
use geometry::{Search, Surface};
use scene::SceneBuffers;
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
        let mut auction = AuctionBuffers::new(stream, batch.hits.len())?;
        watch.lap(Step::Upload)?;

        let (budget, mut passes) = (Budget::of(&stream.device(), events), Vec::new());
        for search in *searches {
            let (bins, points) = binning::run(stream, &batch, surfaces.len(), &auction.is_taken)?;
            let scene = &SceneBuffers { search, surfaces: &*surfaces, points: &points };
            watch.lap(Step::Binning)?;
            let doublets = doublets::run(stream, scene, &bins)?;
            watch.lap(Step::Doublets)?;
            let triplets = triplets::run(stream, scene, &doublets, &budget.for_pairs(stream, &doublets)?)?;
            watch.lap(Step::Triplets)?;
            let cells = &automaton::grow(stream, surfaces.len(), doublets.items(), &triplets)?;
            let candidates =
                automaton::candidates(stream, scene, cells, &budget.for_chains(stream, scene, cells)?)?;
            watch.lap(Step::Automaton)?;
            let mut fitted = fit::run(stream, scene, candidates.items())?;
            watch.lap(Step::Fit)?;
            auction.run(stream, &mut fitted)?;
            watch.lap(Step::SharedHits)?;
            passes.push(fitted);
        }
        let tracks = auction.collect(stream, &passes)?;
        watch.lap(Step::SharedHits)?;
        let summaries = vertex::run(stream, &batch.event_starts, &tracks)?;
        watch.lap(Step::Vertex)?;

        transfer.download(stream, tracks.items())?;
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
