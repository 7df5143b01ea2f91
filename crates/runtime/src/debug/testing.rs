//! What `#[isokern::test]` calls.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use crate::{Backend, Device, Error, Reason};

/// Runs a test on a device of its own. Gives `None`, and says so, if the backend is absent.
///
/// # Panics
/// As a failing test does: if the backend is present and does not open, or if `ISOKERN_REQUIRE` lists it.
pub fn on_backend<R>(backend: &'static str, test: impl FnOnce(&Device) -> R) -> Option<R> {
    use Reason::{BackendDisabled, CompilerMissing, DriverMissing, NoSuchDevice};
    static ANNOUNCED: Mutex<Vec<&str>> = Mutex::new(Vec::new());

    let is_required = required().iter().any(|required| required.name() == backend);
    let error = match Device::open(backend) {
        // A fault that the test never waited for must fail it too.
        Ok(device) => match device.then_sync_all(|| test(&device)) {
            Ok(result) => return Some(result),
            Err(error) => panic!("after the test had returned: {error}"),
        },
        Err(error) => error,
    };
    let is_absent =
        matches!(error.reason(), BackendDisabled | DriverMissing | CompilerMissing | NoSuchDevice);
    assert!(is_absent, "{backend} does not open: {error}");
    assert!(!is_required, "ISOKERN_REQUIRE lists {backend}: {error}");

    let mut announced = ANNOUNCED.lock().unwrap_or_else(PoisonError::into_inner);
    if !announced.contains(&backend) {
        announced.push(backend);
        // Not `eprintln!`, which the test harness hides; and one write, so that the harness's lines stay out of it.
        let line = format!("skipped: the tests on {backend}, because {}\n", error.message());
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
    None
}

/// A misspelt name must not let a test be skipped.
fn required() -> Vec<Backend> {
    let list = std::env::var_os("ISOKERN_REQUIRE").unwrap_or_default();
    let list = list.to_string_lossy();
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    let refuse = |error: Error| panic!("in ISOKERN_REQUIRE, {}", error.message());
    names.map(|name| name.parse().unwrap_or_else(refuse)).collect()
}
