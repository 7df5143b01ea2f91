//! Finds out by the clock whether a kernel is faster in native code or in lanes, where both give the same bits.
//!
//! LLVM vectorises a short kernel across its threads, and native code is also ahead where threads branch apart. The
//! lanes win on long kernels and on those with loops. No rule on the IR tells these apart as well as trying both.

use std::time::Duration;

/// A kernel that has run for less is not worth compiling a second time, unless a launch has very many threads.
const WORTH_A_TRIAL: Duration = Duration::from_millis(10);
const VERY_MANY_THREADS: u64 = 1 << 20;
/// The ways take turns, and the best time of each counts.
const SAMPLES: usize = 4;
const SAMPLES_IN_A_LAUNCH: u64 = 16;
/// Native code needs no set-up at each launch, so it keeps a near tie.
const LEAST_GAIN: f64 = 1.1;

#[derive(Default)]
pub(super) struct Trial {
    spent: Duration,
    /// The seconds for a thread, in native code and in lanes by turns.
    samples: Vec<f64>,
}

/// What to do with the next blocks of a launch.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Run them all in native code, and tell [`Trial::note`] the time.
    Wait,
    /// Run so many, and tell it theirs.
    Sample {
        in_lanes: bool,
        blocks: u64,
    },
    Decided {
        in_lanes: bool,
    },
}

impl Trial {
    /// `blocks` and `threads` are those of the whole launch, and `fewest` blocks keep all cores busy.
    pub fn next(&self, blocks: u64, threads: u64, fewest: u64) -> Step {
        let best = |first| self.samples.iter().copied().skip(first).step_by(2).fold(f64::INFINITY, f64::min);
        if self.samples.len() >= SAMPLES {
            Step::Decided { in_lanes: best(1) * LEAST_GAIN < best(0) }
        } else if self.spent < WORTH_A_TRIAL && threads < VERY_MANY_THREADS {
            Step::Wait
        } else {
            Step::Sample {
                in_lanes: self.samples.len() % 2 == 1,
                blocks: (blocks / SAMPLES_IN_A_LAUNCH).max(fewest).min(blocks),
            }
        }
    }

    /// Another host thread may have taken the same step meanwhile.
    pub fn note(&mut self, step: Step, time: Duration, threads: u64) {
        self.spent += time;
        if matches!(step, Step::Sample { in_lanes, .. } if in_lanes == (self.samples.len() % 2 == 1)) {
            self.samples.push(time.as_secs_f64() / threads as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_has_run_for_long_gets_the_faster_way() {
        for (time_in_lanes, prefers_lanes) in [(1, true), (4, false), (9, false)] {
            let (mut trial, mut steps) = (Trial::default(), 0);
            let in_lanes = loop {
                let (step, in_lanes) = match trial.next(64, 4096, 4) {
                    Step::Decided { in_lanes } => break in_lanes,
                    step => (step, matches!(step, Step::Sample { in_lanes: true, .. })),
                };
                trial.note(step, Duration::from_millis(if in_lanes { time_in_lanes } else { 4 }), 256);
                steps += 1;
            };
            assert_eq!((in_lanes, steps), (prefers_lanes, 3 + SAMPLES));
        }
    }
}
