//! The languages that kernels are translated to.

use std::fmt;
use std::str::FromStr;

use crate::base::refuse;
use crate::{Error, Result};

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

    pub(crate) fn check_built_in(self) -> Result<()> {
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
