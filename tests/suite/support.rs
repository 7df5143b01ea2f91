//! The devices that the suites run on, and what happens when something that they need is absent.

#![allow(dead_code, reason = "which helpers are used depends on the features")]

use std::fmt::Display;
use std::io::Write;
use std::process::Command;
use std::sync::Mutex;

use isokern::{Backend, Device, DeviceOptions, Kernel, Reason, Target};

/// `cpu`, `check`, and the first device of each GPU backend that has one.
pub fn devices() -> Vec<Device> {
    devices_with(&DeviceOptions::default())
}

pub fn devices_with(options: &DeviceOptions) -> Vec<Device> {
    Backend::ALL.iter().rev().filter_map(|backend| open_with(backend.name(), options)).collect()
}

/// `None`, after a [`skip`], if the backend is absent. Any other failure to open it fails the test.
pub fn open(backend: &str) -> Option<Device> {
    open_with(backend, &DeviceOptions::default())
}

fn open_with(backend: &str, options: &DeviceOptions) -> Option<Device> {
    use Reason::{BackendDisabled, CompilerMissing, DriverMissing, NoSuchDevice};
    let absent = |error: isokern::Error| match error.reason() {
        BackendDisabled | DriverMissing | CompilerMissing | NoSuchDevice => skip(backend, error.message()),
        _ => panic!("{backend} is present, and does not open: {error}"),
    };
    Device::open_with(backend, options).map_err(absent).ok()
}

/// `None`, after a [`skip`], if the target's feature is off.
pub fn emit(kernel: Kernel, target: Target) -> Option<String> {
    let absent = |error: isokern::Error| match error.reason() {
        Reason::BackendDisabled => skip(target.name(), error.message()),
        _ => panic!("{error}"),
    };
    kernel.emit(target).map_err(absent).ok()
}

/// Compiles a kernel with NVRTC and hipRTC, which need no device.
pub fn compiles(kernel: Kernel) {
    let targets = [
        (Target::Cuda, "nvrtc", "sm_90"),
        (Target::Hip, "hiprtc", "gfx90a"),
        (Target::Hip, "hiprtc", "gfx942"),
        (Target::Hip, "hiprtc", "gfx1100"),
    ];
    for (target, compiler, architecture) in targets {
        match kernel.compile_for(target, architecture) {
            Ok(code) => assert!(code.starts_with(b"\x7fELF"), "no machine code for {architecture}"),
            Err(error) if matches!(error.reason(), Reason::CompilerMissing | Reason::BackendDisabled) => {
                skip(compiler, error.message());
            }
            Err(error) => panic!("{architecture}: {error}"),
        }
    }
}

/// Runs this test program again. One that is emulated needs its emulator, which `ISOKERN_TEST_EMULATOR` names.
pub fn this_program() -> Command {
    let program = std::env::current_exe().unwrap();
    let Some(emulator) = std::env::var_os("ISOKERN_TEST_EMULATOR") else { return Command::new(program) };
    let mut command = Command::new(emulator);
    command.arg(program);
    command
}

/// Says that a test is skipped if the device has no `f64`.
pub fn has_f64(device: &Device) -> bool {
    if !device.info().features.f64 {
        skip("f64", format_args!("{device} lacks it"));
    }
    device.info().features.f64
}

/// Says, once, that the tests which need `what` are skipped. Fails instead if `ISOKERN_REQUIRE` lists it,
/// which takes backends, or `ISOKERN_TEST_REQUIRE`, which takes the rest.
pub fn skip(what: &str, why: impl Display) {
    static ANNOUNCED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    for variable in ["ISOKERN_REQUIRE", "ISOKERN_TEST_REQUIRE"] {
        let required = std::env::var(variable).unwrap_or_default();
        let is_listed = required.split(',').any(|name| name.trim().eq_ignore_ascii_case(what));
        assert!(!is_listed, "{variable} lists {what}, but {why}");
    }

    let mut announced = ANNOUNCED.lock().unwrap();
    if !announced.iter().any(|name| name == what) {
        announced.push(what.into());
        // Not `eprintln!`, which the test harness hides.
        let _ = std::io::stderr()
            .write_all(format!("skipped: the tests that need {what}, because {why}\n").as_bytes());
    }
}
