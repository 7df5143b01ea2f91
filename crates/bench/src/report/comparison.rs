//! Finds what became slower between two runs.

use std::fmt;

use anyhow::{Result, ensure};

use super::figures::scaled;
use super::table::{Table, write_list};
use super::{Measurement, Report};
use crate::OURS;

/// Separate runs vary more than the samples within one, so the estimate of the noise has these lower bounds.
const LEAST_DEVICE_NOISE: f64 = 0.05;
const LEAST_HOST_NOISE: f64 = 0.10;
const LEAST_QUICK_NOISE: f64 = 0.25;
/// A change counts as noise up to this many spreads, which is about two standard deviations.
const SPREADS: f64 = 3.0;

/// How the times of [`OURS`] changed between two runs. `Display` gives the table for a terminal.
#[derive(Clone, Debug)]
pub struct Comparison {
    changes: Vec<Change>,
    /// The benchmarks that had a time in the old run, and fail in the new one.
    broken: Vec<String>,
    unmatched: Vec<String>,
    differences: Vec<String>,
}

#[derive(Clone, Debug)]
struct Change {
    old: Measurement,
    new: Measurement,
    noise: f64,
}

impl Report {
    /// Compares this run with a later one.
    ///
    /// # Errors
    /// If they have no benchmark of the same size on the same device.
    pub fn compare(&self, new: &Self) -> Result<Comparison> {
        let (mut changes, mut broken, mut unmatched) = (Vec::new(), Vec::new(), Vec::new());
        let label = |it: &Measurement| format!("{} on {}", it.benchmark, it.device);
        for old in self.results.iter().filter(|result| result.implementation == OURS) {
            let failure = new.failures.iter().find(|it| it.key() == old.key());
            let absence = new.absent.iter().find(|it| it.key() == old.key());
            match (new.find(&old.benchmark, &old.device, OURS), failure, absence) {
                (Some(now), ..) if now.has_size_of(old) => {
                    changes.push(Change::new(old, now, self.quick || new.quick));
                }
                (Some(_), ..) => unmatched.push(format!("{}: its size has changed", label(old))),
                (_, Some(failure), _) => broken.push(failure.describe()),
                (.., Some(absence)) => {
                    unmatched.push(format!("{}: now absent: {}", label(old), absence.reason))
                }
                _ => unmatched.push(format!("{}: only in the old run", label(old))),
            }
        }
        let is_new = |it: &&Measurement| {
            it.implementation == OURS && self.find(&it.benchmark, &it.device, OURS).is_none()
        };
        unmatched.extend(
            new.results.iter().filter(is_new).map(|it| format!("{}: only in the new run", label(it))),
        );

        let outline = |report: &Self| {
            let devices = Vec::from_iter(report.devices.iter().map(|device| device.id.as_str())).join(", ");
            let kind = if report.quick { "quick" } else { "full" };
            format!("a {kind} run with {} results on [{devices}]", report.results.len())
        };
        ensure!(
            !changes.is_empty() || !broken.is_empty(),
            "the runs have no benchmark of the same size on the same device: the old is {}, and the new is {}",
            outline(self),
            outline(new)
        );
        Ok(Comparison { changes, broken, unmatched, differences: differences(self, new) })
    }
}

/// The differences in hardware, drivers and settings, which may also explain a change.
fn differences(old: &Report, new: &Report) -> Vec<String> {
    let kind = |report: &Report| if report.quick { "a quick run" } else { "a full run" }.to_owned();
    let mut pairs = vec![(old.host.machine(), new.host.machine()), (kind(old), kind(new))];
    for device in &old.devices {
        pairs.extend(new.device(&device.id).map(|now| (device.identity(), now.identity())));
    }
    pairs
        .into_iter()
        .filter(|(old, new)| old != new)
        .map(|(old, new)| format!("was {old}\nnow {new}"))
        .collect()
}

impl Change {
    fn new(old: &Measurement, new: &Measurement, is_quick: bool) -> Self {
        let least = match (is_quick, new.clock.as_str()) {
            (true, _) => LEAST_QUICK_NOISE,
            (false, "device") => LEAST_DEVICE_NOISE,
            (false, _) => LEAST_HOST_NOISE,
        };
        Self { old: old.clone(), new: new.clone(), noise: least.max(SPREADS * old.spread.hypot(new.spread)) }
    }

    fn slowdown(&self) -> f64 {
        self.new.median_seconds / self.old.median_seconds
    }

    fn is_regression(&self) -> bool {
        self.slowdown() > 1.0 + self.noise
    }

    fn is_gain(&self) -> bool {
        self.slowdown().recip() > 1.0 + self.noise
    }

    fn row(&self) -> Vec<String> {
        let verdict = [(self.is_regression(), "REGRESSION"), (self.is_gain(), "faster")];
        vec![
            self.old.benchmark.clone(),
            self.old.device.clone(),
            scaled(self.old.median_seconds, "s"),
            scaled(self.new.median_seconds, "s"),
            format!("{:+.1}%", (self.slowdown() - 1.0) * 100.0),
            format!("{:.1}%", self.noise * 100.0),
            verdict.into_iter().find(|(holds, _)| *holds).map_or("", |(_, word)| word).to_owned(),
        ]
    }
}

impl Comparison {
    /// How many benchmarks became slower by more than the noise, or now fail.
    pub fn regressions(&self) -> usize {
        self.broken.len() + self.changes.iter().filter(|change| change.is_regression()).count()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.changes.is_empty() {
            let columns = ["benchmark", "device", ">old", ">new", ">change", ">noise", ""];
            writeln!(f, "{}", Table::new("isokern's times", &columns, self.changes.iter().map(Change::row)))?;
        }
        write_list(f, "Now FAILING", self.broken.clone())?;
        write_list(f, "Not compared", self.unmatched.clone())?;
        write_list(f, "Warning: the hardware, the drivers or the settings differ", self.differences.clone())?;
        let gains = self.changes.iter().filter(|change| change.is_gain()).count();
        let same = self.changes.len() + self.broken.len() - self.regressions() - gains;
        let (regressions, unmatched) = (self.regressions(), self.unmatched.len());
        writeln!(
            f,
            "{regressions} regressed, {gains} faster, {same} within the noise, {unmatched} not compared"
        )
    }
}
