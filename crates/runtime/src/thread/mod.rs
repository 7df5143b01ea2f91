//! What a thread on `cpu` knows of its launch, and how it reports a fault or prints.

pub mod context;
mod launch;
pub mod report;

pub(crate) use launch::Launch;
