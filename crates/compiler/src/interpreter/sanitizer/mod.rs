//! Finds data races from the ordering that the kernel guarantees, whatever order its threads happened to run
//! in.
//!
//! Each access leaves a [`Stamp`] in its region's [`Shadow`] memory. A block's [`Order`] says whether
//! barriers and fences order an earlier stamp before a thread's current access.

mod knowledge;
mod order;
mod shadow;
#[cfg(test)]
mod tests;
mod verdict;

pub use order::{Order, Stamp};
pub use shadow::{Shadow, Touch};
pub use verdict::Verdict;
