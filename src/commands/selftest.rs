//! `isokern selftest`

use std::fmt::Write;

use anyhow::{Result, ensure};
use isokern::{Device, DeviceInfo, DeviceOptions, MathMode};
use isokern_kernels::selftest::accuracy::{self, Accuracy};
use isokern_kernels::selftest::conformance::{self, Case, Verdict};
use serde::Serialize;

use crate::output;
use crate::progress::Progress;

/// Check that a device gives Rust's answers, and measure the error of each float function
#[derive(clap::Args)]
#[command(after_help = "Example:
  isokern selftest --device cuda --device wgpu")]
pub struct Arguments {
    /// The device to test, such as cuda:1; give it again for more [default: ISOKERN_DEVICE, else every device]
    #[arg(long, value_name = "D")]
    device: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    passed: bool,
    devices: Vec<DeviceReport>,
}

#[derive(Serialize)]
struct DeviceReport {
    device: DeviceInfo,
    passed: bool,
    conformance: Vec<Case>,
    precise: Accuracy,
    strict: Accuracy,
    /// The functions whose `strict` results are not those of `cpu`.
    differs_from_cpu: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut names = arguments.device.clone();
    if names.is_empty() {
        names = match std::env::var("ISOKERN_DEVICE") {
            Ok(name) if !name.trim().is_empty() => vec![name.trim().into()],
            _ => Device::list().devices.into_iter().map(|info| info.id).collect(),
        };
    }
    let opened = names.iter().map(|name| Ok((open(name, MathMode::Precise)?, open(name, MathMode::Strict)?)));
    let opened = opened.collect::<Result<Vec<_>>>()?;
    let (progress, count) = (Progress::new(true), opened.len());
    progress.announce("cpu: the results to compare with");
    let on_cpu = accuracy::measure(&open("cpu", MathMode::Strict)?)?;

    let mut devices = Vec::new();
    for (precise, strict) in opened {
        progress.set_share(devices.len() as f64 / count as f64);
        let report = test(&precise, &strict, &on_cpu, &progress)?;
        if !arguments.json {
            progress.suspend(|| output::print(&describe(&report)?))?;
        }
        devices.push(report);
    }
    drop(progress);
    let failed: Vec<_> = devices.iter().filter(|it| !it.passed).map(|it| it.device.id.clone()).collect();
    if arguments.json {
        output::print(
            &(serde_json::to_string_pretty(&Report { version: 1, passed: failed.is_empty(), devices })?
                + "\n"),
        )?;
    }
    ensure!(failed.is_empty(), "the self-test failed on {}", failed.join(" and "));
    Ok(())
}

/// Some cases overflow or make a NaN on purpose.
fn open(name: &str, math: MathMode) -> isokern::Result<Device> {
    Device::open_with(name, &DeviceOptions::default().math(math).check_overflow(false).stop_at_nan(false))
}

fn test(precise: &Device, strict: &Device, on_cpu: &Accuracy, progress: &Progress) -> Result<DeviceReport> {
    let device = precise.info().clone();
    progress.announce(&format!("{}: conformance", device.id));
    let conformance = conformance::run(precise);
    let measure = |in_mode: &Device, mode: &str| {
        progress.announce(&format!("{}: accuracy in {mode}", device.id));
        accuracy::measure(in_mode)
    };
    let (precise, strict) = (measure(precise, "precise")?, measure(strict, "strict")?);
    let differing = strict.rows.iter().zip(&on_cpu.rows).filter(|(row, of_cpu)| row.digest != of_cpu.digest);
    let differs_from_cpu: Vec<_> =
        differing.map(|(row, _)| format!("{} {}", row.precision, row.function)).collect();
    let conforms = !conformance.iter().any(|case| matches!(case.verdict, Verdict::Failed(_)));
    let passed = conforms && precise.passed() && strict.passed() && differs_from_cpu.is_empty();
    Ok(DeviceReport { device, passed, conformance, precise, strict, differs_from_cpu })
}

fn describe(report: &DeviceReport) -> Result<String> {
    let DeviceReport { device, conformance, precise, strict, .. } = report;
    let passed = conformance.iter().filter(|case| case.verdict == Verdict::Passed).count();
    let mut text = format!(
        "{}: {}\n\nconformance: {passed} of {} cases passed\n",
        device.id,
        device.name,
        conformance.len()
    );
    for case in conformance {
        match &case.verdict {
            Verdict::Failed(reason) => writeln!(text, "  FAILED {}: {reason}", case.name)?,
            Verdict::Skipped(reason) => writeln!(text, "  skipped {}: {reason}", case.name)?,
            _ => {}
        }
    }
    writeln!(text, "\nprecise\n{precise}\n\nstrict\n{strict}")?;
    if !report.differs_from_cpu.is_empty() {
        writeln!(
            text,
            "FAILED: these differ from the results of cpu: {}",
            report.differs_from_cpu.join(", ")
        )?;
    }
    Ok(text + &format!("\n{}: {}\n\n", device.id, if report.passed { "passed" } else { "FAILED" }))
}
