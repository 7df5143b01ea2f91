//! Runs each program of a batch as plain Rust and on each device, and compares.

use std::cell::Cell;
use std::panic;

use isokern::{Buffer, Device, DeviceOptions, Grid, MathMode, dim3};

use crate::cooperative;
use crate::random::Random;

/// The numbers of each kind that one thread is given.
pub const INPUTS: usize = 6;
/// The words that one thread returns.
pub const OUTPUTS: usize = 8;
const BLOCKS: usize = 2;
const THREADS: usize = 20;
pub const ALL_THREADS: usize = BLOCKS * THREADS;

// The lines that the supervisor reads.
pub const RUNNING: &str = "running: ";
pub const DIFFERENCE: &str = "difference: ";
pub const FAULTS: &str = "the host panics";

type Plain = fn(&[u64], &[f32], &[f64]) -> [u64; OUTPUTS];
type Launch =
    fn(&Device, Grid, &Buffer<u64>, &Buffer<f32>, &Buffer<f64>, &mut Buffer<u64>) -> isokern::Result<()>;

type CooperativeLaunch =
    fn(&Device, Grid, &Buffer<u32>, &mut Buffer<u32>, &mut Buffer<u32>) -> isokern::Result<()>;

pub struct Case {
    pub seed: u64,
    pub kind: Kind,
}

pub enum Kind {
    Independent(Independent),
    Cooperative(CooperativeLaunch),
}

/// A program whose threads share nothing, so that plain Rust can run it.
pub struct Independent {
    /// If so, devices are compared with the first of them rather than with the host.
    pub is_transcendental: bool,
    pub plain: Plain,
    pub launch: Launch,
}

struct Inputs {
    ints: Vec<u64>,
    singles: Vec<f32>,
    doubles: Vec<f64>,
}

/// The first thread that faulted.
#[derive(Clone, Debug)]
struct Fault {
    thread: usize,
    /// Unknown if the host panicked inside std.
    line: Option<u32>,
    message: String,
}

#[derive(Clone)]
struct Answer {
    /// Zeros for a thread that faulted.
    outputs: Vec<u64>,
    fault: Option<Fault>,
}

thread_local! {
    static PANIC: Cell<Option<(Option<u32>, String)>> = const { Cell::new(None) };
}

/// Prints each difference, and what it is about to run.
pub fn run(cases: &[&Case], names: &[String]) -> isokern::Result<()> {
    let mut names = names.to_vec();
    if names.is_empty() {
        names = Device::list().devices.into_iter().map(|device| device.id).collect();
    }
    let options = DeviceOptions::default().math(MathMode::Strict).check_overflow(false);
    let devices =
        names.iter().map(|name| Device::open_with(name, &options)).collect::<Result<Vec<_>, _>>()?;
    let devices = Vec::from_iter(names.iter().map(String::as_str).zip(&devices));
    for case in cases {
        match &case.kind {
            Kind::Independent(program) => compare_with_the_host(case.seed, program, &devices),
            Kind::Cooperative(launch) => on_each(case.seed, &devices, |_, device| {
                difference_from_the_model(case.seed, *launch, device)
            }),
        }
    }
    println!("{RUNNING}the closing of the devices");
    Ok(())
}

fn on_each<'a>(
    seed: u64,
    devices: &[(&'a str, &Device)],
    mut difference: impl FnMut(&'a str, &Device) -> isokern::Result<Option<String>>,
) {
    for &(name, device) in devices {
        println!("{RUNNING}p{seed} on {name}");
        if let Some(difference) = difference(name, device).unwrap_or_else(|error| Some(error.to_string())) {
            println!("{DIFFERENCE}p{seed} on {name}: {difference}");
        }
    }
}

fn compare_with_the_host(seed: u64, program: &Independent, devices: &[(&str, &Device)]) {
    println!("{RUNNING}p{seed} on the host");
    let inputs = Inputs::new(seed);
    let on_host = inputs.run_on_host(program);
    if on_host.fault.is_some() {
        println!("{FAULTS}");
    }
    let mut reference = (!program.is_transcendental).then_some(("the host", on_host));
    on_each(seed, devices, |name, device| {
        let answer = inputs.run_on(device, program)?;
        let Some((source, wanted)) = &reference else {
            reference = Some((name, answer));
            return Ok(None);
        };
        Ok(answer.difference(wanted).map(|difference| format!("{difference} on {source}")))
    });
}

fn difference_from_the_model(
    seed: u64,
    launch: CooperativeLaunch,
    device: &Device,
) -> isokern::Result<Option<String>> {
    let (kernel, mut random) = (cooperative::draw(seed), Random(!seed));
    let input =
        Vec::from_iter((0..cooperative::INPUT_WORDS).map(|_| random.below(cooperative::INPUT_WORDS) as u32));
    let wanted = cooperative::expected(&kernel, &input, device.info().warp_size as usize);
    let (mut records, mut counters) =
        (device.zeros(wanted.records.len())?, device.zeros(wanted.counters.len())?);
    let grid =
        Grid::new_3d(dim3(cooperative::BLOCKS as u32, 1, 1), dim3(kernel.block[0], kernel.block[1], 1));
    launch(device, grid, &device.upload(&input)?, &mut records, &mut counters)?;
    let compared =
        [("record", records.to_vec()?, wanted.records), ("counter", counters.to_vec()?, wanted.counters)];
    Ok(compared.iter().find_map(|(what, found, wanted)| {
        let at = (0..found.len()).find(|&at| found[at] != wanted[at])?;
        Some(format!("{what} {at} is {:#x}, but {:#x} in the model", found[at], wanted[at]))
    }))
}

impl Inputs {
    fn new(seed: u64) -> Self {
        let (mut random, count) = (Random(!seed), ALL_THREADS * INPUTS);
        Self {
            ints: (0..count).map(|_| random.integer()).collect(),
            singles: (0..count).map(|_| random.float() as f32).collect(),
            doubles: (0..count).map(|_| random.float()).collect(),
        }
    }

    fn run_on_host(&self, case: &Independent) -> Answer {
        let usual_hook = panic::take_hook();
        panic::set_hook(Box::new(|panic| {
            let line = panic.location().filter(|at| at.file().starts_with("plain")).map(|at| at.line());
            PANIC.set(Some((line, panic.payload_as_str().unwrap_or_default().into())));
        }));
        let mut answer = Answer { outputs: Vec::new(), fault: None };
        for thread in 0..ALL_THREADS {
            let own = thread * INPUTS..(thread + 1) * INPUTS;
            let run = || {
                (case.plain)(&self.ints[own.clone()], &self.singles[own.clone()], &self.doubles[own.clone()])
            };
            answer.outputs.extend(panic::catch_unwind(run).unwrap_or_default());
            if let Some((line, message)) = PANIC.take() {
                answer.fault.get_or_insert(Fault { thread, line, message });
            }
        }
        panic::set_hook(usual_hook);
        answer
    }

    fn run_on(&self, device: &Device, case: &Independent) -> isokern::Result<Answer> {
        let (ints, singles) = (device.upload(&self.ints)?, device.upload(&self.singles)?);
        let (doubles, mut out) = (device.upload(&self.doubles)?, device.zeros(ALL_THREADS * OUTPUTS)?);
        (case.launch)(device, Grid::new(BLOCKS, THREADS), &ints, &singles, &doubles, &mut out)?;
        let fault = match device.sync() {
            Ok(()) => None,
            Err(error) => match error.fault() {
                Some(fault) => Some(Fault {
                    thread: fault.block[0] as usize * THREADS + fault.thread[0] as usize,
                    line: Some(fault.line),
                    message: fault.message.to_string(),
                }),
                None => return Err(error),
            },
        };
        Ok(Answer { outputs: out.to_vec()?, fault })
    }
}

impl Answer {
    fn difference(&self, wanted: &Self) -> Option<String> {
        let faults_agree = match (&self.fault, &wanted.fault) {
            (Some(found), Some(wanted)) if found.thread == wanted.thread => {
                wanted.line.is_none_or(|line| found.line == Some(line))
            }
            (found, wanted) => found.is_none() && wanted.is_none(),
        };
        if !faults_agree {
            return Some(format!("the fault is {:?}, but {:?}", self.fault, wanted.fault));
        }
        let at = (0..self.outputs.len()).find(|&at| self.outputs[at] != wanted.outputs[at])?;
        let (thread, output) = (at / OUTPUTS, at % OUTPUTS);
        Some(format!(
            "output {output} of thread {thread} is {:#x}, but {:#x}",
            self.outputs[at], wanted.outputs[at]
        ))
    }
}
