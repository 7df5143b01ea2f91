//! Runs a suite's groups on each device.

mod bench;
mod peak;
mod sampling;

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use isokern::Device;

use crate::{DeviceRecord, Report};
pub use bench::Bench;

/// Settings for [`Suite::run`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    filters: Vec<String>,
    quick: bool,
    progress: Option<Progress>,
}

#[derive(Clone)]
struct Progress(Arc<dyn Fn(&str) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

impl Options {
    /// Runs only the benchmarks whose names contain `text`, or the text of another filter.
    pub fn filter(mut self, text: impl Into<String>) -> Self {
        self.filters.push(text.into());
        self
    }

    /// Takes few and short samples, and asks the groups for small sizes: a test rather than a measurement.
    pub fn quick(self, quick: bool) -> Self {
        Self { quick, ..self }
    }

    /// Calls `show` with a line of text as each benchmark starts.
    pub fn progress(self, show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Progress(Arc::new(show))), ..self }
    }

    fn selects(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|text| name.contains(text))
    }

    fn announce(&self, device: &Device, what: &str) {
        if let Some(Progress(show)) = &self.progress {
            show(&format!("{device}: {what}"));
        }
    }
}

/// Benchmarks, in groups that share their set-up.
#[derive(Default)]
pub struct Suite<'a> {
    groups: Vec<Group<'a>>,
}

type Body<'a> = Box<dyn Fn(&mut Bench<'_>) -> Result<()> + 'a>;

struct Group<'a> {
    names: Vec<String>,
    body: Body<'a>,
}

impl<'a> Suite<'a> {
    /// An empty suite.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds benchmarks whose `names` are paths, such as `stream/f32/triad`.
    ///
    /// `body` is called once for each device, unless the filters select none of the names. It sets up, and
    /// calls [`Bench::measure`] for each name. If it fails, so do the benchmarks that it has not reached.
    /// If it returns early, they are left out of the report, as for a device that they do not concern.
    pub fn group(
        &mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
        body: impl Fn(&mut Bench<'_>) -> Result<()> + 'a,
    ) {
        self.groups.push(Group { names: names.into_iter().map(Into::into).collect(), body: Box::new(body) });
    }

    /// The names of the benchmarks, in the order in which they run.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flat_map(|group| &group.names).map(String::as_str)
    }

    /// Measures the selected benchmarks on each device in turn.
    ///
    /// # Errors
    /// If a filter matches no name, or if a name or a device is given twice. A benchmark
    /// that fails is no error: see [`Report::failures`].
    pub fn run(&self, devices: &[Device], options: &Options) -> Result<Report> {
        ensure_distinct("benchmark", self.names())?;
        ensure_distinct("device", devices.iter().map(|device| device.info().id.as_str()))?;
        for text in &options.filters {
            let mut folders = Vec::from_iter(self.names().filter_map(|name| name.split('/').next()));
            folders.dedup();
            ensure!(
                self.names().any(|name| name.contains(text)),
                "no benchmark's name contains `{text}`; the names begin with {}",
                folders.join(", ")
            );
        }
        let mut report = Report::new(options.quick);
        for device in devices {
            let first_result = report.results.len();
            for group in self.groups.iter().filter(|it| it.names.iter().any(|name| options.selects(name))) {
                let mut bench = Bench::new(device, options, &group.names, &mut report);
                let outcome = attempt(|| (group.body)(&mut bench));
                bench.finish(outcome);
                // Free pooled memory for the next group and its rivals.
                device.trim();
            }
            let mut record = DeviceRecord::new(device);
            if report.results[first_result..].iter().any(|result| result.bytes.is_some()) {
                record.peak = peak::measure(device, options, &mut report.failures);
                device.trim();
            }
            for result in &mut report.results[first_result..] {
                let rates = result.bytes_per_second().zip(record.peak.as_ref());
                result.share_of_peak = rates.map(|(rate, peak)| rate / peak.bytes_per_second);
            }
            report.devices.push(record);
        }
        Ok(report)
    }
}

impl fmt::Debug for Suite<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

fn ensure_distinct<'a>(kind: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = Vec::new();
    for name in names {
        ensure!(!seen.contains(&name), "the {kind} `{name}` is given twice");
        seen.push(name);
    }
    Ok(())
}

/// Turns a panic into an error, since other runtimes report their faults that way.
fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(anyhow!("it panicked: {}", text.unwrap_or("with no message")))
    })
}
