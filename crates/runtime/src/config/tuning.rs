//! Block sizes for each kernel and architecture.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How to launch one kernel on one architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Tuning {
    /// The block size for [`Grid::covering`](crate::Grid::covering), unless the kernel declares one.
    pub block: u32,
    /// How many blocks should fit on a multiprocessor, unless the kernel declares that.
    #[serde(default)]
    pub min_blocks: Option<u32>,
}

impl Tuning {
    /// An entry for a table.
    pub fn new(block: u32, min_blocks: Option<u32>) -> Self {
        Self { block, min_blocks }
    }
}

/// A [`Tuning`] for each [architecture](crate::DeviceInfo::architecture) and kernel. Any serde
/// format can store it.
///
/// An entry is under a kernel's [path](crate::Kernel::path), or under a bare name for all kernels of that name.
/// The instantiations of a generic kernel share one.
///
/// ```
/// use isokern::{Device, DeviceOptions, Tuning, TuningTable};
///
/// let mut table = TuningTable::default();
/// table.insert("sm_90", "saxpy", Tuning::new(128, None));
/// let device = Device::open_with("cpu", &DeviceOptions::default().tuning(table))?;
/// assert_eq!(device.tuning().get("sm_90", "my_crate::saxpy"), Some(Tuning::new(128, None)));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TuningTable {
    version: Version,
    architectures: BTreeMap<String, BTreeMap<String, Tuning>>,
}

/// The version of the stored form, which is 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Version;

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        1
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        let known = u32::from(Self);
        let refusal =
            || format!("the tuning table has version {number}, and this isokern reads version {known}");
        (number == known).then_some(Self).ok_or_else(refusal)
    }
}

impl TuningTable {
    /// The entry under a kernel's path, or else that under its bare name.
    pub fn get(&self, architecture: &str, kernel: &str) -> Option<Tuning> {
        let entries = self.architectures.get(architecture)?;
        entries.get(kernel).or_else(|| entries.get(kernel.rsplit_once("::")?.1)).copied()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.architectures.is_empty()
    }

    /// Adds or replaces an entry.
    pub fn insert(&mut self, architecture: &str, kernel: &str, tuning: Tuning) {
        self.architectures.entry(architecture.into()).or_default().insert(kernel.into(), tuning);
    }
}
