//! The suites that run on every backend, as one binary.

mod host;
mod lowering;
mod support;
