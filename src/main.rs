//! The `isokern` command.

#[path = "../benches/mod.rs"]
mod benches;
mod columns;
mod commands;
mod output;
mod points;
mod table;
mod tracking;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use commands::{bench, cluster, demo, devices, emit, reco, selftest, simulate};

/// Runs kernels written once in Rust on CUDA, HIP, WGSL or the CPU.
#[derive(Parser)]
#[command(name = "isokern", version)]
enum Command {
    Devices(devices::Arguments),
    Emit(emit::Arguments),
    Cluster(cluster::Arguments),
    Simulate(simulate::Arguments),
    Reco(reco::Arguments),
    Demo(demo::Arguments),
    Selftest(selftest::Arguments),
    Bench(bench::Arguments),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Emit(arguments) => emit::run(&arguments),
        Command::Cluster(arguments) => cluster::run(&arguments),
        Command::Selftest(arguments) => selftest::run(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Reco(arguments) => reco::run(&arguments),
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            output::note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// A reader such as `head` has had all that it wants.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
