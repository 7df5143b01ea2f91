//! The fit by itself, with buffers that a benchmark can hand to its own.

use isokern::Result;
use isokern::prelude::*;

use super::ambiguity::Claims;
use super::automaton::{self, Candidate};
use super::binning::{self, Point};
use super::geometry::{self, Search, Surface};
use super::transfer::Transfer;
use super::{HOLES, doublets, fit, triplets};
use crate::tracking::{Detector, Hit, Track};

#[doc(hidden)]
pub struct FitSample {
    pub search: Search,
    pub surfaces: Buffer<Surface>,
    pub points: Buffer<Point>,
    pub candidates: Buffer<Candidate>,
    pub tracks: Buffer<Track>,
    pub ranks: Buffer<u32>,
}

impl FitSample {
    pub const REJECTED: u32 = fit::REJECTED;

    /// The candidates that the first pass finds in these events.
    pub fn new(device: &Device, detector: &Detector, events: &[&[Hit]]) -> Result<Self> {
        let (stream, search) = (device.stream(), Search::new(detector, HOLES[0]));
        let surfaces = stream.upload(&geometry::surfaces(detector))?;
        let mut transfer = Transfer::new(device)?;
        let batch = transfer.upload(stream, events)?;
        let claims = Claims::new(stream, batch.hits.len())?;
        let binned = binning::run(stream, &batch, surfaces.len(), &claims.is_taken)?;
        let doublets = doublets::run(stream, &search, &surfaces, &binned)?;
        let points = binned.bins.items;
        let triplets = triplets::run(stream, &search, &surfaces, &points, &doublets)?;
        let (cells, reaches) = (&doublets.items, automaton::grow(stream, surfaces.len(), &triplets)?);
        let candidates =
            automaton::candidates(stream, &search, &surfaces, &points, cells, &triplets, &reaches)?;
        stream.sync()?;
        let (tracks, ranks) = (device.zeros(candidates.len())?, device.zeros(candidates.len())?);
        Ok(Self { search, surfaces, points, candidates, tracks, ranks })
    }

    pub fn fit(&mut self, queue: &impl Queue) -> Result<()> {
        let Self { search, surfaces, points, candidates, tracks, ranks } = self;
        let grid = Grid::covering(candidates.len());
        fit::fit_tracks::launch(queue, grid, search, surfaces, points, candidates, tracks, ranks)
    }

    /// A function that fits the candidate of an index as ordinary Rust, and gives its track and rank.
    pub fn fit_on_host(&self) -> Result<impl Fn(usize) -> Option<(Track, u32)> + Send + Sync + use<>> {
        let (search, surfaces) = (self.search, self.surfaces.to_vec()?);
        let (points, candidates) = (self.points.to_vec()?, self.candidates.to_vec()?);
        Ok(move |i: usize| fit::fit(&search, &surfaces, &points, &candidates[i]))
    }
}
