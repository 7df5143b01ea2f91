//! How exact a kernel's floats are.

use std::fmt;
use std::str::FromStr;

use isokern_compiler::ir;
use serde::{Deserialize, Serialize};

use crate::base::refuse;
use crate::{Error, Result};

/// How far a float result may differ between devices.
///
/// `#[kernel(math = strict)]` decides first, then [`DeviceOptions::math`](crate::DeviceOptions::math),
/// then `ISOKERN_MATH`.
///
/// ```
/// use isokern::{Device, DeviceOptions, MathMode};
///
/// let device = Device::open_with("cpu", &DeviceOptions::default().math("strict".parse()?))?;
/// assert_eq!(device.math(), MathMode::Strict);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MathMode {
    /// A multiply and an add may fuse, and nothing else. `/` and `sqrt` are correctly rounded, and
    /// every other function meets OpenCL's full-profile bound.
    #[default]
    Precise,
    /// The same bits on every device, transcendental functions included.
    Strict,
    /// The hardware's approximations.
    Fast,
}

impl MathMode {
    /// Every mode.
    pub const ALL: &[Self] = &[Self::Precise, Self::Strict, Self::Fast];

    /// The name that it is parsed from.
    pub fn name(self) -> &'static str {
        match self {
            Self::Precise => "precise",
            Self::Strict => "strict",
            Self::Fast => "fast",
        }
    }

    /// Not a `From`, which would make the compiler's type public.
    pub(crate) fn in_ir(self) -> ir::MathMode {
        match self {
            Self::Precise => ir::MathMode::Precise,
            Self::Strict => ir::MathMode::Strict,
            Self::Fast => ir::MathMode::Fast,
        }
    }
}

impl fmt::Display for MathMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for MathMode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match Self::ALL.iter().find(|mode| mode.name().eq_ignore_ascii_case(name)) {
            Some(&mode) => Ok(mode),
            None => refuse!(InvalidArgument, "`{name}` is not `precise`, `strict` or `fast`"),
        }
    }
}
