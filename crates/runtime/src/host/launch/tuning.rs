//! The tuning table of an open device.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::base::Lock;
use crate::host::device::DeviceState;
use crate::{Device, Kernel, Tuning, TuningTable};

/// A device's table, which every launch consults.
pub(in crate::host) struct SharedTable {
    table: Lock<TuningTable>,
    /// Most tables are empty, and this spares their launches the lock.
    has_entries: AtomicBool,
}

impl SharedTable {
    pub fn new(table: TuningTable) -> Self {
        Self { has_entries: AtomicBool::new(!table.is_empty()), table: Lock::new(table) }
    }
}

impl DeviceState {
    #[inline]
    pub(in crate::host) fn tuning_for(&self, kernel: Kernel) -> Option<Tuning> {
        let table = self.tuning.has_entries.load(Relaxed).then(|| self.tuning.table.lock())?;
        table.get(&self.info.architecture, kernel.path())
    }

    pub(in crate::host) fn set_tuning(&self, path: &str, tuning: Tuning) {
        self.tuning.table.lock().insert(&self.info.architecture, path, tuning);
        self.tuning.has_entries.store(true, Relaxed);
    }
}

impl Device {
    /// The table that the device was opened with, and what [`Device::autotune`] has added to it.
    pub fn tuning(&self) -> TuningTable {
        self.state().tuning.table.lock().clone()
    }
}
