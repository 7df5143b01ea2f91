//! What source is generated for, and what comes back.

use super::Quirks;
use crate::ir::{Kernel, Site};

/// The most bytes that a GPU loads or stores at once.
pub const WIDEST_ACCESS: u64 = 16;

/// The directives of a WGSL shader that uses subgroups. All the lanes of a subgroup reach each of its operations, which
/// WGSL's analysis cannot tell where other subgroups skip it.
pub const WGSL_SUBGROUPS: &str = "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n";

/// WGSL has no type of under 32 bits. An `array<u32>` whose name has one of these endings stands for an array of integers
/// with so many bits, which a load extends and a store truncates.
pub const WGSL_NARROW: [(&str, u32); 2] = [("_in_8_bits", 8), ("_in_16_bits", 16)];

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Dialect {
    Cuda,
    Hip,
    Wgsl,
}

/// What a device can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// `f64` arithmetic. It is only used together with `int64`.
    pub f64: bool,
    /// 64-bit integers. Without them, each becomes a pair of words.
    pub int64: bool,
    /// Every atomic operation on 64-bit integers.
    pub atomic64: bool,
    /// Warp operations and warp barriers.
    pub subgroups: bool,
    /// A fence between blocks.
    pub fence: bool,
    /// How many bytes a WGSL `var<immediate>` may hold; 0 if there is none.
    pub immediate_bytes: u32,
    /// WGSL only: outside `fast`, the driver rounds each float operation as written, and keeps NaN, infinity and -0.
    pub exact_floats: bool,
    /// WGSL only: outside `fast`, it flushes no subnormal to zero.
    pub subnormals: bool,
    /// WGSL only: `atomic<f32>` in buffers, which may then be bound twice.
    pub float_atomics: bool,
    /// WGSL only: the backend honours [`WGSL_NARROW`].
    pub narrow_buffers: bool,
}

impl Features {
    /// Those of every CUDA and HIP device.
    pub const NATIVE: Self = Self {
        f64: true,
        int64: true,
        atomic64: true,
        subgroups: true,
        fence: true,
        immediate_bytes: 0,
        exact_floats: false,
        subnormals: false,
        float_atomics: false,
        narrow_buffers: false,
    };
}

/// What source is generated for.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Target {
    /// The language.
    pub dialect: Dialect,
    /// The threads of a block, on each axis.
    pub block: [u32; 3],
    /// How many blocks should fit a multiprocessor at once.
    pub min_blocks: Option<u32>,
    /// The lanes of a warp.
    pub warp_size: u32,
    /// What the device can do.
    pub features: Features,
    /// What its driver gets wrong.
    pub quirks: Quirks,
    /// The functions to call in place of the float operations that it gets wrong, found by their names and types.
    /// They touch no memory, and have no loop, check or call.
    pub repairs: &'static [Kernel],
    /// Whether each buffer starts at a multiple of [`WIDEST_ACCESS`] bytes.
    pub aligned: bool,
    /// Lets one launched block do the work of several.
    pub coarsening: Option<Coarsening>,
    /// What the backend knows of the launch.
    pub dispatch: Dispatch,
}

/// What is unusual about a launch, and costs instructions that others are spared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dispatch {
    /// The driver may get the grid in parts, so the argument block has its size and the part's first block.
    pub is_in_parts: bool,
    /// A buffer may be fine-grained memory, on which AMD's atomic addition of floats does nothing.
    pub may_be_fine_grained: bool,
}

impl Dispatch {
    /// That of every WGSL shader: WebGPU's limit of 65,535 blocks holds along x too, so many launches are past it.
    pub const WGSL: Self = Self { is_in_parts: true, may_be_fine_grained: false };
}

/// Allows neighbouring blocks to be merged into one. [`Source::coarsening`] says how many were.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Coarsening {
    /// The axis on which they are neighbours.
    pub axis: u8,
    /// Merge this many blocks if the kernel allows it, even where that is slower.
    pub forced: Option<u32>,
}

impl Coarsening {
    /// With fewer threads, the coarsened launch would not fill a large GPU.
    const LEAST_THREADS: u64 = 1 << 21;
    /// The fewest blocks on the axis, so that the remainder after merging is a small share.
    const LEAST_BLOCKS: u32 = 32;

    /// The coarsening that suits a launch. It prefers the last axis, whose neighbouring blocks are the
    /// likeliest to read the same elements.
    pub fn of(groups: [u32; 3], block: [u32; 3], forced: Option<u32>) -> Option<Self> {
        let threads =
            groups.into_iter().chain(block).fold(1, |all, size| u64::saturating_mul(all, size.into()));
        let least = if forced.is_some() { 2 } else { Self::LEAST_BLOCKS };
        if forced.is_none() && threads < Self::LEAST_THREADS {
            return None;
        }
        (0..3).rev().find(|&axis| groups[usize::from(axis)] >= least).map(|axis| Self { axis, forced })
    }
}

/// A generated kernel.
#[derive(Clone, Debug)]
pub struct Source {
    /// The source, which needs no header.
    pub text: String,
    /// The name of its entry point.
    pub entry: String,
    /// In C++, the pointer parameters in order. In WGSL, `@binding(i)` of group 0.
    pub bindings: Vec<Binding>,
    /// Whether the argument block is one last by-value parameter in C++, or `var<immediate>` in WGSL.
    pub arguments_inline: bool,
    /// In C++, the dynamic shared memory to pass at launch: 0 for up to 48 KiB, which is declared
    /// statically. In WGSL, all of the workgroup memory.
    pub shared_bytes: u32,
    /// WGSL only: the arrays that each thread has to itself.
    pub local_bytes: u64,
    /// Divide the number of blocks on the axis of [`Target::coarsening`] by this, rounding up, to launch it.
    pub coarsening: u32,
    /// The contents of [`Binding::Tables`]: the constants that are too large to be in the text.
    pub tables: Vec<u8>,
    /// The sites that the kernel's records refer to.
    pub sites: Vec<Site>,
}

/// Memory that a launch binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// One of the kernel's buffers. One that it never accesses is not listed.
    Buffer {
        /// Its place among the buffer parameters.
        number: u32,
        /// Whether it is bound for writing.
        writable: bool,
    },
    /// The argument block, read-only, unless it is inline.
    Arguments,
    /// The stream's [`records`](super::records).
    Records,
    /// C++ only, and listed with `Records`: a `u32` in mapped host memory. A thread that writes a
    /// record sets it to 1, so the host need not download the header to see that there is none.
    Alarm,
    /// WGSL only: [`Source::tables`], read-only.
    Tables,
}
