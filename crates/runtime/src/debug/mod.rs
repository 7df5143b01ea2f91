//! What helps to find a fault in a kernel: tests on every backend, and tensors.

mod tensor;
pub mod testing;

pub use tensor::{TensorStorage, TensorView};
