//! The `isokern` command.

mod columns;
mod commands;
mod interrupt;
mod output;
mod parallel;
mod paths;
mod points;
mod progress;
mod table;
mod tracking;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use commands::{bench, cluster, completions, demo, devices, emit, reco, selftest, simulate};

const AFTER_HELP: &str = "Start with `isokern demo`. `isokern help COMMAND` tells more about each.

Environment:
  ISOKERN_DEVICE     The device where --device is not given: cuda, hip, wgpu, cpu or check, or as in cuda:1
  ISOKERN_MATH       precise (the default), strict (the same bits on every device) or fast
  ISOKERN_VERBOSE    Events to log on standard error, such as compile,exec or all
  ISOKERN_CACHE_DIR  Where compiled kernels are kept

The exit status is 0 on success, 2 if the command line cannot be parsed, and 1 after any other error,
such as an unknown device.";

/// Run kernels that are written once in Rust on CUDA, HIP, WGSL or the CPU
#[derive(Parser)]
#[command(name = "isokern", version, after_help = AFTER_HELP)]
enum Command {
    Demo(demo::Arguments),
    Devices(devices::Arguments),
    Emit(emit::Arguments),
    Cluster(cluster::Arguments),
    Simulate(simulate::Arguments),
    Reco(reco::Arguments),
    Selftest(selftest::Arguments),
    Bench(bench::Arguments),
    Completions(completions::Arguments),
}

fn run(command: Command) -> Result<()> {
    interrupt::watch().context("cannot watch for Ctrl-C")?;
    match command {
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Emit(arguments) => emit::run(&arguments),
        Command::Cluster(arguments) => cluster::run(&arguments),
        Command::Selftest(arguments) => selftest::run(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Reco(arguments) => reco::run(&arguments),
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Command::command()),
    }
}

fn main() -> ExitCode {
    let result = match Command::try_parse() {
        Ok(command) => run(command),
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        // clap itself would ignore a failure to write.
        Err(help) => output::Output::Standard.write(|_| help.print()),
    };
    interrupt::end_if_interrupted();
    match result {
        Err(error) => {
            output::note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
        Ok(()) => ExitCode::SUCCESS,
    }
}
