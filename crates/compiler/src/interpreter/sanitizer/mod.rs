//! Judges accesses by what the kernel promises, not by the order in which its threads happened to run.
//!
//! Each access leaves a [`Stamp`] in its region's [`Shadow`]. A block's [`Order`] knows which stamps
//! its barriers and fences have put before a thread's present.

mod knowledge;
mod order;
mod shadow;
#[cfg(test)]
mod tests;
mod verdict;

pub use order::{Order, Stamp};
pub use shadow::{Shadow, Touch};
pub use verdict::Verdict;
