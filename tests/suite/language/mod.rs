//! Whatever compiles in a kernel means what it means in Rust, on every backend.

use isokern::DeviceOptions;
use isokern::prelude::*;
use isokern_kernels::selftest::conformance::{self, Verdict};

use crate::support::devices_with;

/// Makes a test of each function: a kernel calls it on every device, for each of [`INPUTS`], and
/// must get what the host gets from the function as written.
macro_rules! same_as_host {
    ($($(#[$attribute:meta])* fn $name:ident($input:ident: i32) -> $output:ty $body:block)*) => {$(
        #[test]
        fn $name() {
            #[device]
            #[allow(clippy::all, reason = "each construct is there to be tested")]
            $(#[$attribute])*
            fn function($input: i32) -> $output $body

            #[kernel]
            fn apply(inputs: &[i32], outputs: &mut Global<$output>) {
                let i = get_global_id(0);
                outputs[i] = function(inputs[i]);
            }

            crate::language::compare(function, |device, grid, inputs, outputs| apply::launch(device, grid, inputs, outputs));
        }
    )*};
}

/// What only shows once calls are resolved is refused at the launch, by every device alike. The kernel's parameter is
/// a `Global` of the given type, or else of `u32`.
macro_rules! refusals {
    (of $element:ty; $($test:ident: $advice:literal, |$values:ident| $body:block)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn refused($values: &mut Global<$element>) $body

            for device in crate::support::devices() {
                let error = refused::launch(&device, Grid::new(1, 1), &mut device.zeros(2).unwrap()).unwrap_err();
                assert_eq!(error.reason(), isokern::Reason::UnsupportedKernel, "{device}: {error}");
                assert!(error.message().contains($advice) && error.message().contains(file!()), "{device}: {error}");
            }
        }
    )*};
    ($($tests:tt)*) => { refusals! { of u32; $($tests)* } };
}

mod chains;
mod closures;
mod complex;
mod control;
mod corners;
mod data;
mod faults;
mod generics;
mod iterators;
mod literals;
mod memory;
mod modules;
mod names;
mod namesakes;
mod numbers;
mod own_impls;
mod own_macros;
mod proofs;
mod qualifiers;
mod recursion;
mod references;
mod spliced;
mod standard;
mod stateful;
mod std_traits;
mod stored_enums;

const INPUTS: [i32; 14] = [0, 1, 2, 3, 4, 5, 7, 12, 31, 100, -1, -2, -7, -100];

/// `check` reports overflow unless it is told that the kernel means to wrap.
fn wrapping_devices() -> Vec<Device> {
    devices_with(&DeviceOptions::default().check_overflow(false))
}

#[test]
fn every_device_passes_the_conformance_suite() {
    for device in wrapping_devices() {
        for case in conformance::run(&device) {
            match case.verdict {
                Verdict::Passed => {}
                Verdict::Skipped(reason) => crate::support::skip(case.name, reason),
                failed => panic!("{device}, {}: {failed:?}", case.name),
            }
        }
    }
}

fn compare<T: DeviceType + PartialEq + std::fmt::Debug>(
    host: impl Fn(i32) -> T,
    launch: impl Fn(&Device, Grid, &Buffer<i32>, &mut Buffer<T>) -> isokern::Result<()>,
) {
    for device in wrapping_devices() {
        let inputs = device.upload(&INPUTS).unwrap();
        let mut outputs = device.zeros(INPUTS.len()).unwrap();
        launch(&device, Grid::new(2, INPUTS.len() / 2), &inputs, &mut outputs)
            .unwrap_or_else(|error| panic!("{device}: {error}"));
        let outputs = outputs.to_vec().unwrap_or_else(|error| panic!("{device}: {error}"));
        for (input, output) in INPUTS.into_iter().zip(outputs) {
            assert_eq!(output, host(input), "{device}, for {input}");
        }
    }
}
