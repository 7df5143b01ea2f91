//! What helps to find a fault in a kernel: tests on every backend, traces and tensors.

#[doc(hidden)]
pub mod address;
pub(crate) mod line;
mod tensor;
pub mod testing;
#[doc(hidden)]
pub mod trace;

pub use tensor::{TensorStorage, TensorView};

/// Prints one line for a warp, with each argument lane by lane: `x = [1,2,_,4]`.
///
/// `_` stands for a lane that is not executing. It takes what `println!` takes. On the host there
/// is one lane.
#[macro_export]
macro_rules! warp_println {
    ($($format:tt)*) => {
        ::std::println!($($format)*)
    };
}
