//! For what a process can measure only once: the benchmark runs itself again.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::Options;

const PREFIX: &str = "figures:";

/// Runs the benchmark of this name with `--child ARGUMENT`, and returns what it passes to [`report`].
pub fn measure(options: &Options, name: &str, device: &str, argument: usize) -> Result<Vec<f64>> {
    let output = Command::new(env::current_exe()?)
        .args([name, "--device", device, "--child", &argument.to_string()])
        .args(options.quick.then_some("--quick"))
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "{name} failed in a fresh process");
    let text = String::from_utf8(output.stdout)?;
    let figures = text.lines().find_map(|line| line.strip_prefix(PREFIX)).context("no figures")?;
    figures.split_whitespace().map(|figure| Ok(figure.parse()?)).collect()
}

pub fn report(figures: &[f64]) {
    let figures = Vec::from_iter(figures.iter().map(f64::to_string));
    println!("{PREFIX} {}", figures.join(" "));
}
