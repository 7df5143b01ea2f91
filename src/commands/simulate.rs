//! `isokern simulate`

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use isokern_kernels::tracking::{Detector, SimulatedEvent, Simulation};

use crate::output::{self, Output, Sink};
use crate::progress::Progress;
use crate::tracking::{detector, hits, truth};
use crate::{parallel, paths};

/// Simulate the hits that pions leave in a cylindrical detector
///
/// Writes CSV with the columns event,layer,x,y,z,particle, in cm. The particle of a noise hit is -1.
#[derive(clap::Args)]
#[command(after_help = "Example:
  isokern simulate --events 100 -o hits.csv --truth particles.csv")]
pub struct Arguments {
    #[command(flatten)]
    sample: Sample,
    /// A TOML file that describes the detector [default: seven layers in 0.5 T]
    #[arg(long, value_name = "FILE")]
    detector: Option<PathBuf>,
    /// Write the hits to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the particles to this file
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sample {
    /// The number of events to simulate
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub events: u32,
    /// The number of particles in each, up to 100,000
    #[arg(long, value_name = "M", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(..=100_000))]
    particles: u32,
    /// The same seed gives the same events
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
}

impl Sample {
    pub fn simulate(&self, detector: &Detector) -> Result<std::iter::Take<Simulation>> {
        Ok(Simulation::new(detector, self.particles as usize, self.seed)?.take(self.events as usize))
    }
}

/// The rows of one event in each file.
struct Text {
    hits: Vec<u8>,
    truth: Vec<u8>,
    hit_count: usize,
}

impl Text {
    fn of(id: u64, event: &SimulatedEvent, has_truth: bool) -> io::Result<Self> {
        let mut text = Self { hits: Vec::new(), truth: Vec::new(), hit_count: event.hits.len() };
        hits::write(id, event, &mut text.hits)?;
        if has_truth {
            truth::write(id, &event.particles, &mut text.truth)?;
        }
        Ok(text)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { sample, .. } = arguments;
    let hits_path = arguments.output.as_deref().unwrap_or(paths::standard());
    paths::ensure_distinct(&[arguments.detector.as_deref()], &[Some(hits_path), arguments.truth.as_deref()])?;
    let events = sample.simulate(&detector::read(arguments.detector.as_deref())?)?;
    let mut hits_file = Output::table(hits_path, hits::HEADER)?;
    let mut truth_file =
        arguments.truth.as_deref().map(|path| Output::table(path, truth::HEADER)).transpose()?;

    let uses_standard =
        arguments.truth.as_deref().into_iter().chain([hits_path]).any(paths::is_standard_output);
    let (progress, has_truth, mut hit_count) = (Progress::new(!uses_standard), truth_file.is_some(), 0);
    let texts = parallel::map((0..).zip(events), move |(id, event)| Text::of(id, &event, has_truth))?;
    for (done, text) in (1..).zip(texts) {
        let text = text?;
        hits_file.write(|out| out.write_all(&text.hits))?;
        if let Some(file) = &mut truth_file {
            file.write(|out| out.write_all(&text.truth))?;
        }
        if hits_file.is_closed() && truth_file.iter().all(Sink::is_closed) {
            return Ok(());
        }
        hit_count += text.hit_count;
        progress.count_events(done, Some(done as f64 / f64::from(sample.events)));
    }
    drop(progress);
    [Some(hits_file), truth_file].into_iter().flatten().try_for_each(|file| file.finish())?;
    output::note(&format!("{} events, {hit_count} hits", sample.events));
    Ok(())
}
