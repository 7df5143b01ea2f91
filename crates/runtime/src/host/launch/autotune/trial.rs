//! Runs one launch with several tunings, on copies of the buffers that it writes.

use std::time::Duration;

use super::{Copies, compare};
use crate::base::log;
use crate::base::refuse;
use crate::host::launch::CheckedLaunch;
use crate::host::launch::argument::OwnedBuffer;
use crate::host::memory::block::Access;
use crate::host::stream::command::Command;
use crate::{Backend, Reason, Result, Stream, Tuning};

/// The autotuner keeps the best of so many timed runs, after one that compiles and is compared.
const RUNS: usize = 5;
pub(super) const BLOCKS: [u32; 6] = [32, 64, 128, 256, 512, 1024];

pub(super) struct Trial<'a> {
    stream: &'a Stream,
    launch: &'a CheckedLaunch,
    buffers: &'a [OwnedBuffer],
    /// What the launch leaves in each buffer when it runs as it was given. Empty for one that it only reads.
    expected: Vec<Vec<u8>>,
}

enum Verdict {
    Agrees,
    /// It faults, or the device cannot launch it.
    Fails,
    Differs,
}

impl<'a> Trial<'a> {
    pub fn new(stream: &'a Stream, launch: &'a CheckedLaunch, buffers: &'a [OwnedBuffer]) -> Result<Self> {
        let mut trial = Self { stream, launch, buffers, expected: Vec::new() };
        let (results, _) = trial.run(launch.tuning())?;
        trial.expected = results.iter().map(|buffer| trial.written_bytes(buffer)).collect::<Result<_>>()?;
        Ok(trial)
    }

    /// If any tuning changes the results, this is the one that was given. The others may agree by luck.
    pub fn fastest(&self) -> Result<Tuning> {
        let (kernel, given) = (self.launch.kernel, self.launch.tuning());
        let mut best = (self.time(given)?, given);
        let stays_right = |best: &mut (Duration, Tuning), tuning| match self.judge(tuning)? {
            Verdict::Agrees => {
                if let Some(time) = self.time(tuning).ok().filter(|&time| time < best.0) {
                    *best = (time, tuning);
                }
                Ok::<_, crate::Error>(true)
            }
            Verdict::Fails => Ok(true),
            Verdict::Differs => Ok(false),
        };
        if self.launch.has_open_block() {
            for block in BLOCKS.into_iter().filter(|&block| block != given.block) {
                if !stays_right(&mut best, Tuning::new(block, kernel.min_blocks()))? {
                    return Ok(given);
                }
            }
        }
        if matches!(self.stream.device.info.backend, Backend::Cuda | Backend::Hip)
            && kernel.min_blocks().is_none()
        {
            let block = best.1.block;
            for resident_threads in [1024, 1536, 2048] {
                if !stays_right(&mut best, Tuning::new(block, Some(resident_threads / block)))? {
                    return Ok(given);
                }
            }
        }
        Ok(best.1)
    }

    pub fn agrees(&self, tuning: Tuning) -> Result<bool> {
        Ok(matches!(self.judge(tuning)?, Verdict::Agrees))
    }

    /// Says why, if the kernel is to blame.
    fn judge(&self, tuning: Tuning) -> Result<Verdict> {
        let name = self.launch.kernel.name();
        let warn = |message: String| log::alert(&self.stream.device.info.id, Some(name), None, &message);
        let results = match self.run(tuning) {
            Ok((results, _)) => results,
            Err(error) if error.reason() == Reason::DeviceLost => return Err(error),
            Err(error) => {
                error
                    .fault()
                    .inspect(|fault| warn(format!("autotune rejects {}: {fault}", describe(tuning))));
                return Ok(Verdict::Fails);
            }
        };
        let parameters = self.launch.program.signature().buffers();
        for ((buffer, expected), (parameter, _)) in results.iter().zip(&self.expected).zip(parameters) {
            let found = self.written_bytes(buffer)?;
            if let Some(difference) = compare::buffers(&(buffer.element)(), expected, &found) {
                let compare::Difference { path, expected, found } = difference;
                warn(format!(
                    "autotune keeps {} for kernel `{name}`: with {}, `{}{path}` is {found} in place of {expected}",
                    describe(self.launch.tuning()),
                    describe(tuning),
                    parameter.name
                ));
                return Ok(Verdict::Differs);
            }
        }
        Ok(Verdict::Agrees)
    }

    fn time(&self, tuning: Tuning) -> Result<Duration> {
        (0..RUNS).try_fold(Duration::MAX, |best, _| Ok(best.min(self.run(tuning)?.1)))
    }

    /// Gives the buffers and the time. Each run starts from the same contents, since its work may depend on them.
    fn run(&self, tuning: Tuning) -> Result<(Vec<OwnedBuffer>, Duration)> {
        let Self { stream, .. } = *self;
        let mut launch = self.launch.clone();
        launch.min_blocks = tuning.min_blocks;
        launch.shape(Some(tuning.block), stream)?;
        let (mut buffers, mut copies) = (self.buffers.to_vec(), Copies { stream, pairs: Vec::new() });
        for buffer in buffers.iter_mut().filter(|buffer| buffer.access != Access::Read) {
            buffer.extent = copies.of(&buffer.extent, buffer.access)?;
        }
        let command = Command::Launch(Box::new(launch), buffers.clone());
        let start = stream.timeline.record(true)?;
        command.submit(stream)?;
        let end = stream.timeline.record(true)?;
        stream.timeline.close_quietly()?;
        Ok((buffers, end.event.since(&*start.event)?))
    }

    /// Marks are ignored: those of the caller's inputs are for the caller's own reads.
    fn written_bytes(&self, OwnedBuffer { extent, access, .. }: &OwnedBuffer) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if *access != Access::Read && extent.len > 0 {
            if bytes.try_reserve_exact(extent.len as usize).is_err() {
                refuse!(OutOfMemory, "the host has no room for {} bytes", extent.len);
            }
            bytes.resize(extent.len as usize, 0);
            // SAFETY: the vector is as long as the span, and `hold` keeps writers away.
            self.stream.timeline.hold(&[(extent.block(), Access::Read)], |raw| unsafe {
                raw.read(extent.span(), bytes.as_mut_ptr())
            })?;
        }
        Ok(bytes)
    }
}

fn describe(Tuning { block, min_blocks }: Tuning) -> String {
    match min_blocks {
        Some(least) => format!("blocks of {block} (at least {least} to a multiprocessor)"),
        None => format!("blocks of {block}"),
    }
}
