//! Watches the expansion for code that would not mean the same on every device.

pub(super) mod namesakes;
pub(super) mod shared;
mod size;
