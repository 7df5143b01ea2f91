//! The compiler of isokern. It knows no device, and it is not a stable API: use the `isokern` crate.
//!
//! ```text
//! syntax ─ front ─▶ ir ─┬─ interpreter
//!                       └─ passes ─▶ back ─▶ cubecl IR ─▶ CUDA │ HIP │ WGSL
//! ```

pub mod back;
pub mod front;
pub mod interpreter;
pub mod ir;
pub mod passes;
pub mod report;
pub mod syntax;

mod error;

pub use error::Error;
