//! The results of a run, as data. The modules below show, store and compare them.

mod chart;
mod comparison;
mod figures;
mod json;
mod page;
mod table;

use std::collections::BTreeMap;

use isokern::Device;
use serde::{Deserialize, Serialize};

pub use comparison::Comparison;

/// The results of a run. `Display` gives the table for a terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Of the JSON format.
    #[serde(deserialize_with = "json::known_version")]
    version: u32,
    /// Whether the sizes and the samples were those of a [quick](crate::Options::quick) run.
    pub quick: bool,
    /// The machine, and the build that ran on it.
    pub host: Host,
    /// The devices, in the order in which they ran.
    pub devices: Vec<DeviceRecord>,
    /// One for each implementation of each benchmark on each device.
    pub results: Vec<Measurement>,
    /// What could not run here.
    pub absent: Vec<Omission>,
    /// What gave an error or a wrong result, and so has no time.
    pub failures: Vec<Omission>,
}

/// The machine, and the build that ran on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Host {
    /// The name of the processor.
    pub processor: String,
    /// The threads that the process may run at once.
    pub threads: u32,
    /// The operating system and the architecture.
    pub system: String,
    /// The version of isokern.
    pub isokern: String,
    /// Whether it was built with debug assertions, which makes the host's code slow.
    pub debug_build: bool,
}

/// A device that was measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceRecord {
    /// The name that opens it, such as `cuda:0`.
    pub id: String,
    /// Its maker's name for it.
    pub name: String,
    /// Such as `sm_90`.
    pub architecture: String,
    /// The software beneath it, with versions.
    pub driver: String,
    /// The math mode of kernels that name none.
    pub math: String,
    /// Measured only if a benchmark gave its [bytes](crate::Benchmark::bytes).
    pub peak: Option<Peak>,
}

/// The bandwidth of a device's memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Peak {
    /// The best of the passes.
    pub bytes_per_second: f64,
    /// The size of each array that they pass over.
    pub array_bytes: u64,
    /// The bytes a second of each pass, such as `triad`.
    pub passes: BTreeMap<String, f64>,
}

/// The time of one implementation of one benchmark on one device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// A path, such as `stream/f32/triad`.
    pub benchmark: String,
    /// The [id](DeviceRecord::id) of the device.
    pub device: String,
    /// [`OURS`](crate::OURS), or a rival.
    pub implementation: String,
    /// The benchmark's description of its input.
    pub size: Option<String>,
    /// Of one run, or of one [operation](crate::Benchmark::operations).
    pub median_seconds: f64,
    /// Half the distance between the quartiles, as a share of the median.
    pub spread: f64,
    /// How many samples the median is of.
    pub samples: u32,
    /// The runs in each sample.
    pub repeats: u32,
    /// `device`, `host`, or the implementation's `own`.
    pub clock: String,
    /// The device memory that is read and written in that time.
    pub bytes: Option<u64>,
    /// Its bandwidth divided by the device's [peak](Peak). It can exceed 1 for work that fits in a cache.
    pub share_of_peak: Option<f64>,
    /// Other figures, such as `events_per_second`.
    pub measures: BTreeMap<String, f64>,
}

/// An implementation that has no time, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Omission {
    /// As in [`Measurement`].
    pub benchmark: String,
    /// As in [`Measurement`].
    pub device: String,
    /// As in [`Measurement`].
    pub implementation: String,
    /// What is missing or went wrong.
    pub reason: String,
}

impl Report {
    pub(crate) fn new(quick: bool) -> Self {
        let host = Host {
            processor: Device::open("cpu").map(|cpu| cpu.info().name.clone()).unwrap_or_default(),
            threads: std::thread::available_parallelism().map_or(1, |threads| threads.get() as u32),
            system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            isokern: env!("CARGO_PKG_VERSION").to_owned(),
            debug_build: cfg!(debug_assertions),
        };
        let (devices, results, absent, failures) = Default::default();
        Self { version: json::VERSION, quick, host, devices, results, absent, failures }
    }
}

impl DeviceRecord {
    pub(crate) fn new(device: &Device) -> Self {
        let info = device.info();
        Self {
            id: info.id.clone(),
            name: info.name.clone(),
            architecture: info.architecture.clone(),
            driver: info.driver.clone(),
            math: format!("{:?}", device.math()).to_lowercase(),
            peak: None,
        }
    }
}

impl Measurement {
    pub(crate) fn bytes_per_second(&self) -> Option<f64> {
        self.bytes.map(|bytes| bytes as f64 / self.median_seconds)
    }
}

impl Omission {
    pub(crate) fn new(benchmark: &str, device: &Device, implementation: &str, reason: String) -> Self {
        let device = device.info().id.clone();
        Self { benchmark: benchmark.to_owned(), device, implementation: implementation.to_owned(), reason }
    }
}
