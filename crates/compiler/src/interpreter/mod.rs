//! Runs a kernel on one host thread and checks every access. It is the engine of the `check` device, and the
//! reference that the passes are tested against.
//!
//! `code` flattens the statement tree into instructions, `machine` runs each of them for up to 64 threads at
//! a time, and `sanitizer` looks for races among their accesses.

mod code;
mod machine;
mod sanitizer;
#[cfg(test)]
mod tests;

use crate::ir::Kernel;
use crate::report::Outcome;

/// A kernel that is ready to be interpreted.
pub struct Program {
    code: code::Code,
}

impl Program {
    /// Prepares a kernel, as the front end or any pass leaves it. One with functions must be simplified.
    pub fn new(kernel: Kernel) -> Self {
        Self { code: code::compile(kernel) }
    }

    /// The kernel's signature and tables. Its body is empty.
    pub fn kernel(&self) -> &Kernel {
        &self.code.kernel
    }

    /// The memory that a sanitized launch allocates at its start: the shadows, and the state of one block.
    pub fn working_bytes(&self, block: [u32; 3], buffers: &[Memory<'_>]) -> u64 {
        machine::working_bytes(&self.code, block, buffers)
    }

    /// Runs `groups` blocks of `block` threads, at most 65,536, to their end.
    ///
    /// `arguments` is laid out by the kernel's signature, though its header need not be filled in.
    /// `buffers` are in the order of their numbers, and each holds exactly the kernel's elements.
    pub fn run(
        &self,
        settings: &Settings,
        groups: [u32; 3],
        block: [u32; 3],
        arguments: &[u8],
        buffers: &mut [Memory<'_>],
    ) -> Outcome {
        machine::run(&self.code, settings, groups, block, arguments, buffers)
    }
}

/// How a launch is run, and what it reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The lanes of a warp, from 1 to 64.
    pub warp_size: u32,
    /// Chooses the order of the blocks, and of the threads in a block. 0 is the order of their ranks.
    pub seed: u64,
    /// How many loop iterations one thread may make. The threads of a block may together make 16 times as
    /// many, or 16 times the default if that is more.
    pub step_limit: u64,
    /// Whether to report the first NaN that is read from or written to shared or device memory.
    pub stop_at_nan: bool,
    /// Whether to report more than failed checks.
    pub sanitize: bool,
    /// Whether to report every thread that misses a barrier or a warp operation, even by returning early.
    /// Code that is generated for a GPU must pass this stricter test.
    pub needs_everyone: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            warp_size: 32,
            seed: 0,
            step_limit: 10_000_000,
            stop_at_nan: false,
            sanitize: true,
            needs_everyone: false,
        }
    }
}

/// For each byte of a buffer, whether anything has written it. Slice and copy it with the bytes.
pub type WrittenMap = [bool];

/// One buffer of a launch. Without a map, all of it counts as written.
#[allow(missing_docs)]
pub enum Memory<'a> {
    Read { bytes: &'a [u8], written: Option<&'a WrittenMap> },
    Write { bytes: &'a mut [u8], written: Option<&'a mut WrittenMap> },
}

impl Memory<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Read { bytes, .. } => bytes,
            Self::Write { bytes, .. } => bytes,
        }
    }

    fn written(&self) -> Option<&WrittenMap> {
        match self {
            Self::Read { written, .. } => *written,
            Self::Write { written, .. } => written.as_deref(),
        }
    }

    fn reborrow(&mut self) -> Memory<'_> {
        match self {
            Self::Read { bytes, written } => Memory::Read { bytes, written: *written },
            Self::Write { bytes, written } => Memory::Write { bytes, written: written.as_deref_mut() },
        }
    }
}
