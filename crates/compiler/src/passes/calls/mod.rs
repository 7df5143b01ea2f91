//! Passes that tell a function what its calls have in common.

pub mod arguments;
pub mod regions;
