//! A differential fuzzer: random kernels must give plain Rust's answer on every device.
//!
//! See `docs/internals/fuzzing.md`.

mod batch;
mod cooperative;
mod generator;
mod random;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

use self::batch::Batch;
use self::generator::{Usage, generate};

/// Generates kernels, and compares each device with the same text compiled as plain Rust.
#[derive(Parser)]
struct Options {
    /// The seed of the first program; the others follow it. Several are separated by commas
    #[arg(long, default_value = "0", value_delimiter = ',')]
    seed: Vec<u32>,
    /// How many programs to try from each seed
    #[arg(long, default_value_t = 40)]
    count: u32,
    /// How many statements a program has at its top level
    #[arg(long, default_value_t = 6)]
    size: usize,
    /// How many programs go into one binary
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    batch: u32,
    /// A device to compare [default: all that are present]
    #[arg(long)]
    device: Vec<String>,
    /// Where the programs and their binaries go
    #[arg(long, default_value = "target/fuzz")]
    folder: PathBuf,
    /// Run nothing, and leave the binaries in this folder for another machine
    #[arg(long)]
    pack: Option<PathBuf>,
    /// Link the release build of the library, which compiles kernels faster
    #[arg(long)]
    release: bool,
    /// Link this build of the library, instead of asking Cargo for one
    #[arg(long, conflicts_with = "release")]
    library: Option<PathBuf>,
}

/// Runs a batch as it is, with forced coarsening and fixed sizes, and with no function inlined that can be called. Its
/// grids and its kernels are too small for those otherwise. The last two also run in `cpu`'s lanes.
fn agrees(binary: &Path, devices: &[String]) -> Result<bool> {
    let lanes = ("ISOKERN_TEST_LANES", "1");
    let runs: [&[_]; 3] = [
        &[("ISOKERN_TEST_COARSEN", "1")],
        &[("ISOKERN_TEST_COARSEN", "2"), lanes],
        &[("ISOKERN_TEST_KEEP_FUNCTIONS", "1"), lanes],
    ];
    for settings in runs {
        let status = Command::new(binary).args(devices).envs(settings.iter().copied()).status();
        let status = status.context("cannot run the batch")?;
        if !status.success() {
            let settings = String::from_iter(settings.iter().map(|(name, value)| format!("{name}={value} ")));
            println!("{settings}{}: {status}", binary.display());
            return Ok(false);
        }
    }
    Ok(true)
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let library = match options.library {
        Some(library) => library,
        None => batch::build_library(if options.release { &["--release"] } else { &[] })?,
    };
    let run = |&first: &u32| u64::from(first)..u64::from(first) + u64::from(options.count);
    let seeds = Vec::from_iter(options.seed.iter().flat_map(run).collect::<BTreeSet<_>>());
    let (mut usage, mut rejected, mut failed_batches) = (Usage::new(), 0, 0);
    for seeds in seeds.chunks(options.batch as usize) {
        let program = |&seed: &u64| match cooperative::is_drawn(seed) {
            true => cooperative::program(seed),
            false => generate(seed, options.size),
        };
        let (first, programs) = (seeds[0], seeds.iter().map(program).collect());
        let mut batch = Batch {
            folder: options.folder.join(first.to_string()),
            library: &library,
            programs,
            rejected: 0,
        };
        let binary = batch.build()?;
        rejected += batch.rejected;
        for (construct, count) in batch.programs.iter().flat_map(|program| &program.usage) {
            *usage.entry(construct).or_default() += count;
        }
        if let Some(pack) = &options.pack {
            fs::create_dir_all(pack)?;
            fs::copy(&binary, pack.join(format!("batch-{first}")))?;
            continue;
        }
        if !agrees(&binary, &options.device)? {
            failed_batches += 1;
        } else if batch.rejected == 0 {
            fs::remove_file(binary)?;
        }
    }
    let cells: Vec<_> =
        usage.iter().map(|(construct, count)| format!("{count:>6} {construct:<29}")).collect();
    cells.chunks(3).for_each(|row| println!("{}", row.concat().trim_end()));
    println!("{} programs: {rejected} rejected, {failed_batches} batches with a difference", seeds.len());
    Ok(if rejected + failed_batches == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
