//! The time that each step takes.

use std::time::Duration;

use isokern::{Event, Result, Stream};

#[derive(Clone, Copy)]
pub(super) enum Step {
    Upload,
    Binning,
    Doublets,
    Triplets,
    Automaton,
    Fit,
    SharedHits,
    Vertex,
    Download,
}

const NAMES: [&str; 9] =
    ["upload", "binning", "doublets", "triplets", "automaton", "fit", "shared_hits", "vertex", "download"];

/// The time of each step, summed over batches. Streams overlap, so the total can exceed the time that passed.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepTimes([Duration; NAMES.len()]);

impl StepTimes {
    /// Each step's name and time, in the order of the chain.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        NAMES.into_iter().zip(self.0)
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(total, time)| *total += time);
    }
}

/// Marks the end of each step in a stream, without waiting for it.
pub(super) struct Stopwatch<'a> {
    stream: &'a Stream,
    start: Event,
    laps: Vec<(Step, Event)>,
}

impl<'a> Stopwatch<'a> {
    pub fn start(stream: &'a Stream) -> Result<Self> {
        Ok(Self { stream, start: stream.record()?, laps: Vec::new() })
    }

    pub fn lap(&mut self, step: Step) -> Result<()> {
        self.laps.push((step, self.stream.record()?));
        Ok(())
    }

    pub fn add_to(self, times: &mut StepTimes) -> Result<()> {
        let mut start = self.start;
        for (step, end) in self.laps {
            times.0[step as usize] += end.elapsed_since(&start)?;
            start = end;
        }
        Ok(())
    }
}
