//! Passes that remove dead code and unused ids.

pub mod compact;
pub mod dead;
pub mod overwritten;
