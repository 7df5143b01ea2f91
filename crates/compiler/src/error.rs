//! Why a kernel could not be compiled.

use crate::ir::Location;

/// Why a kernel could not be compiled.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The kernel does something that no device can.
    #[error("{location}: {reason}")]
    Unsupported {
        /// The user's line.
        location: Location,
        /// What is wrong, and what to write instead.
        reason: String,
    },
    /// The kernel needs something that this target lacks.
    #[error("it needs {feature}{}", location.map(|at| format!(" (at {at})")).unwrap_or_default())]
    MissingFeature {
        /// The feature's name, as a device lists it.
        feature: &'static str,
        /// The user's line, where it is known.
        location: Option<Location>,
    },
    /// A fault in the compiler itself.
    #[error("internal compiler error: {0}")]
    Internal(String),
}
