//! Prepares a kernel's functions, so that every later pass can take them one by one.

mod relay;
mod signatures;

use std::mem;

use crate::Error;
use crate::ir::{Kernel, link};

/// Leaves one table of regions, no check in any function, and parameters and results of types that the target has.
pub fn run(kernel: Kernel, computes_in_words: bool) -> Result<Kernel, Error> {
    if kernel.functions.is_empty() {
        return Ok(kernel);
    }
    signatures::run(relay::run(link(kernel))?, computes_in_words)
}

/// Runs a pass on each function of a linked kernel, callees first, and then on the kernel. Each has the common
/// regions and sites meanwhile.
pub fn each_body(
    mut kernel: Kernel,
    mut pass: impl FnMut(Kernel) -> Result<Kernel, Error>,
) -> Result<Kernel, Error> {
    for mut function in mem::take(&mut kernel.functions) {
        (function.regions, function.sites) = (kernel.regions, kernel.sites);
        function = pass(function)?;
        (kernel.regions, kernel.sites) = (mem::take(&mut function.regions), mem::take(&mut function.sites));
        kernel.functions.push(function);
    }
    pass(kernel)
}
