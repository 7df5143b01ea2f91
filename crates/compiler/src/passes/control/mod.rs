//! Passes that reshape control flow.

pub mod nest;
pub mod thread;
