//! Containers of a fixed capacity, for locals, shared memory and the elements of a buffer.

mod array_vec;
mod atomic_vec;

pub use array_vec::ArrayVec;
pub use atomic_vec::AtomicVec;
pub(crate) use atomic_vec::{MOST_COUNTED, claim, length};
