//! What `#[isokern::test]` calls.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use crate::{Device, Reason};

/// Runs a test on a device of its own. Gives `None`, and says so, if the backend is absent.
///
/// # Panics
/// As a failing test does: if the backend is present and does not open, or if `ISOKERN_REQUIRE` lists it.
pub fn on_backend<R>(backend: &'static str, test: impl FnOnce(&Device) -> R) -> Option<R> {
    use Reason::{BackendDisabled, CompilerMissing, DriverMissing, NoSuchDevice};
    static ANNOUNCED: Mutex<Vec<&str>> = Mutex::new(Vec::new());

    let error = match Device::open(backend) {
        Ok(device) => {
            let result = test(&device);
            // A fault that the test never waited for must fail it too.
            device.sync().unwrap_or_else(|error| panic!("after the test had returned: {error}"));
            return Some(result);
        }
        Err(error) => error,
    };
    let required = std::env::var("ISOKERN_REQUIRE").unwrap_or_default();
    let is_absent =
        matches!(error.reason(), BackendDisabled | DriverMissing | CompilerMissing | NoSuchDevice);
    assert!(is_absent, "{backend} does not open: {error}");
    assert!(
        required.split(',').all(|name| name.trim() != backend),
        "ISOKERN_REQUIRE lists {backend}: {error}"
    );

    let mut announced = ANNOUNCED.lock().unwrap_or_else(PoisonError::into_inner);
    if !announced.contains(&backend) {
        announced.push(backend);
        // Not `eprintln!`, which the test harness hides.
        let _ = writeln!(std::io::stderr(), "skipped: the tests on {backend}, because {}", error.message());
    }
    None
}
