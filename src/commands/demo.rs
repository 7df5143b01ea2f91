//! `isokern demo`

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use isokern::{Backend, Device, DeviceInfo};
use isokern_kernels::cluster::{Label, MAX_POINTS, Parameters, Point, cluster, sample};

use super::cluster::summary;
use crate::{columns, output};

/// `check` watches every access, which is too slow for many points.
const CHECK_POINTS: usize = 2000;

/// Cluster generated points on every device present, and compare the results
#[derive(clap::Args)]
#[command(after_help = "Example:
  isokern demo --points 1000000")]
pub struct Arguments {
    /// How many points to generate
    #[arg(long, value_name = "N", default_value_t = 100_000,
          value_parser = clap::value_parser!(u32).range(1..=MAX_POINTS as i64))]
    points: u32,
}

/// Points, and what `cpu` makes of them.
struct Task {
    points: Vec<Point>,
    parameters: Parameters,
    expected: Vec<Label>,
}

impl Task {
    fn new(count: usize) -> Result<Self> {
        let (points, parameters) = sample(count);
        let expected = cluster(&Device::open("cpu")?, &points, &parameters)?;
        Ok(Self { points, parameters, expected })
    }

    /// The time of a second run, with the kernels already compiled, and how many labels differ from those of
    /// `cpu`.
    fn run_on(&self, info: &DeviceInfo) -> isokern::Result<(Duration, usize)> {
        let device = Device::open(&info.id)?;
        cluster(&device, &self.points, &self.parameters)?;
        let start = Instant::now();
        let labels = cluster(&device, &self.points, &self.parameters)?;
        let time = start.elapsed();
        Ok((time, labels.iter().zip(&self.expected).filter(|(found, expected)| found != expected).count()))
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let whole = Task::new(arguments.points as usize)?;
    let small = Task::new(whole.points.len().min(CHECK_POINTS))?;
    output::print(&format!("Clustering with one kernel source: {}\n\n", summary(&whole.expected)))?;

    let list = Device::list();
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for info in &list.devices {
        let task = if info.backend == Backend::Check { &small } else { &whole };
        let (time, agreement) = match task.run_on(info) {
            Ok((time, 0)) => (milliseconds(time), "identical".to_owned()),
            Ok((time, differences)) => {
                failures.push(format!("{}: the labels differ from those of cpu", info.id));
                (milliseconds(time), format!("{differences} labels differ"))
            }
            Err(error) => {
                failures.push(format!("{}: {error}", info.id));
                ("-".to_owned(), "failed".to_owned())
            }
        };
        rows.push([info.id.clone(), info.name.clone(), task.points.len().to_string(), time, agreement]);
    }
    output::print(&columns::align(["device", "name", "points", "time", "agreement"], &rows))?;
    output::print("\nTimes include upload and download. Agreement is with cpu, label by label.\n")?;
    if !list.absent.is_empty() {
        let names: Vec<_> = list.absent.iter().map(|absent| absent.backend.to_string()).collect();
        output::print(&format!("Absent: {}. `isokern devices` says why.\n", names.join(", ")))?;
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}
