//! Float functions that give the same bits on every device.
//!
//! `routines` is written once and compiled twice, as part of [`single`] and of [`double`], each of
//! which supplies a float type, its coefficients and integers of twice its width.
//!
//! The routines keep to three rules:
//!
//! - They use only operations that IEEE 754 defines exactly.
//! - They classify and compare through integers, since drivers assume that there is no NaN, and
//!   may read a subnormal as zero. No float operation has a subnormal operand or result that matters.
//! - They stay accurate if a product is fused with the sum that uses it, as `precise` allows.

// A cast that one precision needs is idle in the other.
#![allow(clippy::duplicate_mod, clippy::unnecessary_cast)]

pub mod double;
mod narrow;
pub mod single;
#[cfg(test)]
mod tests;

pub use narrow::{
    bf16_to_f32, f32_to_bf16, f32_to_f64, f32_to_half, f64_to_bf16, f64_to_f32, f64_to_half, half_to_f32,
};
