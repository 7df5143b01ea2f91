//! The benchmarks that `isokern bench` carries. `docs/internals/workloads.md` tells how to add one.

mod cpu;
mod fresh_process;
mod host;
mod reco;
mod rivals;
mod strict_math;
mod temporary;
mod workloads;

use isokern_bench::Suite;

pub use fresh_process::Probe;
pub use temporary::make_temporary_folders_with;

/// Every benchmark, in the order in which they run.
pub fn suite() -> Suite<'static> {
    let mut suite = Suite::new();
    workloads::register(&mut suite);
    reco::register(&mut suite);
    strict_math::register(&mut suite);
    host::register(&mut suite);
    cpu::register(&mut suite);
    suite
}
