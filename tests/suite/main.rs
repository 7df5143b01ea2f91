//! The suites that run on every backend, as one binary.

mod bundled;
mod cluster;
mod host;
mod lowering;
mod regressions;
mod support;
