//! Benchmarks for the host's own backends, which run on no other device.

mod barrier;
pub mod check;
mod loops;

use isokern_bench::Suite;

pub fn register(suite: &mut Suite<'_>) {
    loops::register(suite);
    barrier::register(suite);
    check::register(suite);
}
