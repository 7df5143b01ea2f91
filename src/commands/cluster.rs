//! `isokern cluster`

use std::path::PathBuf;

use anyhow::{Context, Result};
use isokern::Device;
use isokern_kernels::cluster::{Label, cluster};

use crate::output::{self, Output};
use crate::paths;
use crate::points::{Points, Rule};

/// Cluster points in one to three dimensions by their density (CLUE)
///
/// Writes the points as CSV in the same order, each with its cluster (-1 for an outlier) and whether
/// it is the cluster's seed. A file may hold up to 33,554,432 points.
#[derive(clap::Args)]
#[command(after_help = "Example:
  isokern cluster points.csv --dc 1.5 --rhoc 10 --dm 1.5 -o clusters.csv")]
pub struct Arguments {
    /// A table with the columns x,y,z or x0,x1,x2, and perhaps weight; - for standard input
    file: PathBuf,
    /// A point's density counts the points within this distance on every axis
    #[arg(long, value_name = "X", value_parser = radius, allow_hyphen_values = true)]
    dc: f32,
    /// The least density with which a point starts a cluster
    #[arg(long, value_name = "X", value_parser = finite, allow_hyphen_values = true)]
    rhoc: f32,
    /// A point follows the nearest denser point within this distance on every axis
    #[arg(long, value_name = "X", value_parser = radius, allow_hyphen_values = true)]
    dm: f32,
    /// A device that `isokern devices` lists [default: ISOKERN_DEVICE, else the best GPU, else cpu]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The decimal mark is a comma: read 1,234 as a fraction, and refuse 1.234
    #[arg(long)]
    decimal_comma: bool,
}

fn finite(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|x: &f32| x.is_finite()).ok_or("it must be a finite number, such as 2.5")
}

fn radius(text: &str) -> Result<f32, &'static str> {
    let radius = finite(text)?;
    if radius >= f32::MIN_POSITIVE { Ok(radius) } else { Err("a radius must be positive, 1.2e-38 at least") }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let rule = Rule { dc: arguments.dc, rhoc: arguments.rhoc, dm: arguments.dm };
    let destination = Output::new(arguments.output.as_deref())?;
    let input = Points::read(&arguments.file, arguments.decimal_comma, rule)?;
    let (points, parameters) = input.for_clustering().with_context(|| paths::input_name(&arguments.file))?;
    let device = arguments.device.as_deref().map_or_else(Device::from_env, Device::open)?;

    let labels = cluster(&device, &points, &parameters)?;

    let mut file = destination.open()?;
    file.write(|out| input.write(&labels, out))?;
    if file.is_closed() {
        return Ok(());
    }
    file.finish()?;
    output::note(&input.columns);
    output::note(&format!("{} on {} ({})", summary(&labels), device.info().id, device.info().name));
    Ok(())
}

/// Such as "1000 points, 6 clusters, 106 outliers".
pub fn summary(labels: &[Label]) -> String {
    let counted = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let clusters = labels.iter().filter(|label| label.is_seed()).count();
    let outliers = labels.iter().filter(|label| label.cluster().is_none()).count();
    [counted(labels.len(), "point"), counted(clusters, "cluster"), counted(outliers, "outlier")].join(", ")
}
