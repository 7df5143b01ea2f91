//! What the native form of a device function is written with: its operators, its indexing, and a kernel's entry.

pub mod access;
pub(crate) mod arguments;
pub(crate) mod entry;
pub mod fields;
pub mod operators;
pub(crate) mod rows;
pub mod wrapping;
