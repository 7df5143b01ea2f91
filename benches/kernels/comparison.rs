//! A table of our times beside a rival's, each with its target.

use anyhow::Result;

use crate::timing::{self, Sampler, Timing};
use crate::{Options, columns};

/// What our figure should be, as a multiple of the rival's.
#[derive(Clone, Copy)]
pub enum Target {
    TimeAtMost(f64),
    RateAtLeast { ratio: f64, bytes: usize },
}

/// A rival that is absent leaves its columns empty.
pub type Rival<'a> = Option<Sampler<'a>>;

pub struct Comparison<'a> {
    options: &'a Options,
    header: [&'a str; 5],
    rounds: usize,
    rows: Vec<[String; 5]>,
}

impl<'a> Comparison<'a> {
    pub fn new(options: &'a Options, ours: &'a str, rival: &'a str, rounds: usize) -> Self {
        let rounds = if options.quick { 1 } else { rounds };
        Self { options, header: ["", ours, rival, "ratio", "target"], rounds, rows: Vec::new() }
    }

    /// Measures a row, if its name is selected.
    pub fn add<'b>(
        &mut self,
        name: &str,
        target: Target,
        ours: impl FnMut() -> Result<f64> + 'b,
        rival: Rival<'b>,
    ) -> Result<()> {
        if !self.options.selects(name) {
            return Ok(());
        }
        let mut samplers = Vec::from_iter([Box::new(ours) as Sampler].into_iter().chain(rival));
        let timings = timing::interleave(self.rounds, &mut samplers)?;
        let cell = |timing: &Timing| match target {
            Target::TimeAtMost(_) => duration(*timing),
            Target::RateAtLeast { bytes, .. } => {
                format!(
                    "{:.2} GB/s ± {:.1}%",
                    bytes as f64 / timing.median_seconds / 1e9,
                    timing.spread * 100.0
                )
            }
        };
        let slowdown = timings.get(1).map(|rival| timings[0].median_seconds / rival.median_seconds);
        let (ratio, goal) = match target {
            Target::TimeAtMost(most) => (slowdown, format!("≤ {most}")),
            Target::RateAtLeast { ratio, .. } => (slowdown.map(f64::recip), format!("≥ {ratio}")),
        };
        self.rows.push([
            name.to_owned(),
            cell(&timings[0]),
            timings.get(1).map_or("-".to_owned(), cell),
            ratio.map_or("-".to_owned(), |ratio| format!("{ratio:.3}")),
            goal,
        ]);
        Ok(())
    }

    pub fn print(&self) {
        if !self.rows.is_empty() {
            println!("{}", columns::align(self.header, &self.rows));
        }
    }
}

pub fn size(bytes: usize) -> String {
    if bytes < 1 << 20 { format!("{}KiB", bytes >> 10) } else { format!("{}MiB", bytes >> 20) }
}

/// A time in the unit that suits it, and its spread.
pub fn duration(timing: Timing) -> String {
    let (value, unit) = match timing.median_seconds {
        seconds if seconds < 1e-7 => (seconds * 1e9, "ns"),
        seconds if seconds < 1e-3 => (seconds * 1e6, "µs"),
        seconds => (seconds * 1e3, "ms"),
    };
    format!("{value:.3} {unit} ± {:.1}%", timing.spread * 100.0)
}
