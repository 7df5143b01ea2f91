//! `isokern bench`

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use isokern::Device;
use isokern_bench::Options;

use crate::{benches, output};

/// Check and time the bundled benchmarks, beside their rivals
#[derive(clap::Args)]
#[command(after_help = "Example:
  isokern bench --device cuda --device wgpu --filter stream/f32")]
pub struct Arguments {
    /// A device to measure; give it again for more [default: $ISOKERN_DEVICE, else the best GPU, else cpu]
    #[arg(long)]
    device: Vec<String>,
    /// Run only the benchmarks whose names contain this, such as stream/f32; give it again for more
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Use small sizes and few samples: a test rather than a measurement
    #[arg(long)]
    quick: bool,
    /// Print JSON, which `isokern bench compare` reads
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let devices = match &arguments.device[..] {
        [] => vec![Device::from_env()?],
        names => names.iter().map(|name| Device::open(name)).collect::<Result<_, _>>()?,
    };
    let mut options =
        arguments.filter.iter().fold(Options::default(), Options::filter).quick(arguments.quick);
    if io::stderr().is_terminal() {
        options = options.progress(output::note);
    }
    let report = benches::suite().run(&devices, &options)?;
    output::print(&if arguments.json { report.to_json() } else { report.to_string() })?;
    ensure!(report.failures.is_empty(), "{} of the implementations failed", report.failures.len());
    Ok(())
}
