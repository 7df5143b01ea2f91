//! Runs the steps one at a time and keeps their results, so that a benchmark can time each, or substitute its
//! own.

use isokern::Result;
use isokern::prelude::*;

use super::binning::{Entry, TileBuffers};
use super::{DevicePoints, Label, Parameters, assignment, density, invalid, nearest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[doc(hidden)]
pub enum Step {
    Binning,
    Density,
    Following,
    Assignment,
}

impl Step {
    pub const ALL: [Self; 4] = [Self::Binning, Self::Density, Self::Following, Self::Assignment];
}

#[doc(hidden)]
pub struct Stepper {
    points: DevicePoints,
    parameters: Parameters,
    tiles: TileBuffers,
    measured: Buffer<Entry>,
    leaders: Buffer<u32>,
    labels: Buffer<Label>,
}

/// The unsorted entries, the sorted ones, the buckets' starts, the entries with densities, the leaders and the labels.
type Buffers<'a> = (
    &'a mut Buffer<Entry>,
    &'a mut Buffer<Entry>,
    &'a mut Buffer<u32>,
    &'a mut Buffer<Entry>,
    &'a mut Buffer<u32>,
    &'a mut Buffer<Label>,
);

impl Stepper {
    /// Fails if `dm` exceeds `2 * dc`, where the search for leaders takes several rounds.
    pub fn new(queue: &impl Queue, points: DevicePoints, parameters: Parameters) -> Result<Self> {
        if parameters.near() < parameters.dm {
            return Err(invalid("the steps are only run singly for a dm of at most twice dc".into()));
        }
        let (stream, count) = (queue.stream(), points.entries.len());
        let tiles = TileBuffers::sort(stream, &points.entries, parameters.dc, points.axes)?;
        let (measured, leaders, labels) = (stream.zeros(count)?, stream.zeros(count)?, stream.zeros(count)?);
        Ok(Self { points, parameters, tiles, measured, leaders, labels })
    }

    /// `dc`, `rhoc` and `dm`.
    pub fn rule(&self) -> [f32; 3] {
        let Parameters { dc, rhoc, dm } = self.parameters;
        [dc, rhoc, dm]
    }

    /// Queues a step on the results of those before it. Its own result goes into new buffers.
    pub fn run(&mut self, queue: &impl Queue, step: Step) -> Result<()> {
        let (stream, [dc, rhoc, dm]) = (queue.stream(), self.rule());
        let Self { points, tiles, measured, leaders, labels, .. } = self;
        match step {
            Step::Binning => *tiles = TileBuffers::sort(stream, &points.entries, dc, points.axes)?,
            Step::Density => *measured = density::measure(stream, tiles)?,
            Step::Following => *leaders = nearest::find_leaders(stream, tiles, measured, dm)?,
            Step::Assignment => *labels = assignment::label(stream, measured, leaders, rhoc)?,
        }
        Ok(())
    }

    /// Queues [`DevicePoints::cluster`], which keeps only the labels.
    pub fn run_whole(&mut self, queue: &impl Queue) -> Result<()> {
        self.labels = self.points.cluster(queue, &self.parameters)?;
        Ok(())
    }

    /// Puts zeros in place of the results of this step and the later ones.
    pub fn erase_from(&mut self, queue: &impl Queue, first: Step) -> Result<()> {
        let (stream, count) = (queue.stream(), self.labels.len());
        for step in Step::ALL.into_iter().filter(|&step| step >= first) {
            match step {
                Step::Binning => {
                    self.tiles.entries = stream.zeros(count)?;
                    stream.fill(&mut self.tiles.starts, 0)?;
                }
                Step::Density => self.measured = stream.zeros(count)?,
                Step::Following => self.leaders = stream.zeros(count)?,
                Step::Assignment => self.labels = stream.zeros(count)?,
            }
        }
        Ok(())
    }

    pub fn buffers(&mut self) -> Buffers<'_> {
        let Self { points, tiles, measured, leaders, labels, .. } = self;
        (&mut points.entries, &mut tiles.entries, &mut tiles.starts, measured, leaders, labels)
    }
}
