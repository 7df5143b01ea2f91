//! The compiler of isokern, which knows no device. This crate is internal and promises nothing: use `isokern`.
//!
//! ```text
//! syntax ─ front ─▶ ir ─┬─ interpreter
//!                       └─ passes ─┬─▶ lanes
//!                                  └─▶ back ─▶ cubecl IR ─▶ CUDA │ HIP │ WGSL
//! ```

pub mod back;
pub mod front;
pub mod interpreter;
pub mod ir;
pub mod lanes;
pub mod passes;
pub mod report;
pub mod syntax;

mod error;
mod registers;
mod stack;

pub use error::Error;
pub use stack::on_deep_stack;
