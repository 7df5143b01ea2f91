//! The routines for `f32`.

mod coefficients;
#[path = "../routines/mod.rs"]
mod routines;
mod wide;

pub use routines::*;

type Real = f32;
type Bits = u32;
type SignedBits = i32;
