//! Passes that only remove.

pub mod compact;
pub mod dead;
pub mod overwritten;
