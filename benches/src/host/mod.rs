//! What the host's side costs: launches and transfers, beside CUDA C++ and cubecl.

pub mod first_launch;
mod log;
mod ours;
mod task;

use anyhow::Result;
use isokern::{Backend, Device};
use isokern_bench::{Bench, Benchmark, Implementation, OURS, Suite};

use super::rivals::job::{self, BoxedJob, OrAbsent};
use super::rivals::{cubecl, cuda};
pub use task::{LAUNCHES, STEPS, STREAMS, Task, WEIGHT};

const CUDA: &str = "cuda-plain";
/// One block's worth, so that the host decides the cost of a launch.
const LAUNCH_ELEMENTS: usize = 256;
const LAUNCH_TASKS: [(&str, Task); 3] =
    [("launch", Task::Launch), ("launch-and-wait", Task::LaunchAndWait), ("graph-node", Task::Graph)];
const COPY_TASKS: [(&str, Task); 5] = [
    ("upload-slice", Task::UploadSlice),
    ("upload-new", Task::UploadNew),
    ("upload-pinned", Task::UploadPinned),
    ("download-pinned", Task::DownloadPinned),
    ("download-and-wait", Task::DownloadAndWait),
];
/// The bytes of a copy, and the copies in a sample.
const COPY_SIZES: [(&str, usize, u32); 3] =
    [("64KiB", 64 << 10, 256), ("1MiB", 1 << 20, 32), ("64MiB", 64 << 20, 2)];

/// A runtime that does the tasks.
pub trait Side {
    fn job<'a>(&'a self, task: Task, input: &'a [u32]) -> Result<BoxedJob<'a, u32>>;
}

struct Case {
    name: String,
    task: Task,
    /// Of all its streams together.
    elements: usize,
    repeats: u32,
}

fn cases(is_quick: bool) -> Vec<Case> {
    let case = |name: &str, task, elements, repeats| Case {
        name: format!("host/{name}"),
        task,
        elements,
        repeats: if is_quick { u32::min(repeats, 4) } else { repeats },
    };
    let mut cases = Vec::from(LAUNCH_TASKS.map(|(name, task)| case(name, task, LAUNCH_ELEMENTS, 20)));
    for (name, task) in COPY_TASKS {
        cases.extend(
            COPY_SIZES
                .map(|(size, bytes, repeats)| case(&format!("{name}/{size}"), task, bytes / 4, repeats)),
        );
    }
    cases.push(case("overlap", Task::Overlap, STREAMS * if is_quick { 1 << 8 } else { 1 << 20 }, 8));
    cases
}

pub fn register(suite: &mut Suite<'_>) {
    suite.group(cases(false).into_iter().map(|case| case.name), measure_cases);
    log::register(suite);
    first_launch::register(suite);
}

/// `check` has no host side worth timing.
fn applies_to(device: &Device) -> bool {
    device.info().backend != Backend::Check
}

fn measure_cases(bench: &mut Bench<'_>) -> Result<()> {
    let device = bench.device();
    if !applies_to(&device) {
        return Ok(());
    }
    let (cuda, cubecl) = (cuda::host::side(&device), cubecl::host_side(&device));

    for Case { name, task, elements, repeats } in cases(bench.is_quick()) {
        // A name gives its size, so a quick run cannot shrink these.
        if !bench.selects(&name) || (bench.is_quick() && elements > 1 << 18) {
            continue;
        }
        let input = &task.input(elements);
        let rivals = [(CUDA, &cuda, task.has_cuda_rival()), (cubecl::NAME, &cubecl, task.has_cubecl_rival())];
        let rivals = rivals.into_iter().filter(|&(.., does_it)| does_it);
        let benchmark = Benchmark::new(name)
            .repeats(repeats)
            .with(implementation(OURS, &device, task, input))
            .with_all(rivals.map(|(name, side, _)| rival(name, side, task, input)));
        let bytes = size_of_val(&input[..]) as u64;
        let benchmark = match task {
            Task::Launch | Task::LaunchAndWait | Task::Graph => benchmark.operations(LAUNCHES.into()),
            Task::Overlap => benchmark
                .size(format!("{STREAMS} streams of {} KiB", bytes / STREAMS as u64 / 1024))
                .items(2 * bytes, "bytes"),
            _ => benchmark.items(bytes, "bytes"),
        };
        bench.measure(&mut (), benchmark);
    }
    bench.skip("it is too large for a quick run");
    Ok(())
}

fn implementation<'a>(
    name: &str,
    side: &'a dyn Side,
    task: Task,
    input: &'a [u32],
) -> Implementation<'a, ()> {
    job::timed(name, move || side.job(task, input), move |output| task.check(input, output))
}

fn rival<'a>(
    name: &str,
    side: &'a OrAbsent<Box<dyn Side>>,
    task: Task,
    input: &'a [u32],
) -> Implementation<'a, ()> {
    match side {
        Ok(side) => implementation(name, &**side, task, input),
        Err(reason) => Implementation::absent(name, reason),
    }
}
