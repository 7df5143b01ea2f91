//! What every other folder needs: errors, the log, locks and worker threads.

pub(crate) mod environment;
pub(crate) mod error;
pub(crate) mod line;
mod lock;
pub(crate) mod log;
mod once_map;
pub(crate) mod workers;

pub(crate) use error::refuse;
pub(crate) use lock::Lock;
pub(crate) use once_map::{Once, OnceMap};
