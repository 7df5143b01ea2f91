//! The textbook kernels that `isokern bench` times. Each is written plainly: making it fast is the compiler's job.

mod diffusion;
mod gravity;
pub mod stream;
mod transposition;

pub use diffusion::{stencil, stencil_grid};
pub use gravity::nbody;
pub use transposition::{transpose, transpose_grid};

pub(crate) fn kernels() -> Vec<isokern::Kernel> {
    vec![nbody::kernel(), stencil::kernel(), transpose::kernel()]
}
