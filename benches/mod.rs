//! The benchmarks that `isokern bench` carries.

use isokern_bench::Suite;

pub fn suite() -> Suite<'static> {
    Suite::new()
}
