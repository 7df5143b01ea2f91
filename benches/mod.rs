//! The benchmarks that `isokern bench` carries.

mod rivals;
mod workloads;

use isokern_bench::Suite;

pub fn suite() -> Suite<'static> {
    let mut suite = Suite::new();
    workloads::register(&mut suite);
    suite
}
