//! The way from a record back to its source line. A record names its module by a number.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use isokern_compiler::back::records;
use isokern_compiler::ir::Site;

use crate::backend::{Report, Serial};
use crate::base::{Lock, OnceMap};

/// The disk cache cannot hold sites, so they are generated again if a record ever needs them.
type FindSites = Box<dyn FnOnce() -> Vec<Site> + Send>;

struct Origin {
    kernel: &'static str,
    sites: LazyLock<Vec<Site>, FindSites>,
}

static ORIGINS: Lock<BTreeMap<u32, Arc<Origin>>> = Lock::new(BTreeMap::new());

/// A module's number, which is unique in the process. Its records can be decoded until this is dropped.
pub(super) struct ModuleId(pub u32);

impl ModuleId {
    pub fn new(kernel: &'static str, sites: FindSites) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let id = NEXT.fetch_add(1, Relaxed);
        ORIGINS.lock().insert(id, Arc::new(Origin { kernel, sites: LazyLock::new(sites) }));
        Self(id)
    }
}

impl Drop for ModuleId {
    fn drop(&mut self) {
        // Named, so that it is freed after the lock is released.
        let _origin = ORIGINS.lock().remove(&self.0);
    }
}

/// The reports in a stream's records.
pub(in crate::backend) fn decode(contents: &records::Contents) -> Vec<Report> {
    let needed = OnceMap::new();
    let origin = |id: u32| needed.get_or_make(id, || Ok(ORIGINS.lock().get(&id).cloned())).ok()?.as_deref();
    let outcomes = contents.decode(|id| Some(&origin(id)?.sites[..]));
    let report = |(records::Launch { serial, program }, outcome)| {
        Some(Report { kernel: origin(program)?.kernel, serial: Serial(serial), outcome })
    };
    outcomes.into_iter().filter_map(report).collect()
}
