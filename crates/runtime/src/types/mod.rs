//! The types that kernels are written with.

mod atomic;
mod cells;
mod global;
mod shared;
mod stored;

pub use atomic::{Atomic, AtomicInteger, AtomicNumber};
pub(crate) use cells::Cells;
pub use global::{Global, View};
pub(crate) use global::{Iter, IterMut};
pub use shared::{Shared, shared};
pub use stored::{DeviceType, Element, Flaw, NoOwnFlaw, Storable, Value, is_valid_in_variant};
