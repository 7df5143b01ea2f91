//! The suites that run on every backend, as one binary.

mod bundled;
mod cluster;
mod debugging;
mod host;
mod language;
mod lowering;
mod manual;
mod math;
mod planted;
mod primitives;
mod regressions;
mod support;
mod tracking;

#[path = "../../examples"]
#[allow(dead_code, reason = "only their kernels are used here")]
mod examples {
    pub mod saxpy;
    pub mod select_hits;
    pub mod transpose;
}
