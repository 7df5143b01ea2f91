//! Finds the entries of a tuning table by trial.

mod compare;
mod trial;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::trial::{BLOCKS, Trial};
use super::CheckedLaunch;
use super::argument::OwnedBuffer;
use crate::host::memory::block::{Access, Extent};
use crate::host::stream::command::Command;
use crate::{Device, Result, Stream, Tuning, TuningTable};

impl Device {
    /// Finds the fastest way to launch each kernel that `work` launches, adds it to the device's
    /// table, and returns that table.
    ///
    /// The work is [captured](Stream::capture), and runs many times on copies of the buffers that it
    /// writes, so the caller's buffers do not change.
    /// It times each kernel's largest launch, and then tries the winner on the kernel's other launches.
    ///
    /// What each candidate writes is compared, field by field, with what the launch writes as it was given.
    /// Integers must be equal. Floats may differ by 10⁻¹² of the larger for `f64`, 10⁻⁵ for `f32`, 0.002 for
    /// `f16` and 0.02 for `bf16`. If any candidate differs, the kernel keeps the tuning that it had. A candidate
    /// that faults is rejected. Standard error says why in both cases.
    ///
    /// # Errors
    /// As for [`Stream::capture`]; also `OutOfMemory`, and `KernelFault` if the work faults as it was
    /// given.
    pub fn autotune(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<TuningTable> {
        let commands = self.stream.record_commands(work)?;
        // On a stream of its own, the trials' faults do not mix with the caller's.
        let stream = self.create_stream()?;
        let chosen = self.launches_to_tune(&commands);
        let mut choices = BTreeMap::new();
        stream.logged(|| {
            rehearse(&stream, &commands, |index, launch, buffers| {
                if chosen.get(launch.kernel.path()) == Some(&index) {
                    let best = Trial::new(&stream, launch, buffers)?.fastest()?;
                    choices.insert(launch.kernel.path(), Choice { given: launch.tuning(), best });
                }
                Ok(())
            })?;
            // An entry applies to the kernel's other launches too, which have other sizes and data.
            rehearse(&stream, &commands, |index, launch, buffers| {
                let path = launch.kernel.path();
                if let Some(choice) = choices.get_mut(path)
                    && chosen[path] != index
                    && launch.has_open_block()
                    && choice.best != choice.given
                    && !Trial::new(&stream, launch, buffers)?.agrees(choice.best)?
                {
                    choice.best = choice.given;
                }
                Ok(())
            })
        })?;
        choices.into_iter().for_each(|(path, choice)| self.state().set_tuning(path, choice.best));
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

/// A kernel's entry before and after the trials.
struct Choice {
    given: Tuning,
    best: Tuning,
}

/// Runs the commands on copies, and calls `visit` before each launch, with its index. So later kernels are
/// tried on what the earlier ones produce.
fn rehearse(
    stream: &Stream,
    commands: &[Command],
    mut visit: impl FnMut(usize, &CheckedLaunch, &[OwnedBuffer]) -> Result<()>,
) -> Result<()> {
    let mut copies = Copies { stream, pairs: Vec::new() };
    for (index, command) in commands.iter().enumerate() {
        let command = copies.redirect(command)?;
        if let Command::Launch(launch, buffers) = &command {
            visit(index, launch, buffers)?;
        }
        command.submit(stream)?;
        stream.timeline.close_quietly()?;
    }
    Ok(())
}

/// Stand-ins for the allocations that the work writes: each whole original, and its copy.
struct Copies<'a> {
    stream: &'a Stream,
    pairs: Vec<(Extent, Extent)>,
}

impl Copies<'_> {
    fn redirect(&mut self, command: &Command) -> Result<Command> {
        Ok(match command {
            Command::Launch(launch, buffers) => {
                let redirect =
                    |it: &OwnedBuffer| Ok(OwnedBuffer { extent: self.of(&it.extent, it.access)?, ..*it });
                Command::Launch(launch.clone(), buffers.iter().map(redirect).collect::<Result<_>>()?)
            }
            Command::Fill { to, pattern } => {
                Command::Fill { to: self.of(to, Access::Write)?, pattern: *pattern }
            }
            Command::Copy { from, to } => {
                Command::Copy { from: self.of(from, Access::Read)?, to: self.of(to, Access::Write)? }
            }
            Command::Discard(extent) => Command::Discard(self.of(extent, Access::Write)?),
        })
    }

    fn of(&mut self, extent: &Extent, access: Access) -> Result<Extent> {
        let known = self.pairs.iter().find(|(original, _)| std::ptr::eq(original.block(), extent.block()));
        let copy = match known {
            Some((_, copy)) => copy.clone(),
            None if access == Access::Read => return Ok(extent.clone()),
            None => {
                let copy = duplicate(self.stream, &extent.whole())?;
                self.pairs.push((extent.whole(), copy.clone()));
                copy
            }
        };
        Ok(copy.part(extent.span().offset, extent.len))
    }
}

fn duplicate(stream: &Stream, from: &Extent) -> Result<Extent> {
    let (copy, _) = stream.device.pool.take_bytes(from.len, stream.timeline.id, true)?;
    Command::Copy { from: from.clone(), to: copy.clone() }.submit(stream)?;
    Ok(copy)
}
