//! Times the bundled kernels, beside CUDA C++ where the device and `nvcc` allow it.
//!
//! `cargo bench -- [FILTER] [--device D] [--quick]`

mod baseline;
mod clustering;
#[path = "../../src/columns.rs"]
mod columns;
mod comparison;
mod cpu;
mod fresh_process;
mod primitives;
mod reco;
mod runtime;
mod sanitizer;
mod sanitizer_memory;
mod stream;
mod strict_math;
mod timing;

use anyhow::Result;
use clap::Parser;
use isokern::Device;

#[derive(Parser)]
struct Options {
    /// Run only the benchmarks whose names contain this, such as stream/f32 or cluster
    #[arg(default_value = "")]
    filter: String,
    /// A device that `isokern devices` lists [default: ISOKERN_DEVICE, else the best GPU, else cpu]
    #[arg(long)]
    device: Option<String>,
    /// Use small sizes: a test of the benchmark, not a measurement
    #[arg(long)]
    quick: bool,
    /// Set when the benchmark runs itself, to measure in a fresh process.
    #[arg(long, hide = true)]
    child: Option<usize>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn selects(&self, name: &str) -> bool {
        name.contains(&self.filter)
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = options.device.as_deref().map_or_else(Device::from_env, Device::open)?;
    let info = device.info();
    let clock = if info.features.device_timer { "device" } else { "host" };
    println!("{}: {} ({}), timed by the {clock}'s clock", info.id, info.name, info.driver);
    println!("Each time is a median, ± half the distance between the quartiles.\n");

    runtime::run(&device, &options)?;
    strict_math::run(&device, &options)?;
    cpu::run(&options)?;
    sanitizer_memory::run(&device, &options)?;
    stream::run(&device, &options)?;
    primitives::run(&device, &options)?;
    clustering::run(&device, &options)?;
    reco::run(&device, &options)?;
    sanitizer::run(&options)
}
