//! The fit by itself, with buffers that a benchmark can hand to its own.

use isokern::prelude::*;
use isokern::{Column, Result};

use super::automaton::{self, Candidate};
use super::budget::Budget;
use super::fit::{self, Fitted};
use super::geometry::{self, Search};
use super::scene::{Scene, SceneBuffers};
use super::transfer::Transfer;
use super::{HOLES, binning, doublets, triplets};
use crate::tracking::{Detector, Hit, Track};

#[doc(hidden)]
pub struct FitSample {
    pub scene: SceneBuffers,
    pub candidates: Buffer<Candidate>,
    pub fitted: ColumnBuffer<Fitted>,
}

impl FitSample {
    pub const REJECTED: u32 = fit::REJECTED;
    pub const TRACK: Column<Fitted, Track> = Fitted::TRACK;
    pub const RANK: Column<Fitted, u32> = Fitted::RANK;

    /// The candidates that the first pass finds in these events.
    pub fn new(device: &Device, detector: &Detector, events: &[&[Hit]]) -> Result<Self> {
        let (stream, search, budget) = (device.stream(), Search::new(detector, HOLES[0]), Budget::GREATEST);
        let surfaces = stream.upload(&geometry::surfaces(detector))?;
        let mut transfer = Transfer::new(device)?;
        let batch = transfer.upload(stream, events)?;
        let (bins, points) = binning::run(stream, &batch, surfaces.len(), &stream.zeros(batch.hits.len())?)?;
        let scene = &SceneBuffers { search, surfaces: &surfaces, points: &points };
        let doublets = doublets::run(stream, scene, &bins)?;
        let triplets = triplets::run(stream, scene, &doublets, &budget.for_pairs(stream, &doublets)?)?;
        let cells = &automaton::grow(stream, surfaces.len(), doublets.items(), &triplets)?;
        let candidates =
            automaton::candidates(stream, scene, cells, &budget.for_chains(stream, scene, cells)?)?;
        stream.sync()?;
        let (_, candidates) = candidates.into_starts_and_items();
        let fitted = ColumnBuffer::zeros(device, candidates.len())?;
        Ok(Self { scene: SceneBuffers { search, surfaces, points }, candidates, fitted })
    }

    pub fn fit(&mut self, queue: &impl Queue) -> Result<()> {
        let Self { scene, candidates, fitted } = self;
        fit::fit_tracks::launch(queue, Grid::covering(fitted.len()), scene, candidates, fitted)
    }

    /// A function that fits the candidate of an index as ordinary Rust, and gives its track and rank.
    pub fn fit_on_host(&self) -> Result<impl Fn(usize) -> Option<(Track, u32)> + Send + Sync + use<>> {
        let (search, surfaces) = (self.scene.search, self.scene.surfaces.to_vec()?);
        let (points, candidates) = (self.scene.points.to_vec()?, self.candidates.to_vec()?);
        // Inlined, it is compiled for the instructions of its caller.
        Ok(
            #[inline(always)]
            move |i: usize| {
                fit::fit(Scene { search: &search, surfaces: &surfaces, points: &points }, &candidates[i])
            },
        )
    }
}
