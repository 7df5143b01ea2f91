//! The one error type.

mod fault;
mod reason;
mod several;

use std::fmt;

pub use fault::{Fault, FaultKind};
pub use reason::Reason;
pub(crate) use several::Faults;

/// The result of any call into isokern.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what to do about it.
///
/// `Debug` prints the same text as `Display`, so that `unwrap` and a failing `main` are readable.
///
/// ```
/// use isokern::prelude::*;
/// use isokern::{FaultKind, Reason};
///
/// #[kernel]
/// fn past_the_end(x: &mut Global<u32>) {
///     x[get_global_id(0)] = 1;
/// }
///
/// let device = Device::from_env()?;
/// past_the_end::launch(&device, Grid::new(1, 4), &mut device.zeros(3)?)?;
/// let error = device.sync().unwrap_err();
/// assert_eq!(error.reason(), Reason::KernelFault);
/// let fault = error.fault().unwrap();
/// assert_eq!((fault.kind, fault.thread), (FaultKind::OutOfBounds, [3, 0, 0]));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    reason: Reason,
    message: String,
    faults: Vec<Fault>,
}

impl Error {
    /// An error from the catalogue, for libraries that are built on isokern.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self(Box::new(Details { reason, message: message.into(), faults: Vec::new() }))
    }

    /// Writes it to the log, as isokern does with its own errors. Call it once, where the error is made.
    /// Its event names no device.
    #[must_use]
    pub fn logged(self) -> Self {
        crate::base::log::log_error("", None, &self);
        self
    }

    /// The entry in the catalogue, which has a stable code and a remedy.
    pub fn reason(&self) -> Reason {
        self.0.reason
    }

    /// What happened, without the code and the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place in a kernel, if the reason is [`Reason::KernelFault`]. It is the first of [`Error::faults`].
    pub fn fault(&self) -> Option<&Fault> {
        self.0.faults.first()
    }

    /// The fault of each launch that this error reports, up to 256. The message counts them all.
    pub fn faults(&self) -> &[Fault] {
        &self.0.faults
    }

    pub(crate) fn from_compiler(kernel: &str, error: isokern_compiler::Error) -> Self {
        let reason = match error {
            isokern_compiler::Error::Unsupported { .. } => Reason::UnsupportedKernel,
            isokern_compiler::Error::MissingFeature { .. } => Reason::MissingFeature,
            isokern_compiler::Error::Internal(_) => Reason::CompileFailed,
        };
        Self::new(reason, format!("kernel `{kernel}` cannot be compiled: {error}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remedy = self.fault().and_then(|fault| fault.kind.remedy()).unwrap_or(self.reason().remedy());
        write!(f, "[{}] {}\n  help: {remedy}", self.reason(), self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Returns an error with this reason and a formatted message.
macro_rules! refuse {
    ($reason:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::Reason::$reason, format!($($message)*)))
    };
}
pub(crate) use refuse;
