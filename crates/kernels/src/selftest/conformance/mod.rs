//! Runs kernels whose right answers are known, on the operations that devices get wrong.

mod numbers;
mod pitfalls;

use std::fmt::Debug;

use isokern::{Device, Reason};
use serde::Serialize;

/// How one case went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", content = "reason", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The device gave the right answer.
    Passed,
    /// The device lacks a feature that the case needs.
    Skipped(String),
    /// The device gave a wrong answer, or an error.
    Failed(String),
}

/// One case, and how it went.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// What it checks.
    pub name: &'static str,
    /// How it went.
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl From<isokern::Error> for Verdict {
    fn from(error: isokern::Error) -> Self {
        let verdict = if error.reason() == Reason::MissingFeature { Self::Skipped } else { Self::Failed };
        verdict(error.message().into())
    }
}

type Outcome = Result<(), Verdict>;
type Cases = &'static [(&'static str, fn(&Device) -> Outcome)];

fn expect<T: PartialEq<U> + Debug, U: Debug>(found: T, right: U) -> Outcome {
    if found == right { Ok(()) } else { Err(Verdict::Failed(format!("got {found:?}, not {right:?}"))) }
}

/// Lists functions with their names.
macro_rules! cases {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}
use cases;

/// Runs every case on `device`. Some overflow on purpose, so open `check` with `check_overflow(false)`.
pub fn run(device: &Device) -> Vec<Case> {
    let cases = [pitfalls::ANSWERS, pitfalls::PROGRAMS, numbers::CASES].into_iter().flatten();
    cases.map(|(name, case)| Case { name, verdict: case(device).err().unwrap_or(Verdict::Passed) }).collect()
}
