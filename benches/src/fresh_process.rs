//! For what a process can measure or set only once: the command runs itself again, as `isokern bench probe`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use isokern::Device;
use isokern_bench::Implementation;

use super::{cpu, host};

pub type Figures = BTreeMap<String, f64>;

/// The part of a benchmark that runs in a fresh process. Each checks its results, and fails if they are wrong.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Probe {
    /// The time of each kernel's first launch.
    FirstLaunch,
    /// The speed of a device, with one worker thread.
    OneThread,
    /// The growth of the process's peak memory during a launch.
    Memory,
}

impl Probe {
    /// The fresh process's part.
    pub fn run(self, device: &Device, elements: usize) -> Result<Figures> {
        match self {
            Self::FirstLaunch => host::first_launch::probe(device),
            Self::OneThread => cpu::check::probe_speed(device, elements),
            Self::Memory => cpu::check::probe_memory(device, elements),
        }
    }
}

/// Runs of one probe. A process is slow to start, so each gives a sample to several benchmarks.
pub struct Processes<'a> {
    probe: Probe,
    device: &'a str,
    elements: usize,
    finished: RefCell<Vec<Figures>>,
}

impl<'a> Processes<'a> {
    pub fn new(probe: Probe, device: &'a str, elements: usize) -> Self {
        Self { probe, device, elements, finished: RefCell::default() }
    }

    /// Takes the seconds under `key` from one process after another. The benchmark must have one repeat.
    pub fn timed<'b>(&'b self, name: &str, key: &'b str) -> Implementation<'b, ()> {
        let mut process = 0;
        let time = move |_: &mut (), _| {
            process += 1;
            Ok(Duration::try_from_secs_f64(self.figure(process - 1, key)?)?)
        };
        Implementation::self_timed(name, time, |_| self.figure(0, key).map(drop))
    }

    pub fn figure(&self, process: usize, key: &str) -> Result<f64> {
        let mut finished = self.finished.borrow_mut();
        while finished.len() <= process {
            finished.push(self.start()?);
        }
        finished[process].get(key).copied().with_context(|| format!("a fresh process gave no `{key}`"))
    }

    fn start(&self) -> Result<Figures> {
        let probe = self.probe.to_possible_value().context("the probe has no name")?;
        let output = Command::new(std::env::current_exe()?)
            .args(["bench", "probe", probe.get_name(), self.device, &self.elements.to_string()])
            .envs((self.probe == Probe::OneThread).then_some(("RAYON_NUM_THREADS", "1")))
            .output()
            .context("cannot start a fresh process")?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "a fresh process ended with {}: {}", output.status, errors.trim());
        serde_json::from_slice(&output.stdout).context("a fresh process printed no figures")
    }
}
