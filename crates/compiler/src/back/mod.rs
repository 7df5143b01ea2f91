//! From the IR to CUDA, HIP or WGSL.
//!
//! `legalise` rewrites a kernel into the subset of the IR that the target supports, and `emit` has cubecl
//! write that as source.

#[cfg_attr(not(any(feature = "cpp", feature = "wgsl")), allow(dead_code))]
pub mod records;

#[cfg(any(feature = "cpp", feature = "wgsl"))]
mod emit;
#[cfg(any(feature = "cpp", feature = "wgsl"))]
#[cfg_attr(not(all(feature = "cpp", feature = "wgsl")), allow(dead_code, reason = "it serves both"))]
mod legalise;
mod quirks;
mod target;

pub use quirks::Quirks;
pub use target::{
    Binding, Coarsening, Dialect, Dispatch, Features, Source, Target, WGSL_NARROW, WGSL_SUBGROUPS,
    WIDEST_ACCESS,
};

use crate::ir::Kernel;
use crate::{Error, on_deep_stack};

/// Generates the source of a specialised kernel. The same input always gives the same text.
pub fn generate(kernel: Kernel, target: &Target) -> Result<Source, Error> {
    // cubecl reports what it cannot write by panicking.
    on_deep_stack(|| lower(kernel, target))
}

#[cfg_attr(not(any(feature = "cpp", feature = "wgsl")), allow(unused_variables))]
fn lower(kernel: Kernel, target: &Target) -> Result<Source, Error> {
    match target.dialect {
        #[cfg(feature = "cpp")]
        Dialect::Cuda | Dialect::Hip => emit::cpp::source(&legalise::run(kernel, target)?, target),
        #[cfg(feature = "wgsl")]
        Dialect::Wgsl => emit::wgsl::source(&legalise::run(kernel, target)?, target),
        #[allow(unreachable_patterns)]
        dialect => Err(Error::Internal(format!("this build cannot generate {dialect:?} source"))),
    }
}
