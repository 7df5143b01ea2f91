//! What the host side costs: launches and transfers, beside CUDA C++ or plain cubecl.

mod first_launch;
mod launches;
mod overlap;
#[cfg(feature = "wgpu")]
mod plain_cubecl;
mod transfers;

use anyhow::Result;
use isokern::{Backend, Device};

use crate::Options;
use crate::baseline::{Baseline, Running};
use crate::comparison::{Comparison, Rival, Target, size};
use launches::Tally;
use overlap::Pipelines;
use transfers::Transfers;

const BASELINE: &str = include_str!("../../baselines/runtime.cu");
const ROUNDS: usize = 21;
const LAUNCHES: u32 = 2000;

const QUEUED: &str = "runtime/launch/queued";
const WAITED: &str = "runtime/launch/wait";
const GRAPH: &str = "runtime/launch/graph-node";
const OVERLAP: &str = "runtime/overlap";
/// Each with its least share of the rate of CUDA C++.
const COPIES: [(&str, f64); 3] = [("upload-slice", 1.0), ("upload-pinned", 0.95), ("download-pinned", 0.95)];
/// The bytes of a copy, and the copies in a sample.
const COPY_SIZES: [(usize, u32); 3] = [(64 << 10, 256), (1 << 20, 32), (64 << 20, 2)];

fn copy_name(copy: &str, bytes: usize) -> String {
    format!("runtime/{copy}/{}", size(bytes))
}

fn copy_sizes(options: &Options) -> &'static [(usize, u32)] {
    if options.quick { &COPY_SIZES[..1] } else { &COPY_SIZES }
}

pub fn run(device: &Device, options: &Options) -> Result<()> {
    if options.child.is_some() {
        return if options.selects(first_launch::NAME) { first_launch::in_child(device) } else { Ok(()) };
    }
    let copies = COPIES.iter().flat_map(|(copy, _)| COPY_SIZES.map(|(bytes, _)| copy_name(copy, bytes)));
    let mut names = copies.chain([QUEUED, WAITED, GRAPH, OVERLAP, first_launch::NAME].map(String::from));
    if !names.any(|name| options.selects(&name)) {
        return Ok(());
    }
    match device.info().backend {
        Backend::Check => Ok(()),
        #[cfg(feature = "wgpu")]
        Backend::Wgpu => {
            plain_cubecl::compare(device, options)?;
            first_launch::run(device, options, None)
        }
        _ => {
            let baseline = Baseline::build(BASELINE, device.info())?;
            compare_with_cuda(device, options, baseline.as_ref())?;
            first_launch::run(device, options, baseline.as_ref())
        }
    }
}

fn ask<'a>(rival: &'a mut Option<Running>, work: &'a str, elements: usize, repeats: u32) -> Rival<'a> {
    let rival = rival.as_mut()?;
    Some(Box::new(move || rival.time(&format!("{work} {elements}"), repeats)))
}

fn compare_with_cuda(device: &Device, options: &Options, baseline: Option<&Baseline>) -> Result<()> {
    let rival = &mut baseline.map(|baseline| baseline.start(&[])).transpose()?;
    let mut table = Comparison::new(options, "isokern", "CUDA C++", ROUNDS);

    let count = if options.quick { launches::GRAPH_NODES } else { LAUNCHES };
    let (mut tally, elements) = (Tally::new(device)?, launches::ELEMENTS);
    table.add(
        QUEUED,
        Target::TimeAtMost(1.15),
        || tally.queued(count),
        ask(rival, "queued", elements, count),
    )?;
    table.add(
        WAITED,
        Target::TimeAtMost(1.2),
        || tally.waited(count),
        ask(rival, "wait", elements, count),
    )?;
    table.add(
        GRAPH,
        Target::TimeAtMost(1.2),
        || tally.graphed(count),
        ask(rival, "graph", elements, count),
    )?;

    for &(bytes, repeats) in copy_sizes(options) {
        let mut transfers = Transfers::new(device, bytes)?;
        let samplers = [Transfers::write_slice, Transfers::upload_pinned, Transfers::download_pinned];
        for ((copy, ratio), sample) in COPIES.into_iter().zip(samplers) {
            let (target, theirs) =
                (Target::RateAtLeast { ratio, bytes }, ask(rival, copy, bytes / 4, repeats));
            table.add(&copy_name(copy, bytes), target, || sample(&mut transfers, repeats), theirs)?;
        }
    }

    let (elements, repeats) = (if options.quick { 1 << 8 } else { 1 << 20 }, 8);
    let mut pipelines = Pipelines::new(device, elements)?;
    let target = Target::RateAtLeast { ratio: 0.95, bytes: pipelines.bytes_per_repeat() };
    table.add(OVERLAP, target, || pipelines.time(repeats), ask(rival, "overlap", elements, repeats))?;
    table.print();
    Ok(())
}
