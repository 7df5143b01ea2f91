//! One module for each subcommand.

pub mod bench;
pub mod cluster;
pub mod completions;
pub mod demo;
pub mod devices;
pub mod emit;
pub mod reco;
pub mod selftest;
pub mod simulate;
