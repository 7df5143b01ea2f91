//! Writes a legalised kernel as source.
//!
//! cubecl writes its statements. Each dialect's module writes those that cubecl has no instruction for. It
//! also writes the declarations and the signature, since cubecl has no by-value argument block, read-only
//! binding or launch bounds.

#[cfg(feature = "cpp")]
pub mod cpp;
#[cfg(feature = "wgsl")]
pub mod wgsl;

mod arrays;
mod functions;
mod operations;
mod text;
mod translate;
