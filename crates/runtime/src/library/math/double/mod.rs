//! The routines for `f64`.

mod coefficients;
#[path = "../routines/mod.rs"]
mod routines;
mod wide;

pub use routines::*;

type Real = f64;
type Bits = u64;
type SignedBits = i64;
