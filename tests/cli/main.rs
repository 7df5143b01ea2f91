//! Runs the command and the example programs as a user does.

mod bench;
mod cluster;
mod commands;
mod examples;
mod manners;
mod reco;
mod references;
#[path = "../suite/support.rs"]
mod support;

use std::path::PathBuf;
use std::process::Command;

/// A program in the folder above this test's own, which is where Cargo and `pack-gpu-tests` put them.
fn built(name: &str) -> Option<PathBuf> {
    let test = std::env::current_exe().unwrap();
    let path = test.parent()?.parent()?.join(name).with_extension(std::env::consts::EXE_EXTENSION);
    path.exists().then_some(path)
}

fn isokern(arguments: &str) -> Command {
    let mut command = Command::new(built("isokern").unwrap_or_else(|| env!("CARGO_BIN_EXE_isokern").into()));
    command.args(arguments.split_whitespace()).env("ISOKERN_DEVICE", "cpu");
    command
}

/// Runs a command that must succeed, and returns its standard output and error.
fn succeed(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{command:?}: {errors}");
    (String::from_utf8(output.stdout).unwrap(), errors)
}

/// Runs a command that must fail cleanly, with no output and with this in its message.
fn fail(command: &mut Command, message: &str) {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{command:?}: {}\n{errors}", output.status);
    assert!(output.stdout.is_empty() && errors.contains(message), "{command:?}: {errors}");
}

/// A pipe whose reader has gone, as after `head`.
fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

fn device_ids() -> Vec<String> {
    support::devices().iter().map(|device| device.info().id.clone()).collect()
}
