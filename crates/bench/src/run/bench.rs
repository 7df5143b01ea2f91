//! What a group sees while it runs on one device.

use anyhow::{Result, ensure};
use isokern::Device;

use super::sampling::{self, Outcome};
use super::{Options, ensure_distinct};
use crate::{Benchmark, Measurement, OURS, Omission, Report};

/// What a [group](crate::Suite::group) sees while it runs on one device.
#[derive(Debug)]
pub struct Bench<'a> {
    device: &'a Device,
    options: &'a Options,
    names: &'a [String],
    /// The selected names that have been neither measured nor skipped.
    pending: Vec<&'a str>,
    report: &'a mut Report,
}

impl<'a> Bench<'a> {
    pub(super) fn new(
        device: &'a Device,
        options: &'a Options,
        names: &'a [String],
        report: &'a mut Report,
    ) -> Self {
        let pending = names.iter().map(String::as_str).filter(|name| options.selects(name)).collect();
        Self { device, options, names, pending, report }
    }

    /// The device to measure.
    pub fn device(&self) -> Device {
        self.device.clone()
    }

    /// Whether to use small sizes.
    pub fn is_quick(&self) -> bool {
        self.options.quick
    }

    /// Whether the filters select this name, for set-up that only some of a group's benchmarks need.
    pub fn selects(&self, name: &str) -> bool {
        self.options.selects(name)
    }

    /// Checks and times each implementation, if the filters select the benchmark.
    pub fn measure<S>(&mut self, state: &mut S, benchmark: Benchmark<'_, S>) {
        let name = benchmark.name.clone();
        match self.claim(&benchmark) {
            Ok(true) => self.options.announce(self.device, &name),
            Ok(false) => return,
            Err(error) => return self.fail(&name, OURS, &error),
        }
        let Benchmark { bytes, operations, .. } = benchmark;
        let (size, items) = (benchmark.size.clone(), benchmark.items.clone());
        for (implementation, outcome) in sampling::run(state, benchmark, self.options.quick) {
            match outcome {
                Outcome::Absent(reason) => {
                    self.report.absent.push(Omission::new(&name, self.device, &implementation, reason));
                }
                Outcome::Failed(error) => self.fail(&name, &implementation, &error),
                Outcome::Timed(mut timing) => {
                    if let Some((count, plural)) = &items {
                        timing.measures.insert(format!("{plural}_per_second"), *count as f64 / timing.median);
                    }
                    self.report.results.push(Measurement {
                        benchmark: name.clone(),
                        device: self.device.info().id.clone(),
                        implementation,
                        size: size.clone(),
                        median_seconds: timing.median / operations as f64,
                        spread: timing.spread,
                        samples: timing.samples,
                        repeats: timing.repeats,
                        clock: timing.clock.to_owned(),
                        bytes: bytes.map(|bytes| bytes / operations),
                        share_of_peak: None,
                        measures: timing.measures,
                    });
                }
            }
        }
    }

    /// Lists the group's remaining benchmarks as absent on this device, as where it lacks `f64`.
    pub fn skip(&mut self, reason: &str) {
        let skipped =
            self.pending.drain(..).map(|name| Omission::new(name, self.device, OURS, reason.into()));
        self.report.absent.extend(skipped);
    }

    /// Takes the benchmark off the pending list, and tells whether it is selected.
    fn claim<S>(&mut self, benchmark: &Benchmark<'_, S>) -> Result<bool> {
        let name = &benchmark.name;
        ensure!(self.names.contains(name), "its group was not registered with this name");
        if !self.selects(name) {
            return Ok(false);
        }
        ensure!(self.pending.contains(&name.as_str()), "it has already been measured or skipped");
        self.pending.retain(|pending| pending != name);
        ensure_distinct("implementation", benchmark.implementations.iter().map(|it| it.name.as_str()))?;
        Ok(true)
    }

    fn fail(&mut self, name: &str, implementation: &str, error: &anyhow::Error) {
        self.report.failures.push(Omission::new(name, self.device, implementation, format!("{error:#}")));
    }

    pub(super) fn finish(mut self, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        // With nothing pending, attribute the error to the last benchmark, so that it is still reported.
        let last = self.names.iter().rfind(|name| self.options.selects(name));
        if self.pending.is_empty() {
            self.pending.extend(last.map(String::as_str));
        }
        for name in std::mem::take(&mut self.pending) {
            self.fail(name, OURS, &error);
        }
    }
}
