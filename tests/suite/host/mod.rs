//! The host's API.

mod buffers;
mod cpu_lanes;
mod cpu_rows;
mod devices;
mod environment;
mod faults;
mod graphs;
#[cfg(all(feature = "hip", target_os = "linux"))]
mod hip;
mod inspection;
mod kernels;
mod launches;
mod streams;
mod subscriber;
mod threads;
mod tuning;

use std::fmt::Debug;

use isokern::{Error, Reason};

#[track_caller]
fn refused<T: Debug>(result: isokern::Result<T>, reason: Reason) -> Error {
    let error = result.expect_err(reason.code());
    assert_eq!(error.reason(), reason, "{error}");
    error
}
