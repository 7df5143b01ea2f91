//! Plain values that describe a device and set it up.

mod info;
mod inspection;
mod math;
mod options;
mod target;
mod tuning;

pub use info::{AbsentBackend, Backend, DeviceInfo, DeviceList, Features, Limits};
pub use inspection::{Inspection, RemainingCheck};
pub use math::MathMode;
pub use options::DeviceOptions;
pub use target::Target;
pub use tuning::{Tuning, TuningTable};
