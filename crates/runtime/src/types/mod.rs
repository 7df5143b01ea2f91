//! The types that kernels are written with.

mod atomic;
mod global;
mod shared;
mod stored;

pub use atomic::{Atomic, AtomicInteger, AtomicNumber};
pub use global::{Global, View};
pub(crate) use global::{Iter, IterMut};
pub use shared::{Shared, shared};
pub use stored::{DeviceType, Storable, Value};
