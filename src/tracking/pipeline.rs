//! Keeps every core busy round the reconstruction.
//!
//! ```text
//! cut blocks ─▶ parse ─▶ gather events ─▶ reconstruct ─▶ score and format ─▶ add up and write
//!  1 thread   all cores    1 thread       the device        all cores           1 thread
//! ```
//!
//! Each queue between two stages is bounded and keeps its order, so the output is that of a single thread.

use std::ops::ControlFlow;
use std::{io, panic, thread};

use anyhow::{Context, Result, anyhow};
use isokern_kernels::tracking::{Assessment, Reconstruction, Reconstructor, StepTimes};

use super::truth::Lacking;
use super::{Event, results};
use crate::parallel;

/// What is worked out for each event, besides its score.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub tracks: bool,
    pub vertices: bool,
    pub lacking_particles: bool,
}

/// An event with all that can be worked out from it alone.
pub struct Finished {
    pub event: Event,
    pub found: Reconstruction,
    pub assessment: Assessment,
    pub lacking: Lacking,
    /// Its rows of the tracks file.
    pub tracks: Vec<u8>,
    /// Its row of the vertices file.
    pub vertex: Vec<u8>,
}

impl Finished {
    fn new(event: Event, found: Reconstruction, wanted: Wanted) -> io::Result<Self> {
        let (mut tracks, mut vertex) = (Vec::new(), Vec::new());
        if wanted.tracks {
            results::write_tracks(&event, &found, &mut tracks)?;
        }
        if wanted.vertices {
            results::write_vertex(&event, &found, &mut vertex)?;
        }
        let assessment = Assessment::new(&found, &event.labels, &event.particles);
        let lacking = if wanted.lacking_particles { Lacking::in_event(&event) } else { Lacking::default() };
        Ok(Self { event, found, assessment, lacking, tracks, vertex })
    }
}

/// Passes each event to `receive`, in order and on this thread. Returns `None` if that breaks off.
pub fn run(
    reconstructor: &Reconstructor,
    events: impl Iterator<Item = Result<Event>> + Send,
    wanted: Wanted,
    mut receive: impl FnMut(Finished) -> Result<ControlFlow<()>>,
) -> Result<Option<StepTimes>> {
    let (jobs, finished) = parallel::queue();
    let reconstruct = move || {
        reconstructor.run(events, |event, found| {
            let found = found.with_context(|| format!("event {}", event.id))?;
            jobs.start(move || Finished::new(event, found, wanted))
                .map_err(|_| anyhow!("no more events are wanted"))
        })
    };
    thread::scope(|scope| {
        let reconstruction = thread::Builder::new().spawn_scoped(scope, reconstruct)?;
        // Leaving this loop early drops the queue, which stops the reconstruction.
        for event in finished {
            if receive(event?)?.is_break() {
                return Ok(None);
            }
        }
        reconstruction.join().unwrap_or_else(|payload| panic::resume_unwind(payload)).map(Some)
    })
}
