//! A kernel's source and machine code, with no device.

use std::fmt;
use std::str::FromStr;

use isokern_compiler::back::{self, Dialect, Features, Quirks};
use isokern_compiler::front::{Hardware, Options};
use isokern_compiler::ir::MathMode;
use isokern_compiler::passes::{self, Variant};

use super::launch::DEFAULT_BLOCK;
use super::log;
use crate::backend::compile_stage;
use crate::error::refuse;
use crate::{DeviceOptions, Error, Kernel, Result};

/// A language that kernels are translated to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// CUDA C++.
    Cuda,
    /// HIP C++.
    Hip,
    /// The WebGPU shading language.
    Wgsl,
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[Self::Cuda, Self::Hip, Self::Wgsl];

    /// The name that it is parsed from.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Wgsl => "wgsl",
        }
    }

    fn check_built_in(self) -> Result<()> {
        let (is_built_in, feature) = match self {
            Self::Cuda => (cfg!(feature = "cuda"), "cuda"),
            Self::Hip => (cfg!(feature = "hip"), "hip"),
            Self::Wgsl => (cfg!(feature = "wgpu"), "wgpu"),
        };
        if !is_built_in {
            refuse!(BackendDisabled, "this program was built without the `{feature}` feature");
        }
        Ok(())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match Self::ALL.iter().find(|target| target.name().eq_ignore_ascii_case(name)) {
            Some(&target) => Ok(target),
            None => refuse!(InvalidArgument, "`{name}` is not a target: they are `cuda`, `hip` and `wgsl`"),
        }
    }
}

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
