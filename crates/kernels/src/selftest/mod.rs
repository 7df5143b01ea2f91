//! Checks that a device keeps isokern's promises.

pub mod accuracy;
pub mod conformance;
mod exact;
