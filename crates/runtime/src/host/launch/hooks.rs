//! Lets `tools/platforms` take kernels to the compilers of GPUs that are not here.

use std::sync::OnceLock;

use isokern_compiler::front::Fixed;
use isokern_compiler::ir::MathMode;

use super::{CheckedLaunch, DEFAULT_BLOCK, programs};
use crate::backend::{self, Launch};
use crate::base::refuse;
use crate::host::emit::Form;
use crate::{Backend, Device, Inspection, Kernel, Result, Target};

/// What decides the code of a launch, but for its sizes.
#[derive(Clone, Debug)]
pub struct Launched {
    pub kernel: Kernel,
    fixed: Vec<Fixed>,
    block: [u32; 3],
    /// The last axis that has more than one thread.
    last_axis: usize,
    pub math: MathMode,
}

static WATCHER: OnceLock<fn(Launched)> = OnceLock::new();

/// Shows `watcher` every later launch of the process. Only the first call counts.
pub fn watch_launches(watcher: fn(Launched)) {
    WATCHER.get_or_init(|| watcher);
}

#[inline]
pub(super) fn announce(launch: &CheckedLaunch, fixed: &[Fixed], of_device: MathMode) {
    if let Some(watcher) = WATCHER.get() {
        let CheckedLaunch { kernel, groups, block, .. } = *launch;
        let last_axis = (0..3).rfind(|&axis| groups[axis] > 1 || block[axis] > 1).unwrap_or(0);
        let math = kernel.math().unwrap_or(of_device);
        watcher(Launched { kernel, fixed: fixed.into(), block, last_axis, math });
    }
}

impl Launched {
    /// The launch that [`Kernel::inspect`] assumes, in `precise` unless the kernel has its own mode.
    pub fn typical(kernel: Kernel) -> Self {
        let (block, math) =
            ([kernel.block().unwrap_or(DEFAULT_BLOCK), 1, 1], kernel.math().unwrap_or_default());
        Self { kernel, fixed: kernel.samples.into(), block, last_axis: 0, math }
    }

    /// The HIP for a large launch like this one. It is not compiled.
    pub fn in_hip(&self, architecture: &str) -> Result<Inspection> {
        let Self { kernel, ref fixed, block, last_axis, math } = *self;
        Ok(kernel.translate(Target::Hip, Some(architecture), Form::Like { fixed, block, last_axis, math })?.0)
    }

    /// Whether the two differ at most in their sizes.
    pub fn is_like(&self, other: &Self) -> bool {
        let traits = |it: &Self| (it.kernel.key(), it.block, it.math);
        traits(self) == traits(other) && self.fixed == other.fixed
    }
}

/// Compiles any HIP source with the options of a math mode.
pub fn compile_hip(name: &str, source: &str, architecture: &str, math: MathMode) -> Result<Vec<u8>> {
    backend::compile_offline(Target::Hip, name, source, architecture, math)
}

/// Has a `wgpu` device create the pipeline for a launch on empty buffers, and runs nothing.
pub fn create_pipeline(device: &Device, kernel: Kernel) -> Result<()> {
    if device.info().backend != Backend::Wgpu {
        refuse!(MissingFeature, "only `wgpu` has pipelines");
    }
    let (program, _) = programs::get(device.state(), kernel, kernel.samples)?;
    let mut arguments = vec![0_u128; program.signature().size() as usize / size_of::<u128>()];
    let launch = Launch {
        name: kernel.name(),
        program: &*program,
        groups: [0; 3],
        block: [kernel.block().unwrap_or(DEFAULT_BLOCK), 1, 1],
        min_blocks: None,
        arguments: bytemuck::cast_slice_mut(&mut arguments),
        buffers: &[],
    };
    // SAFETY: with no blocks, `wgpu` binds and dispatches nothing.
    unsafe { device.stream.timeline.raw.launch(launch) }.map(drop)
}
