//! Block sizes for each kernel and architecture, and the autotuner that finds them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::device::DeviceState;
use super::graph::Command;
use super::launch::CheckedLaunch;
use super::memory::{Access, Extent};
use crate::{Backend, Device, Kernel, Result, Stream};

/// The autotuner keeps the best of so many timed runs, after one that compiles.
const RUNS: usize = 5;

/// How to launch one kernel on one architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

/// A [`Tuning`] for each [architecture](crate::DeviceInfo::architecture) and kernel name. Any serde
/// format can store it.
///
/// Kernels of one name, and all instantiations of a generic one, share an entry.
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
    /// The entry for a kernel, if there is one.
    pub fn get(&self, architecture: &str, kernel: &str) -> Option<Tuning> {
        self.architectures.get(architecture)?.get(kernel).copied()
    }

    /// Adds or replaces an entry.
    pub fn insert(&mut self, architecture: &str, kernel: &str, tuning: Tuning) {
        self.architectures.entry(architecture.into()).or_default().insert(kernel.into(), tuning);
    }
}

impl DeviceState {
    pub(super) fn tuning_for(&self, kernel: Kernel) -> Option<Tuning> {
        self.tuning.lock().get(&self.info.architecture, kernel.name())
    }
}

impl Device {
    /// The table that the device was opened with, and what [`Device::autotune`] has added to it.
    pub fn tuning(&self) -> TuningTable {
        self.state().tuning.lock().clone()
    }

    /// Finds the fastest way to launch each kernel that `work` launches, adds it to the device's
    /// table, and returns that table.
    ///
    /// The work is [captured](Stream::capture), and runs many times on copies of the buffers that it
    /// writes, so the caller's buffers do not change. A block size at which a kernel faults is passed
    /// over, but results are not compared: with `Grid::covering`, a kernel must be right at any size.
    ///
    /// # Errors
    /// As for [`Stream::capture`]; also `OutOfMemory`, and `KernelFault` if the work faults as it was
    /// given.
    pub fn autotune(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<TuningTable> {
        // On a stream of its own, the trials' faults do not mix with the caller's.
        let stream = self.create_stream()?;
        let commands = stream.record_commands(work)?;
        let mut copies = Copies { stream: &stream, pairs: Vec::new() };
        let mut tuned = Vec::new();
        for command in commands {
            let command = copies.redirect(command)?;
            if let Command::Launch(launch, buffers) = &command
                && !tuned.contains(&launch.kernel.name())
            {
                tuned.push(launch.kernel.name());
                let best = stream.fastest(launch, buffers)?;
                self.state().tuning.lock().insert(&self.info().architecture, launch.kernel.name(), best);
            }
            // Later kernels are tuned on what the earlier ones produce.
            stream.run(command)?;
            stream.sync_quietly()?;
        }
        Ok(self.tuning())
    }
}

/// Stand-ins for the allocations that the work writes: each whole original, and its copy.
struct Copies<'a> {
    stream: &'a Stream,
    pairs: Vec<(Extent, Extent)>,
}

impl Copies<'_> {
    fn redirect(&mut self, command: Command) -> Result<Command> {
        Ok(match command {
            Command::Launch(launch, buffers) => {
                let buffers = buffers.iter().map(|(extent, access)| Ok((self.of(extent, *access)?, *access)));
                Command::Launch(launch, buffers.collect::<Result<_>>()?)
            }
            Command::Fill { to, pattern } => Command::Fill { to: self.of(&to, Access::Write)?, pattern },
            Command::Copy { from, to } => {
                Command::Copy { from: self.of(&from, Access::Read)?, to: self.of(&to, Access::Write)? }
            }
        })
    }

    fn of(&mut self, extent: &Extent, access: Access) -> Result<Extent> {
        let known = self.pairs.iter().find(|(original, _)| std::ptr::eq(original.block(), extent.block()));
        let copy = match known {
            Some((_, copy)) => copy.clone(),
            None if access == Access::Read => return Ok(extent.clone()),
            None => {
                let copy = self.stream.duplicate(&extent.whole())?;
                self.pairs.push((extent.whole(), copy.clone()));
                copy
            }
        };
        Ok(copy.part(extent.span().offset, extent.len))
    }
}

impl Stream {
    fn duplicate(&self, from: &Extent) -> Result<Extent> {
        let (copy, _) = self.device.pool.take_bytes(from.len, self.timeline.id, true)?;
        self.run(Command::Copy { from: from.clone(), to: copy.clone() })?;
        Ok(copy)
    }

    /// Syncs without printing the kernels' lines.
    fn sync_quietly(&self) -> Result<()> {
        self.timeline.synchronize()?;
        let mut reports = self.timeline.raw.take_reports()?.into_iter();
        let fault =
            reports.find_map(|report| Some(crate::Error::from_fault(report.kernel, &report.outcome.fault?)));
        fault.map_or(Ok(()), Err)
    }

    fn fastest(&self, launch: &CheckedLaunch, buffers: &[(Extent, Access)]) -> Result<Tuning> {
        let info = &self.device.info;
        let given = Tuning::new(launch.threads_per_block(), launch.min_blocks);
        let mut best = (self.time(launch, buffers, given)?, given);
        let try_out = |best: &mut (Duration, Tuning), tuning| match self.time(launch, buffers, tuning) {
            Ok(time) if time < best.0 => *best = (time, tuning),
            _ => {}
        };
        if launch.grid.leaves_block_open() && launch.kernel.block().is_none() {
            for block in [32, 64, 128, 256, 512, 1024].into_iter().filter(|&block| block != given.block) {
                try_out(&mut best, Tuning::new(block, launch.kernel.min_blocks()));
            }
        }
        if matches!(info.backend, Backend::Cuda | Backend::Hip) && launch.kernel.min_blocks().is_none() {
            let block = best.1.block;
            for resident_threads in [1024, 1536, 2048] {
                try_out(&mut best, Tuning::new(block, Some(resident_threads / block)));
            }
        }
        Ok(best.1)
    }

    /// Each run starts from the same contents, since a kernel's work may depend on them.
    fn time(&self, launch: &CheckedLaunch, buffers: &[(Extent, Access)], tuning: Tuning) -> Result<Duration> {
        let mut launch = launch.clone();
        launch.min_blocks = tuning.min_blocks;
        launch.shape(Some(tuning.block), self)?;
        let mut best = Duration::MAX;
        for _ in 0..=RUNS {
            let fresh = buffers.iter().map(|(extent, access)| match access {
                Access::Read => Ok((extent.clone(), *access)),
                Access::Write => Ok((self.duplicate(extent)?, *access)),
            });
            let command = Command::Launch(Box::new(launch.clone()), fresh.collect::<Result<_>>()?);
            let start = self.record()?;
            self.run(command)?;
            best = best.min(self.record()?.elapsed_since(&start)?);
            self.sync_quietly()?;
        }
        Ok(best)
    }
}
