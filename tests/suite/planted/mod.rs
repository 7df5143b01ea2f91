//! Kernels with a planted fault. Each is its own correct twin while `planted` is false.
//!
//! `// <-` marks a line that the report must name, and `// ->` the next line.
//! `tools/compare-sanitizers` runs the same
//! kernels on `cuda` under NVIDIA's compute-sanitizer.

use isokern::prelude::*;
use isokern::{DeviceOptions, Error};

use crate::support;

/// The length of `input`, which holds 0, 1, 2 and so on, and of `out`.
const LENGTH: usize = 128;

/// Declares a file's cases: `kernel(blocks, threads) => "words of the report";`. Settings follow the threads.
macro_rules! cases {
    ($($kernel:ident($blocks:literal, $threads:literal $(, $setting:ident)*) => $report:literal;)*) => {
        pub const CASES: &[super::Case] = &[$(super::Case {
            name: stringify!($kernel),
            file: file!(),
            source: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", file!())),
            grid: ($blocks, $threads),
            settings: &[$(super::Setting::$setting),*],
            report: $report,
            launch: |device, grid, planted, input, out, counters| {
                $kernel::launch(device, grid, planted, input, out, counters)
            },
        }),*];

        mod finds {
            $(#[test]
            fn $kernel() {
                super::super::case(stringify!($kernel)).verify();
            })*
        }
    };
}

mod arithmetic;
mod barriers;
mod bounds;
mod global_races;
mod reports;
mod shared_races;
mod unwritten;

#[derive(PartialEq)]
enum Setting {
    /// `out` is allocated with `uninit`.
    Unwritten,
    /// The kernel has a fence, which not every device does.
    Fence,
    /// The fault is only reported on request.
    Nan,
    /// The fault could hang a GPU.
    Endless,
}

type Launch =
    fn(&Device, Grid, bool, &Buffer<u32>, &mut Buffer<u32>, &mut Buffer<u32>) -> isokern::Result<()>;

pub struct Case {
    name: &'static str,
    file: &'static str,
    source: &'static str,
    grid: (usize, usize),
    settings: &'static [Setting],
    report: &'static str,
    launch: Launch,
}

fn all() -> impl Iterator<Item = &'static Case> {
    [
        shared_races::CASES,
        global_races::CASES,
        unwritten::CASES,
        barriers::CASES,
        bounds::CASES,
        arithmetic::CASES,
    ]
    .into_iter()
    .flatten()
}

fn case(name: &str) -> &'static Case {
    all().find(|case| case.name == name).unwrap_or_else(|| panic!("no planted fault is called {name}"))
}

impl Case {
    fn run(&self, device: &Device, planted: bool) -> isokern::Result<Vec<u32>> {
        let input = device.upload(&Vec::from_iter(0..LENGTH as u32))?;
        let is_unwritten = self.settings.contains(&Setting::Unwritten);
        let mut out = if is_unwritten { device.uninit(LENGTH)? } else { device.zeros(LENGTH)? };
        let mut counters = device.zeros(4)?;
        (self.launch)(device, Grid::new(self.grid.0, self.grid.1), planted, &input, &mut out, &mut counters)?;
        out.to_vec()
    }

    fn check_device(&self, seed: u64, warp_size: u32) -> Device {
        let options =
            DeviceOptions::default().seed(seed).warp_size(warp_size).step_limit(10_000).check_overflow(true);
        Device::open_with("check", &options.stop_at_nan(self.settings.contains(&Setting::Nan))).unwrap()
    }

    fn verify(&self) {
        for (seed, warp_size) in [(0, 32), (1, 32), (2, 8), (3, 16)] {
            let device = self.check_device(seed, warp_size);
            self.verify_report(&self.run(&device, true).expect_err("the planted fault is found"));
            self.run(&device, false).expect("the twin is correct");
        }
    }

    fn verify_report(&self, error: &Error) {
        let fault = error.fault().unwrap_or_else(|| panic!("not a fault: {error}"));
        assert!(fault.message.contains(self.report), "{error}");
        assert_eq!((fault.kernel, fault.file), (self.name, self.file));
        let marked = self.marked_lines();
        assert!(marked.contains(&fault.line), "lines {marked:?} are marked: {error}");
        for line in marked {
            let is_named = line == fault.line || fault.message.contains(&format!("{}:{line} ", self.file));
            assert!(is_named, "line {line} is not named: {error}");
        }
    }

    fn marked_lines(&self) -> Vec<u32> {
        let start = format!("fn {}(", self.name);
        let kernel = (1..).zip(self.source.lines()).skip_while(|(_, line)| !line.starts_with(&start));
        let kernel = kernel.take_while(|(_, line)| *line != "}");
        let marked = |(number, line): (u32, &str)| match line.rsplit("// ").next() {
            Some("<-") => Some(number),
            Some("->") => Some(number + 1),
            _ => None,
        };
        kernel.filter_map(marked).collect()
    }
}

#[test]
fn twins_give_one_result_on_every_device() {
    for device in support::devices() {
        let info = device.info();
        if info.warp_size == 1 {
            support::skip("warps", format_args!("{device} has none"));
            continue;
        }
        for case in all().filter(|case| info.features.fence || !case.settings.contains(&Setting::Fence)) {
            let wanted = case.run(&case.check_device(0, info.warp_size), false).unwrap();
            assert_eq!(case.run(&device, false).unwrap(), wanted, "{} on {}", case.name, info.id);
        }
    }
}

/// Runs the fault that `ISOKERN_TEST_PLANTED` names, or all the twins, on the device of `ISOKERN_DEVICE`.
#[test]
#[ignore = "for tools/compare-sanitizers"]
fn run_for_another_sanitizer() {
    let device = Device::from_env().unwrap();
    let Ok(name) = std::env::var("ISOKERN_TEST_PLANTED") else {
        return all().for_each(|case| _ = case.run(&device, false).unwrap());
    };
    let case = case(&name);
    if case.settings.contains(&Setting::Endless) {
        println!("outcome: not run");
    } else {
        let outcome = case.run(&device, true).map_or_else(|error| error.reason().code(), |_| "nothing");
        println!("outcome: {outcome}");
    }
}
