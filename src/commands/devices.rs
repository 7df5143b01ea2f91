//! `isokern devices`

use anyhow::Result;
use isokern::{Device, DeviceInfo, DeviceList};
use serde::Serialize;

use crate::output;

/// List each device with its limits and features, and say why a backend is absent
#[derive(clap::Args)]
#[command(after_help = "Example:
  isokern devices --json | jq -r '.devices[].id'")]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    #[serde(flatten)]
    list: DeviceList,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let list = Device::list();
    if arguments.json {
        return output::print(&(serde_json::to_string_pretty(&Report { version: 1, list })? + "\n"));
    }
    let present = list.devices.iter().map(describe);
    let absent = list
        .absent
        .iter()
        .map(|it| format!("{}: absent\n  {}: {}\n", it.backend, it.message, it.reason.remedy()));
    output::print(&present.chain(absent).collect::<Vec<_>>().join("\n"))
}

fn describe(info: &DeviceInfo) -> String {
    let limits = &info.limits;
    let extents = |[x, y, z]: [u32; 3]| format!("{x} × {y} × {z}");
    let facts = [
        ("architecture", Some(info.architecture.clone())),
        ("driver", Some(info.driver.clone())),
        ("compute units", info.compute_units.map(|units| units.to_string())),
        ("warp size", Some(info.warp_size.to_string())),
        ("memory", limits.memory_bytes.map(bytes)),
        ("largest buffer", Some(bytes(limits.buffer_bytes))),
        ("shared memory", Some(bytes(limits.shared_bytes))),
        (
            "block",
            Some(format!("{} threads, within {}", limits.threads_per_block, extents(limits.block_size))),
        ),
        ("grid", Some(extents(limits.grid_size))),
        ("buffers a launch", Some(limits.buffers_per_launch.to_string())),
        ("loop iterations", limits.loop_iterations.map(|limit| format!("{limit} a thread"))),
        ("features", Some(info.features.names().join(", "))),
    ];
    let lines = facts.into_iter().filter_map(|(name, value)| {
        value.filter(|value| !value.is_empty()).map(|value| format!("  {name:18}{value}\n"))
    });
    format!("{}: {}\n{}", info.id, info.name, lines.collect::<String>())
}

fn bytes(count: u64) -> String {
    const UNITS: [&str; 7] = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = count.max(1).ilog(1024);
    let value = count as f64 / 1024_f64.powi(power as i32);
    format!("{} {}", (value * 10.0).round() / 10.0, UNITS[power as usize])
}
