//! Checks a benchmark's implementations, warms them up, and samples them in turns.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::attempt;
use crate::Benchmark;
use crate::implementation::{Step, Work};

/// A run this long gains nothing from a lead-in or from more warming up.
const LONG_RUN_SECONDS: f64 = 0.05;
const MOST_REPEATS: u32 = 1 << 20;

/// How long to measure.
struct Effort {
    sample_seconds: f64,
    /// Replaces `sample_seconds` for all implementations if any is timed by the host, whose final wait must
    /// be a small part of a sample.
    host_sample_seconds: f64,
    warm_up_seconds: f64,
    /// Sampling stops after `budget_seconds`, but makes from `fewest_rounds` to `most_rounds` rounds.
    fewest_rounds: usize,
    most_rounds: usize,
    budget_seconds: f64,
}

const FULL: Effort = Effort {
    sample_seconds: 5e-3,
    host_sample_seconds: 50e-3,
    warm_up_seconds: 0.05,
    fewest_rounds: 5,
    most_rounds: 21,
    budget_seconds: 3.0,
};
const QUICK: Effort = Effort {
    sample_seconds: 1e-3,
    host_sample_seconds: 5e-3,
    warm_up_seconds: 0.0,
    fewest_rounds: 3,
    most_rounds: 5,
    budget_seconds: 0.05,
};

pub(super) enum Outcome {
    Timed(Timing),
    Absent(String),
    Failed(anyhow::Error),
}

pub(super) struct Timing {
    /// In seconds.
    pub median: f64,
    pub spread: f64,
    pub samples: u32,
    pub repeats: u32,
    pub clock: &'static str,
    pub measures: BTreeMap<String, f64>,
}

/// An implementation that has passed its check.
struct Runner<'a, S> {
    work: Work<'a, S>,
    repeats: u32,
    lead_in: bool,
    samples: Vec<f64>,
}

pub(super) fn run<S>(state: &mut S, benchmark: Benchmark<'_, S>, quick: bool) -> Vec<(String, Outcome)> {
    let Benchmark { implementations, mut reset, repeats, .. } = benchmark;
    let mut effort = if quick { QUICK } else { FULL };
    if implementations.iter().flat_map(|it| &it.work).any(|work| work.clock_name() == "host") {
        effort.sample_seconds = effort.host_sample_seconds;
    }
    let (mut names, mut runners) = (Vec::new(), Vec::new());
    for implementation in implementations {
        names.push(implementation.name);
        runners.push(implementation.work.map_err(Outcome::Absent).and_then(|work| {
            attempt(|| Runner::check(work, state, reset.as_mut())?.warm_up(state, repeats, &effort))
                .map_err(Outcome::Failed)
        }));
    }

    // Taking turns, in a rotating order, lets a drift in clock speed or temperature hit all alike.
    let (start, count) = (Instant::now(), runners.len());
    for round in 0..effort.most_rounds {
        if round >= effort.fewest_rounds && start.elapsed().as_secs_f64() > effort.budget_seconds {
            break;
        }
        for turn in 0..count {
            let slot = &mut runners[(round + turn) % count];
            if let Ok(runner) = slot {
                match attempt(|| runner.work.sample(state, runner.repeats, runner.lead_in)) {
                    Ok(seconds) => runner.samples.push(seconds),
                    Err(error) => *slot = Err(Outcome::Failed(error)),
                }
            }
        }
    }

    let outcomes = runners.into_iter().map(|runner| match runner {
        Ok(runner) => attempt(|| runner.sum_up(state)).map_or_else(Outcome::Failed, Outcome::Timed),
        Err(outcome) => outcome,
    });
    names.into_iter().zip(outcomes).collect()
}

impl<'a, S> Runner<'a, S> {
    fn check(mut work: Work<'a, S>, state: &mut S, reset: Option<&mut Step<'_, S>>) -> Result<Self> {
        if let Some(reset) = reset {
            reset(state)?;
        }
        work.sample(state, 1, false)?;
        (work.check)(state).context("its check failed")?;
        Ok(Self { work, repeats: 1, lead_in: false, samples: Vec::new() })
    }

    /// Runs until the kernels are compiled and the clock speeds have risen, and finds how many runs fill a
    /// sample.
    fn warm_up(mut self, state: &mut S, fixed_repeats: Option<u32>, effort: &Effort) -> Result<Self> {
        self.repeats = fixed_repeats.unwrap_or(1);
        let (start, mut settled) = (Instant::now(), 0);
        while settled < 2 || start.elapsed().as_secs_f64() < effort.warm_up_seconds {
            let sample_start = Instant::now();
            let seconds = self.work.sample(state, self.repeats, false)?;
            self.lead_in = seconds < LONG_RUN_SECONDS;
            // Stop adding repeats if a sample is slow by the wall clock: untimed preparation may dwarf the
            // work, or the timer may not advance.
            let is_slow = sample_start.elapsed().as_secs_f64() > 10.0 * effort.sample_seconds;
            let wanted = (effort.sample_seconds / seconds).ceil().min(f64::from(MOST_REPEATS)) as u32;
            if fixed_repeats.is_none() && wanted > self.repeats && !(is_slow && self.repeats > 1) {
                self.repeats = wanted.min(self.repeats * 10);
            } else {
                settled += if self.lead_in { 1 } else { 2 };
            }
        }
        Ok(self)
    }

    fn sum_up(mut self, state: &mut S) -> Result<Timing> {
        let (median, spread) = median_and_spread(&mut self.samples);
        ensure!(median > 0.0, "its clock gave no time for the work");
        let mut measures = BTreeMap::new();
        for (name, read) in &mut self.work.measures {
            let value = read(state)?;
            ensure!(value.is_finite(), "its measure `{name}` is {value}");
            measures.insert(name.clone(), value);
        }
        let (samples, clock) = (self.samples.len() as u32, self.work.clock_name());
        Ok(Timing { median, spread, samples, repeats: self.repeats, clock, measures })
    }
}

/// The spread is half the distance between the quartiles, as a share of the median.
fn median_and_spread(samples: &mut [f64]) -> (f64, f64) {
    samples.sort_by(f64::total_cmp);
    let quartile = |which: f64| {
        let place = (samples.len() - 1) as f64 * which / 4.0;
        let (below, above) = (samples[place.floor() as usize], samples[place.ceil() as usize]);
        below + (above - below) * place.fract()
    };
    (quartile(2.0), (quartile(3.0) - quartile(1.0)) / 2.0 / quartile(2.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        assert_eq!(median_and_spread(&mut [1000.0, 8.0, 10.0, 9.0, 11.0]), (10.0, 0.1));
        assert_eq!(median_and_spread(&mut [4.0, 1.0, 3.0, 2.0]), (2.5, 0.3));
    }
}
