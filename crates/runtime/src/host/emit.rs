//! A kernel's source and machine code, with no device.

use isokern_compiler::back::{self, Dialect, Features, Quirks};
use isokern_compiler::front::{Hardware, Options};
use isokern_compiler::ir::MathMode;
use isokern_compiler::passes::{self, Variant};

use super::launch::DEFAULT_BLOCK;
use crate::backend::compile_stage;
use crate::base::log;
use crate::base::refuse;
use crate::library::trace;
use crate::{DeviceOptions, Kernel, Result, Target};

impl Kernel {
    /// The source for a typical GPU, in the form that assumes nothing about a launch. A real launch
    /// may run one with fewer checks.
    ///
    /// The block size is the kernel's own, or else 256. The math mode is the kernel's own, or else
    /// that of `ISOKERN_MATH`.
    ///
    /// # Errors
    /// `BackendDisabled` if the target's Cargo feature is off, and `UnsupportedKernel` or `MissingFeature`
    /// if the kernel cannot be translated.
    pub fn emit(&self, target: Target) -> Result<String> {
        let warp_size = if target == Target::Hip { 64 } else { 32 };
        log::outcome("", Some(self.name()), || Ok(self.translate(target, warp_size)?.0))
    }

    /// Compiles the kernel with NVRTC or hipRTC for an architecture such as `sm_90` or `gfx942`, and
    /// returns the machine code.
    ///
    /// # Errors
    /// As for [`Kernel::emit`]; also `InvalidArgument` for WGSL or a malformed architecture,
    /// `CompilerMissing` and `CompileFailed`.
    pub fn compile_for(&self, target: Target, architecture: &str) -> Result<Vec<u8>> {
        log::outcome("", Some(self.name()), || self.machine_code(target, architecture))
    }

    fn machine_code(&self, target: Target, architecture: &str) -> Result<Vec<u8>> {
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
            refuse!(
                InvalidArgument,
                "`{architecture}` is not a `{target}` architecture, such as `{example}`"
            );
        }
        let is_wide = ["gfx7", "gfx8", "gfx9"].iter().any(|family| architecture.starts_with(family));
        let warp_size = if is_wide { 64 } else { 32 };
        let (source, math) = self.translate(target, warp_size)?;
        crate::backend::compile_offline(target, self.name(), &source, architecture, math)
    }

    /// The IR of a launch that lets the optimiser assume all it can, for snapshot tests. Its text is not stable.
    #[doc(hidden)]
    pub fn emit_ir(&self) -> Result<String> {
        compile_stage(self.name(), || {
            let plan = passes::optimise(self.expand(&Options::default())?);
            Ok(plan
                .specialise(plan.best_variant(), [self.block().unwrap_or(DEFAULT_BLOCK), 1, 1])
                .to_string())
        })
    }

    fn translate(&self, target: Target, warp_size: u32) -> Result<(String, MathMode)> {
        target.check_built_in()?;
        trace::validate()?;
        let math =
            self.math().unwrap_or(DeviceOptions::default().resolve()?.math.unwrap_or_default().in_ir());
        let (dialect, hardware, features, quirks) = match target {
            Target::Cuda => (Dialect::Cuda, Hardware::default(), Features::NATIVE, Quirks::cuda()),
            Target::Hip => (Dialect::Hip, Hardware::default(), Features::NATIVE, Quirks::hip()),
            Target::Wgsl => (
                Dialect::Wgsl,
                Hardware { has_math_library: false, divides_exactly: false, ..Hardware::default() },
                Features { fence: false, ..Features::NATIVE },
                // The text may be taken to any GPU.
                Quirks::default().with_nvidia_shaders(),
            ),
        };
        let block = [self.block().unwrap_or(DEFAULT_BLOCK), 1, 1];
        let target = back::Target {
            dialect,
            block,
            min_blocks: self.min_blocks(),
            warp_size,
            features,
            quirks,
            aligned: false,
            coarsening: None,
        };
        compile_stage(self.name(), || {
            let mut expanded = self.expand(&Options { math, hardware, ..Options::default() })?;
            // The other targets' text serves devices of any width.
            if dialect == Dialect::Cuda {
                expanded = passes::with_warp_size(expanded, warp_size);
            }
            let plan = passes::optimise(expanded);
            Ok((back::generate(plan.specialise(Variant::GENERAL, block), &target)?.text, math))
        })
    }
}
