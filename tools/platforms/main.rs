//! Takes isokern's kernels to the compilers of GPUs that are not here. `.ci/full` sets each of them up.

mod pipelines;
mod radv;
mod registers;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Create the pipeline of each bundled kernel on `wgpu`, and run none
    Pipelines {
        /// What the adapter must be driven by: vulkan, metal or dx12
        api: String,
    },
    /// Have RADV, with RADV_FORCE_FAMILY set, compile all the SPIR-V in a disk cache of isokern's
    Radv { cache: PathBuf },
    /// Compile the benchmarks' kernels and their CUDA rivals with hipRTC, and list their registers and spills
    Registers {
        /// Only the benchmarks whose names contain this
        #[arg(long, value_name = "TEXT")]
        filter: Option<String>,
        /// Write each kernel's source into this folder
        #[arg(long, value_name = "FOLDER")]
        sources: Option<PathBuf>,
    },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Pipelines { api } => pipelines::create_all(&api),
        Command::Radv { cache } => radv::compile_all(&cache),
        Command::Registers { filter, sources } => registers::report(filter.as_deref(), sources.as_deref()),
    }
}
