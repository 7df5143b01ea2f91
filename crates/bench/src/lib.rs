//! Checks, times and compares kernels on any isokern device. `isokern bench` is built on it.
//!
//! ```
//! use anyhow::ensure;
//! use isokern::prelude::*;
//! use isokern_bench::{Benchmark, Implementation, OURS, Options, Suite};
//!
//! #[kernel]
//! fn halve(x: &[f32], y: &mut Global<f32>) {
//!     let i = get_global_id(0);
//!     if i < y.len() {
//!         y[i] = 0.5 * x[i];
//!     }
//! }
//!
//! let mut suite = Suite::new();
//! suite.group(["mine/halve"], |bench| {
//!     let device = bench.device();
//!     let n = if bench.is_quick() { 1 << 10 } else { 1 << 26 };
//!     let (x, mut y) = (device.upload(&vec![3.0_f32; n])?, device.zeros::<f32>(n)?);
//!     let ours = Implementation::on_stream(
//!         OURS,
//!         &device,
//!         |y: &mut Buffer<f32>| Ok(halve::launch(&device, Grid::covering(n), &x, y)?),
//!         |y| {
//!             ensure!(y.to_vec()?.iter().all(|&half| half == 1.5), "an element is not halved");
//!             Ok(())
//!         },
//!     );
//!     bench.measure(&mut y, Benchmark::new("mine/halve").bytes(8 * n as u64).with(ours));
//!     Ok(())
//! });
//!
//! let report = suite.run(&[Device::open("cpu")?], &Options::default().quick(true))?;
//! println!("{report}");
//! assert!(report.failures.is_empty());
//! # Ok::<(), anyhow::Error>(())
//! ```

mod benchmark;
mod implementation;
mod report;
mod run;
#[cfg(test)]
mod tests;

pub use benchmark::Benchmark;
pub use implementation::Implementation;
pub use report::{Comparison, DeviceRecord, Host, Measurement, Omission, Peak, Report};
pub use run::{Bench, Options, Suite};

/// The name of the implementation that the others are compared with.
pub const OURS: &str = "isokern";

#[cfg(doctest)]
#[doc = include_str!("../../../docs/benchmarking.md")]
struct Manual;
