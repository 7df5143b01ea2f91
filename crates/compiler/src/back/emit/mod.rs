//! Writes a legal kernel as source.
//!
//! cubecl writes its statements. A dialect's module spells those that cubecl has no instruction for,
//! and puts the frame round them: the declarations and the signature, where cubecl has no by-value
//! block, read-only binding or launch bounds to offer.

#[cfg(feature = "cpp")]
pub mod cpp;
#[cfg(feature = "wgsl")]
pub mod wgsl;

mod arrays;
mod operations;
mod text;
mod translate;
