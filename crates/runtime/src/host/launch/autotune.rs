//! Finds the entries of a tuning table by trial.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::CheckedLaunch;
use crate::host::memory::block::{Access, Extent};
use crate::host::stream::graph::Command;
use crate::{Backend, Device, Result, Stream, Tuning, TuningTable};

/// The autotuner keeps the best of so many timed runs, after one that compiles.
const RUNS: usize = 5;
const BLOCKS: [u32; 6] = [32, 64, 128, 256, 512, 1024];

impl Device {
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
        let chosen = self.launches_to_tune(&commands);
        for (index, command) in commands.into_iter().enumerate() {
            let command = copies.redirect(command)?;
            if let Command::Launch(launch, buffers) = &command
                && chosen.get(launch.kernel.path()) == Some(&index)
            {
                let best = stream.fastest(launch, buffers)?;
                self.state().tuning.lock().insert(&self.info().architecture, launch.kernel.path(), best);
            }
            // Later kernels are tuned on what the earlier ones produce.
            stream.run(command)?;
            stream.sync_quietly()?;
        }
        Ok(self.tuning())
    }

    /// For each kernel's path, the index of its largest launch, preferring those that leave the block open.
    fn launches_to_tune(&self, commands: &[Command]) -> BTreeMap<&'static str, usize> {
        let launches = commands.iter().enumerate().filter_map(|(index, command)| match command {
            Command::Launch(launch, _) => Some((index, &**launch)),
            _ => None,
        });
        // An entry's block is also that of covering grids, so an exact grid must not spoil it.
        let may_set_entry = |launch: &CheckedLaunch| {
            let (block, entry) = (launch.threads_per_block(), self.state().tuning_for(launch.kernel));
            launch.grid.leaves_block_open()
                || launch.kernel.block().is_some()
                || entry.map_or(block >= BLOCKS[0], |entry| entry.block == block)
        };
        let mut launches = Vec::from_iter(launches.filter(|(_, launch)| may_set_entry(launch)));
        launches.sort_by_key(|&(index, it)| (it.grid.leaves_block_open(), it.threads(), Reverse(index)));
        launches.into_iter().map(|(index, launch)| (launch.kernel.path(), index)).collect()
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
            Command::Discard(extent) => Command::Discard(self.of(&extent, Access::Write)?),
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
            for block in BLOCKS.into_iter().filter(|&block| block != given.block) {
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
