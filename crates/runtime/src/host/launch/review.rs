//! Lets isokern's own suite see every kernel that it launches, to compile it for platforms that it does not run on.

use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use isokern_compiler::Error;
use isokern_compiler::front::{Fixed, Options};
use isokern_compiler::ir::{self, MathMode};

use super::DEFAULT_BLOCK;
use crate::backend::compile_stage;
use crate::base::Lock;
use crate::host::emit::WGSL_HARDWARE;
use crate::{Kernel, Result};

/// Takes a kernel that is expanded for WGSL, and its block size.
type Reviewer = fn(ir::Kernel, u32) -> Result<(), Error>;

/// Once set, it is given each kernel in each math mode that any device compiles. Its error fails the launch.
pub static REVIEWER: OnceLock<Reviewer> = OnceLock::new();

pub(super) fn if_wanted(kernel: Kernel, fixed: &[Fixed], math: MathMode) -> Result<()> {
    static SEEN: LazyLock<Lock<HashSet<(usize, MathMode)>>> = LazyLock::new(Lock::default);
    match REVIEWER.get() {
        Some(&reviewer) if SEEN.lock().insert((kernel.key(), math)) => show(kernel, fixed, math, reviewer),
        _ => Ok(()),
    }
}

/// Gives a kernel to a reviewer without a launch.
///
/// # Errors
/// The reviewer's.
pub fn review(kernel: Kernel, reviewer: Reviewer) -> Result<()> {
    show(kernel, kernel.samples, kernel.math().unwrap_or_default(), reviewer)
}

fn show(kernel: Kernel, fixed: &[Fixed], math: MathMode, reviewer: Reviewer) -> Result<()> {
    compile_stage(kernel.name(), || {
        let expanded =
            kernel.expand(fixed, &Options { math, hardware: WGSL_HARDWARE, ..Options::default() })?;
        reviewer(expanded, kernel.block().unwrap_or(DEFAULT_BLOCK))
    })
}
