//! Watches the expansion for code that would not mean the same on every device.

pub(super) mod aliasing;
pub(super) mod order;
pub(super) mod shared;
