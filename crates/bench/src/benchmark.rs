//! One piece of work, and the implementations that do it.

use std::fmt;

use anyhow::Result;

use crate::Implementation;
use crate::implementation::Step;

/// One piece of work, and the implementations that do it. They all get the same state `S`, such as buffers.
#[must_use]
pub struct Benchmark<'a, S> {
    pub(crate) name: String,
    pub(crate) size: Option<String>,
    pub(crate) bytes: Option<u64>,
    pub(crate) items: Option<(u64, String)>,
    pub(crate) operations: u64,
    pub(crate) repeats: Option<u32>,
    pub(crate) reset: Option<Step<'a, S>>,
    pub(crate) implementations: Vec<Implementation<'a, S>>,
}

impl<'a, S> Benchmark<'a, S> {
    /// `name` is one of the names of its [group](crate::Suite::group).
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            size: None,
            bytes: None,
            items: None,
            operations: 1,
            repeats: None,
            reset: None,
            implementations: Vec::new(),
        }
    }

    /// Describes the input, as in `8192 × 8192`. Times are compared only where this is the same.
    pub fn size(self, size: impl Into<String>) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    /// The bytes of device memory that a run must read and write, which give the share of peak bandwidth.
    pub fn bytes(self, bytes: u64) -> Self {
        Self { bytes: Some(bytes), ..self }
    }

    /// How much a run gets through, as in `(100, "events")`, which gives the measure `events_per_second`.
    pub fn items(self, count: u64, plural: impl Into<String>) -> Self {
        Self { items: Some((count, plural.into())), ..self }
    }

    /// Reports the time of one of the `count` operations in a run, such as a node of a graph.
    pub fn operations(self, count: u64) -> Self {
        Self { operations: count.max(1), ..self }
    }

    /// Fixes the runs in a sample. By default there are enough to last some milliseconds.
    pub fn repeats(self, repeats: u32) -> Self {
        Self { repeats: Some(repeats.max(1)), ..self }
    }

    /// Sets a step that clobbers the output before each implementation's checked run, so that none passes on
    /// another's result.
    pub fn reset(self, reset: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Adds an implementation.
    pub fn with(self, implementation: Implementation<'a, S>) -> Self {
        self.with_all([implementation])
    }

    /// Adds any number of implementations, such as an `Option` of one.
    pub fn with_all(mut self, implementations: impl IntoIterator<Item = Implementation<'a, S>>) -> Self {
        self.implementations.extend(implementations);
        self
    }
}

impl<S> fmt::Debug for Benchmark<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Benchmark").field("name", &self.name).finish_non_exhaustive()
    }
}
