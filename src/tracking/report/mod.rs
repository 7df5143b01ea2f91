//! The HTML report: one file, with no script, that fetches nothing.

mod display;
mod plot;

use std::f64::consts::TAU;
use std::io::{self, Write};

use isokern_kernels::tracking::{Detector, Moments, Outcome, Reconstruction};

use super::Event;
use super::summary::{Summary, describe};
use plot::{Axis, Plot};

const PT_BINS: usize = 12;
const PULL_BINS: usize = 50;
const MAX_PULL: f64 = 5.0;
/// For each parameter: its name, the unit of its resolution, and the factor to that unit.
const PARAMETERS: [(&str, &str, f64); 5] =
    [("pT", "%", 100.0), ("φ", "mrad", 1e3), ("η", "× 0.001", 1e3), ("d0", "µm", 1e4), ("z0", "µm", 1e4)];

#[derive(Clone, Copy, Default)]
struct PtBin {
    findable: u64,
    found: u64,
    residuals: [Moments; 5],
}

/// What the report shows, gathered in memory that does not grow with the events.
pub struct Report {
    detector: Detector,
    /// The first event's number, and its figures.
    display: Option<(i64, String)>,
    by_pt: [PtBin; PT_BINS],
    pulls: [[u64; PULL_BINS]; 5],
}

impl Report {
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            display: None,
            by_pt: Default::default(),
            pulls: [[0; PULL_BINS]; 5],
        }
    }

    pub fn add(&mut self, event: &Event, found: &Reconstruction, outcomes: &[Outcome]) {
        self.display.get_or_insert_with(|| (event.id, display::figures(&self.detector, &event.hits, found)));
        let (least, most) = self.pt_range();
        for outcome in outcomes {
            let pt = f64::from(outcome.particle.perigee.pt);
            let bin = (PT_BINS as f64 * (pt / least).ln() / (most / least).ln()) as usize;
            let bin = &mut self.by_pt[bin.min(PT_BINS - 1)];
            bin.findable += u64::from(outcome.is_findable);
            let (Some(mut residuals), Some(pulls)) = (outcome.residuals, outcome.pulls) else { continue };
            bin.found += u64::from(outcome.is_findable);
            residuals[0] /= pt;
            bin.residuals.iter_mut().zip(residuals).for_each(|(moments, residual)| moments.add(residual));
            for (counts, pull) in self.pulls.iter_mut().zip(pulls) {
                counts[((PULL_BINS as f64 * (0.5 + 0.5 * pull / MAX_PULL)) as usize).min(PULL_BINS - 1)] += 1;
            }
        }
    }

    pub fn write(&self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, r#"<!DOCTYPE html><html lang="en"><meta charset="utf-8">"#)?;
        writeln!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(out, "<title>Track reconstruction</title><style>\n{}</style>", include_str!("style.css"))?;
        writeln!(out, "<h1>Track reconstruction</h1><p>{}</p><dl>", escape(&summary.headline()))?;
        for [name, value] in summary.rates() {
            writeln!(out, "<div><dt>{name}</dt><dd>{value}</dd></div>")?;
        }
        writeln!(out, "</dl>")?;
        if let Some((id, figures)) = &self.display {
            writeln!(
                out,
                "<h2>Event {id}</h2><p>Positive tracks are orange, negative ones blue, and the soft ones"
            )?;
            writeln!(
                out,
                r#"faint. Hits that no track has are pink.</p><section id="event">{figures}</section>"#
            )?;
        }
        if self.by_pt.iter().any(|bin| bin.findable > 0) {
            writeln!(
                out,
                "<h2>Efficiency and resolution</h2><p>The end bins include any pT beyond them.</p>"
            )?;
            writeln!(out, "<section>{}", self.efficiency())?;
            (0..PARAMETERS.len()).try_for_each(|which| writeln!(out, "{}", self.resolution(which)))?;
            writeln!(
                out,
                "</section><h2>Pulls</h2><p>Fitted less true, over the fit's error, beside a unit Gaussian."
            )?;
            if let Some(vertex) = describe(summary.score.vertex_pull()) {
                writeln!(out, "The pull of the vertex has {vertex}.")?;
            }
            writeln!(out, "</p><section>")?;
            for (which, moments) in summary.score.pulls().into_iter().enumerate() {
                writeln!(out, "{}", self.pull(which, moments))?;
            }
            writeln!(out, "</section>")?;
        } else {
            writeln!(
                out,
                "<h2>Efficiency, resolution and pulls</h2><p>These plots need <code>--truth</code>.</p>"
            )?;
        }
        write_times(summary, out)
    }

    fn pt_range(&self) -> (f64, f64) {
        let range = self.detector.acceptance;
        (range.min_pt, range.max_pt.max(3.0 * range.min_pt))
    }

    /// Each bin, with its centre.
    fn bins(&self) -> impl Iterator<Item = (f64, &PtBin)> {
        let (least, most) = self.pt_range();
        (0..PT_BINS)
            .map(move |i| least * (most / least).powf((i as f64 + 0.5) / PT_BINS as f64))
            .zip(&self.by_pt)
    }

    /// Plots values and their errors.
    fn against_pt(&self, points: &[(f64, f64, f64)], axis: Axis) -> Plot {
        let (least, most) = self.pt_range();
        let mut plot = Plot::new(Axis::Logarithmic(least, most), axis, "true pT (GeV)");
        points.iter().for_each(|&(pt, value, error)| plot.point(pt, value, error));
        plot
    }

    fn efficiency(&self) -> String {
        let point = |(pt, bin): (f64, &PtBin)| {
            let (count, share) = (bin.findable as f64, bin.found as f64 / bin.findable as f64);
            (pt, 100.0 * share, 100.0 * (share * (1.0 - share) / count).sqrt())
        };
        let points: Vec<_> = self.bins().filter(|(_, bin)| bin.findable > 0).map(point).collect();
        let lowest = points.iter().map(|&(_, value, error)| value - error).fold(90.0, f64::min);
        self.against_pt(&points, Axis::Linear(lowest, 101.0)).figure("Efficiency", "%")
    }

    fn resolution(&self, which: usize) -> String {
        let (name, unit, factor) = PARAMETERS[which];
        let point = |(pt, bin): (f64, &PtBin)| {
            let width = factor * bin.residuals[which].width()?;
            Some((pt, width, width / (2.0 * bin.residuals[which].count() as f64).sqrt()))
        };
        let points: Vec<_> = self.bins().filter_map(point).collect();
        let axis = Axis::up_to(points.iter().map(|&(_, width, error)| width + error));
        self.against_pt(&points, axis).figure(&format!("Resolution of {name}"), unit)
    }

    fn pull(&self, which: usize, moments: Moments) -> String {
        let width = 2.0 * MAX_PULL / PULL_BINS as f64;
        let densities = self.pulls[which].map(|count| count as f64 / (moments.count().max(1) as f64 * width));
        let height = Axis::up_to(densities.into_iter().chain([0.4]));
        let mut plot = Plot::new(Axis::Linear(-MAX_PULL, MAX_PULL), height, "pull");
        let edge = |bin: usize| bin as f64 * width - MAX_PULL;
        densities
            .into_iter()
            .enumerate()
            .for_each(|(bin, density)| plot.bar(edge(bin), edge(bin + 1), density));
        plot.curve((0..=PULL_BINS).map(edge).map(|x| (x, (-0.5 * x * x).exp() / TAU.sqrt())));
        plot.figure(PARAMETERS[which].0, &describe(moments).unwrap_or_default())
    }
}

fn write_times(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<h2>Time of each step</h2><p>For one event. Streams overlap, so a step may include")?;
    writeln!(out, "time that the device gave to another batch.</p><table>")?;
    let longest = summary.steps.iter().map(|(_, time)| time.as_secs_f64()).fold(1e-9, f64::max);
    for (name, time) in summary.steps.iter() {
        let (name, share) = (name.replace('_', " "), 100.0 * time.as_secs_f64() / longest);
        let micros = 1e6 * time.as_secs_f64() / summary.counts.events.max(1) as f64;
        write!(out, r#"<tr><th>{name}</th><td class="time">{micros:.1} µs</td>"#)?;
        writeln!(out, r#"<td><div style="width: {share:.1}%"></div></td></tr>"#)?;
    }
    writeln!(out, "</table></html>")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
