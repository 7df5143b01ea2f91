//! The suites that run on every backend, as one binary.

mod bundled;
mod cluster;
mod containers;
mod debugging;
mod host;
mod language;
mod limits;
mod lowering;
mod manual;
mod math;
mod parameters;
mod planted;
#[cfg(feature = "wgpu")]
mod platforms;
mod primitives;
mod regressions;
mod support;
mod tracking;
