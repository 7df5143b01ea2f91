//! `isokern reco`

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use isokern::Device;
use isokern_kernels::tracking::{Detector, Reconstructor, Score, SimulatedEvent, Simulation};

use super::simulate::Sample;
use crate::output::{self, Output, Sink};
use crate::paths;
use crate::progress::Progress;
use crate::tracking::pipeline::{self, Finished, Wanted};
use crate::tracking::report::Report;
use crate::tracking::share::Share;
use crate::tracking::summary::{Counts, Summary};
use crate::tracking::truth::Lacking;
use crate::tracking::{Event, detector, hits, results, truth};

/// Reconstruct tracks and vertices from hits
///
/// Prints a summary, with the quality as far as the truth is known. Under mpirun, each rank takes its
/// share of the events and writes files of its own, such as tracks.rank0.csv.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  isokern reco --report report.html
  isokern reco hits.csv -o tracks.csv --truth particles.csv")]
pub struct Arguments {
    /// A table with the columns event,layer,x,y,z, and perhaps particle; - for standard input
    /// [default: simulate a sample]
    #[arg(conflicts_with = "Sample")]
    file: Option<PathBuf>,
    /// A TOML file that describes the detector [default: seven layers in 0.5 T]
    #[arg(long, value_name = "FILE")]
    detector: Option<PathBuf>,
    /// A device that `isokern devices` lists [default: ISOKERN_DEVICE, else the best GPU, else cpu]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// Write the tracks to this file; - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the vertices to this file
    #[arg(long, value_name = "FILE")]
    vertices: Option<PathBuf>,
    /// Read the particles from this file, for the pulls
    #[arg(long, value_name = "FILE", requires = "file")]
    truth: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Write an HTML report with an event display, the quality and the time of each step
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The decimal mark is a comma: read 1,234 as a fraction, and refuse 1.234
    #[arg(long)]
    decimal_comma: bool,
    #[command(flatten, next_help_heading = "Without a file")]
    sample: Sample,
}

type Events = Box<dyn Iterator<Item = Result<Event>> + Send>;

pub fn run(arguments: &Arguments) -> Result<()> {
    let (share, standard) = (Share::from_env()?, paths::standard());
    let own = |path: &Option<PathBuf>| path.as_deref().map(|path| share.own_file(path)).transpose();
    let outputs = [own(&arguments.output)?, own(&arguments.vertices)?, own(&arguments.report)?];
    let outputs @ [tracks, vertices, report] = outputs.each_ref().map(Option::as_deref);
    let uses_standard = outputs.into_iter().flatten().any(paths::is_standard_output);
    let prints_summary = arguments.json || !uses_standard;
    let inputs = [&arguments.file, &arguments.truth, &arguments.detector].map(Option::as_deref);
    paths::ensure_distinct(&inputs, &[prints_summary.then_some(standard), tracks, vertices, report])?;
    ensure!(
        share.ranks == 1 || arguments.file.as_deref() != Some(standard),
        "the ranks cannot share standard input; name a file"
    );

    let detector = detector::read(arguments.detector.as_deref())?;
    let events = events(arguments, &detector)?.enumerate();
    let events = events.filter(|(place, event)| event.is_err() || share.has(*place)).map(|(_, event)| event);

    let device = arguments.device.as_deref().map_or_else(Device::from_env, Device::open)?;
    let reconstructor = Reconstructor::new(&device, &detector)?;
    let mut tracks = tracks.map(|path| Output::table(path, results::TRACKS_HEADER)).transpose()?;
    let mut vertices = vertices.map(|path| Output::table(path, results::VERTICES_HEADER)).transpose()?;
    let report_file = report.map(|path| Output::new(Some(path))).transpose()?;

    // A tiny event gets the kernels compiled, which keeps that out of the steps' times.
    let start = Instant::now();
    reconstructor.reconstruct(&Vec::from_iter(Simulation::new(&detector, 4, 0)?.take(1)))?;
    let start_up = start.elapsed();

    let (mut counts, mut score, mut lacking) = (Counts::default(), Score::default(), Lacking::default());
    let mut report = report_file.map(|file| (file, Report::new(&detector)));
    let progress = Progress::new(share.rank == 0 && !uses_standard);
    let wanted = Wanted {
        tracks: tracks.is_some(),
        vertices: vertices.is_some(),
        lacking_particles: arguments.truth.is_some(),
    };
    let steps = pipeline::run(&reconstructor, events, wanted, |finished| {
        let Finished { event, found, assessment, .. } = &finished;
        for (file, text) in [(&mut tracks, &finished.tracks), (&mut vertices, &finished.vertex)] {
            file.iter_mut().try_for_each(|file| file.write(|out| out.write_all(text)))?;
        }
        score.include(found, assessment);
        lacking.add(&finished.lacking);
        if let Some((_, report)) = &mut report {
            report.add(event, found, &assessment.outcomes);
        }
        counts.add(event, found);
        progress.count_events(counts.events, event.progress);
        let is_wanted =
            prints_summary || report.is_some() || !tracks.iter().chain(&vertices).all(Sink::is_closed);
        Ok(if is_wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    drop(progress);
    let Some(steps) = steps else { return Ok(()) };
    arguments.truth.iter().for_each(|path| lacking.warn(path));
    [tracks, vertices].into_iter().flatten().try_for_each(|file| file.finish())?;

    let elapsed = start.elapsed() - start_up;
    let summary = Summary { device: device.info().clone(), share, counts, score, start_up, elapsed, steps };
    if let Some((file, report)) = report {
        file.write(|out| report.write(&summary, out))?;
    }
    if arguments.json {
        output::print(&format!("{}\n", summary.json()))
    } else if uses_standard {
        output::note(summary.text().trim_end());
        Ok(())
    } else {
        output::print(&summary.text())
    }
}

fn events(arguments: &Arguments, detector: &Detector) -> Result<Events> {
    let Some(file) = &arguments.file else { return simulated(&arguments.sample, detector) };
    let events = hits::Reader::open(file, detector, arguments.decimal_comma)?;
    let Some(path) = &arguments.truth else { return Ok(Box::new(events)) };
    ensure!(events.has_labels(), "--truth needs a column \"particle\" among the hits");
    Ok(Box::new(truth::Reader::open(path, arguments.decimal_comma)?.complete(events)))
}

fn simulated(sample: &Sample, detector: &Detector) -> Result<Events> {
    let (total, mut rows) = (f64::from(sample.events), 0);
    let numbered = (0..).zip(sample.simulate(detector)?);
    Ok(Box::new(numbered.map(move |(id, SimulatedEvent { hits, labels, particles, .. })| {
        let first_row = rows;
        rows += hits.len() as u64;
        Ok(Event { id, first_row, hits, labels, particles, progress: Some((id + 1) as f64 / total) })
    })))
}
