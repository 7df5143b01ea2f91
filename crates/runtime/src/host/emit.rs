//! A kernel's source and machine code, with no device.

use isokern_compiler::Error;
use isokern_compiler::back::{self, Coarsening, Dialect, Dispatch, Features, Quirks};
use isokern_compiler::front::{Fixed, Hardware, Options};
use isokern_compiler::ir::{MathMode, Scalar, Scope, Statement};
use isokern_compiler::passes::{self, Variant};

use super::launch::DEFAULT_BLOCK;
use crate::backend::{self, compile_stage};
use crate::base::log;
use crate::base::refuse;
use crate::library::trace;
use crate::{DeviceOptions, Inspection, Kernel, Result, Target};

/// Which launches some code is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form<'a> {
    General,
    Typical,
    /// Typical, but for these. The grid is long on its last axis.
    Like {
        fixed: &'a [Fixed],
        block: [u32; 3],
        last_axis: usize,
        math: MathMode,
    },
}

/// What a typical GPU computes by itself through WGSL.
pub(super) const WGSL_HARDWARE: Hardware = Hardware {
    has_math_library: false,
    fuses: true,
    fma_flushes: &[Scalar::F32, Scalar::F64],
    reduces_angles: true,
};

/// Enough to fill any GPU.
const TYPICAL_THREADS: u32 = 1 << 24;

impl Kernel {
    /// The source for a typical GPU, in the form that assumes nothing about a launch's sizes. A real launch
    /// runs one with fewer checks, which [`Kernel::inspect`] shows.
    ///
    /// The block size is the kernel's own, or else 256. The math mode is the kernel's own, or else
    /// that of `ISOKERN_MATH`. WGSL is standard, unless its first line says what it needs of wgpu.
    ///
    /// # Errors
    /// `BackendDisabled` if the target's Cargo feature is off, and `UnsupportedKernel` or `MissingFeature`
    /// if the kernel cannot be translated.
    pub fn emit(&self, target: Target) -> Result<String> {
        log::outcome("", Some(self.name()), || Ok(self.translate(target, None, Form::General)?.0.source))
    }

    /// The code of a typical launch: a large one on whole buffers, in which every check that sizes can prove is proven.
    /// It needs no device. [`Device::inspect`](crate::Device::inspect) shows that of an actual launch.
    ///
    /// The block size and the math mode are as for [`Kernel::emit`], and a `#[specialize]` parameter stays a variable. With an
    /// architecture such as `sm_90` it is compiled too, which gives its registers and spills.
    ///
    /// # Errors
    /// As for [`Kernel::emit`], and with an architecture as for [`Kernel::compile_for`].
    pub fn inspect(&self, target: Target, architecture: Option<&str>) -> Result<Inspection> {
        log::outcome("", Some(self.name()), || {
            let (mut inspection, math) = self.translate(target, architecture, Form::Typical)?;
            if let Some(architecture) = architecture {
                backend::measure_offline(target, &mut inspection, architecture, math)?;
            }
            Ok(inspection)
        })
    }

    /// Compiles the kernel with NVRTC or hipRTC for an architecture such as `sm_90` or `gfx942`, and
    /// returns the machine code.
    ///
    /// # Errors
    /// As for [`Kernel::emit`]; also `InvalidArgument` for WGSL or a malformed architecture,
    /// `CompilerMissing` and `CompileFailed`.
    pub fn compile_for(&self, target: Target, architecture: &str) -> Result<Vec<u8>> {
        log::outcome("", Some(self.name()), || {
            let (Inspection { source, .. }, math) =
                self.translate(target, Some(architecture), Form::General)?;
            backend::compile_offline(target, self.name(), &source, architecture, math)
        })
    }

    /// The IR of a launch that lets the optimiser assume all it can, for snapshot tests. Its text is not stable.
    #[doc(hidden)]
    pub fn emit_ir(&self) -> Result<String> {
        compile_stage(self.name(), || {
            let plan = passes::optimise(self.expand(self.samples, &Options::default())?);
            Ok(plan
                .specialise(plan.best_variant(), [self.block().unwrap_or(DEFAULT_BLOCK), 1, 1])
                .to_string())
        })
    }

    pub(super) fn translate(
        &self,
        target: Target,
        architecture: Option<&str>,
        form: Form,
    ) -> Result<(Inspection, MathMode)> {
        let warp_size = warp_size(target, architecture)?;
        target.check_built_in()?;
        trace::validate()?;
        let usual_math =
            self.math().unwrap_or(DeviceOptions::default().resolve()?.math.unwrap_or_default().in_ir());
        let (dialect, hardware, features, quirks) = match target {
            Target::Cuda => (Dialect::Cuda, Hardware::default(), Features::NATIVE, Quirks::cuda()),
            Target::Hip => (Dialect::Hip, Hardware::default(), Features::NATIVE, Quirks::hip()),
            Target::Wgsl => (
                Dialect::Wgsl,
                WGSL_HARDWARE,
                Features { fence: false, ..Features::NATIVE },
                // The text may be taken to any GPU.
                Quirks::default().with_nvidia_shaders(),
            ),
        };
        let (fixed, block, last_axis, math) = match form {
            Form::Like { fixed, block, last_axis, math } => (fixed, block, last_axis, math),
            _ => (self.samples, [self.block().unwrap_or(DEFAULT_BLOCK), 1, 1], 0, usual_math),
        };
        let (is_typical, mut groups) = (form != Form::General, [1; 3]);
        groups[last_axis] = TYPICAL_THREADS.div_ceil(block.iter().product());
        let mut target = back::Target {
            dialect,
            block,
            min_blocks: self.min_blocks(),
            warp_size,
            features,
            quirks,
            repairs: &[],
            aligned: is_typical,
            coarsening: Coarsening::of(groups, block, None).filter(|_| is_typical),
            dispatch: if dialect == Dialect::Wgsl { Dispatch::WGSL } else { Dispatch::default() },
        };
        compile_stage(self.name(), || {
            let mut expanded = self.expand(fixed, &Options { math, hardware, ..Options::default() })?;
            let is_wgsl = dialect == Dialect::Wgsl;
            if is_wgsl {
                target.repairs = backend::repairs::repairs(hardware.fuses, false)?;
            }
            if is_wgsl && expanded.anywhere(|it| matches!(it, Statement::Barrier(Scope::Warp, _))) {
                // Standard WGSL has no such barrier, and a warp of one lane needs none.
                target.warp_size = 1;
                expanded = passes::with_warp_size(expanded, 1);
            } else if dialect == Dialect::Cuda || is_typical {
                // The other targets' general text serves devices of any width.
                expanded = passes::with_warp_size(expanded, warp_size);
            }
            let plan = passes::optimise(expanded);
            let variant = if is_typical { plan.best_variant() } else { Variant::GENERAL };
            let describe = |features| {
                let kernel = plan.specialise(variant, block);
                backend::inspect::describe(self.name(), kernel, &back::Target { features, ..target })
            };
            // Standard WGSL has no 64-bit types, so only a kernel that cannot do without them gets them.
            let standard = Features { f64: false, int64: false, atomic64: false, ..features };
            let inspection = match is_wgsl.then(|| describe(standard)) {
                None | Some(Err(Error::MissingFeature { .. })) => describe(features),
                Some(outcome) => outcome,
            };
            Ok((inspection?, math))
        })
    }
}

/// That of an architecture, whose name this checks, or else the target's commonest.
fn warp_size(target: Target, architecture: Option<&str>) -> Result<u32> {
    let Some(architecture) = architecture else { return Ok(if target == Target::Hip { 64 } else { 32 }) };
    let (prefix, example) = match target {
        Target::Cuda => ("sm_", "sm_90"),
        Target::Hip => ("gfx", "gfx942"),
        Target::Wgsl => refuse!(InvalidArgument, "only a device's driver compiles WGSL"),
    };
    let is_name = |rest: &str| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest.chars().all(|c| c.is_ascii_alphanumeric() || ":+-".contains(c))
    };
    if !architecture.strip_prefix(prefix).is_some_and(is_name) {
        refuse!(InvalidArgument, "`{architecture}` is not a `{target}` architecture, such as `{example}`");
    }
    let is_wide = ["gfx7", "gfx8", "gfx9"].iter().any(|family| architecture.starts_with(family));
    Ok(if is_wide { 64 } else { 32 })
}
