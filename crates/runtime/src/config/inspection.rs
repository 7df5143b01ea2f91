//! What a launch runs on a GPU.

use std::fmt;

/// The code of one launch, from [`Device::inspect`](crate::Device::inspect) or
/// [`Kernel::inspect`](crate::Kernel::inspect). It prints as the source, with the rest in a comment above it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inspection {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The generated source. It is right only for launches like this one.
    pub source: String,
    /// The checks that could not be proven to pass, in the order of their lines.
    pub checks: Vec<RemainingCheck>,
    /// The threads of a block, on each axis.
    pub block: [u32; 3],
    /// How many of the grid's blocks are merged into each one that is launched.
    pub merged_blocks: u32,
    /// The shared memory of a launched block.
    pub shared_bytes: u64,
    /// The registers of a thread; on AMD's GPUs, the vector registers. This and the next two come from NVRTC or
    /// hipRTC, and are `None` where neither has run.
    pub registers: Option<u32>,
    /// The bytes of a thread's values that found no register.
    pub spilled_bytes: Option<u32>,
    /// A thread's local memory, which holds its spills and the arrays that it indexes at run time.
    pub local_bytes: Option<u32>,
}

/// A check that a launch makes as it runs. It prints like ``src/main.rs:12: index into `x` ``.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct RemainingCheck {
    /// The source file.
    pub file: &'static str,
    /// The line in it.
    pub line: u32,
    /// What is checked, in words.
    pub subject: String,
}

impl fmt::Display for RemainingCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.subject)
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, source, checks, block: [x, y, z], merged_blocks, shared_bytes, .. } = self;
        writeln!(f, "// kernel: {kernel}\n// block: {x}x{y}x{z}\n// merged blocks: {merged_blocks}")?;
        writeln!(f, "// shared bytes: {shared_bytes}")?;
        let figures = [
            ("registers", self.registers),
            ("spilled bytes", self.spilled_bytes),
            ("local bytes", self.local_bytes),
        ];
        for (name, figure) in figures {
            figure.map_or(Ok(()), |figure| writeln!(f, "// {name}: {figure}"))?;
        }
        writeln!(f, "// checks: {}", checks.len())?;
        checks.iter().try_for_each(|check| writeln!(f, "//   {check}"))?;
        write!(f, "\n{source}")
    }
}
